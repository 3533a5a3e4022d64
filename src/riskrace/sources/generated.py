"""An endless made-up stream for the demo: short messages, a keyword filter as rival, and spam that keeps changing."""

import random
import threading
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from riskrace.records.reader import Reader
from riskrace.sources.delivery import Delivery, Sink

_CAMPAIGN_LENGTH = 30_000
_EVERYDAY = "the a to you we is for and at on your this now please today with it can will thanks see here".split()  # noqa: SIM905
_TOPICS = [
    topic.split()
    for topic in (
        "free prize winner claim cash bonus lottery jackpot lucky reward",
        "invoice payment overdue account statement transfer receipt billing bank refund",
        "parcel delivery courier tracking address depot shipment customs signed package",
        "password login verify security code reset device access locked session",
    )
]
_PERSONAL = "lunch meeting dinner weekend project notes kids train tomorrow coffee draft photos review film".split()  # noqa: SIM905


def generated_records(seed: int = 0) -> Iterator[dict[str, Any]]:
    """Each campaign takes up a topic that was innocent until then, and leaves its old one to honest mail."""
    chance = random.Random(seed)
    for number in count():
        campaign = number // _CAMPAIGN_LENGTH % len(_TOPICS)
        spam = chance.random() < 0.3
        honest = _PERSONAL + _TOPICS[(campaign + 1) % len(_TOPICS)] + _TOPICS[campaign - 1]
        own, other = (_TOPICS[campaign], honest) if spam else (honest, _TOPICS[campaign])
        pools = chance.choices((own, _EVERYDAY, other), weights=(10, 11, 1), k=chance.randint(7, 16))
        words = [chance.choice(pool) for pool in pools]
        score = round(2.5 * sum(word in _TOPICS[0] for word in words) + 3 * spam + chance.gauss(0, 1.5), 1)
        rivals = {"keyword-filter": {"score": score, "spam": score >= 5}}
        yield {"text": " ".join(words).capitalize(), "label": "spam" if spam else "ham", "rivals": rivals}


def feed_generated(reader: Reader, sink: Sink, stop: threading.Event) -> None:
    """A head start, so that there is something to see at once, then about a thousand examples a second."""
    records, size = generated_records(), _CAMPAIGN_LENGTH * 2 // 3
    while not stop.wait(0.1):
        sink.deliver(Delivery("generated", None, reader.records(list(islice(records, size))).batch, []))
        size = 100
