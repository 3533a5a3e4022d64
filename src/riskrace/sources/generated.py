"""An endless made-up stream for the demo: short messages, a keyword filter as rival, and spam that keeps changing."""

import random
import threading
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from riskrace.records.reader import Reader
from riskrace.sources.delivery import Delivery, Sink

CAMPAIGN_LENGTH = 50_000
HEAD_START = 38_000
EXAMPLES_A_SECOND = 1_000

_SPAM_SHARE = 0.35
_DISGUISED_LENGTH = 9_000  # a campaign's opening, in which its spam drops most of the words that give it away
_EVERYDAY, _PUSHY, _PERSONAL, *_TOPICS = (
    words.split()
    for words in (
        "the a to you we is for and at on your this now please today with it can will see here",
        "free prize winner claim cash bonus urgent click offer guaranteed",
        "lunch meeting dinner weekend project notes kids thanks tomorrow coffee draft photos",
        "shares crypto wallet profit trading invest returns portfolio",
        "invoice payment overdue statement transfer receipt billing refund",
        "parcel delivery courier tracking depot shipment customs package",
        "password login verify security reset device locked session",
        "flight hotel booking voucher cruise upgrade miles resort",
    )
)
# How often each kind of message draws words that are everyday, pushy, of the campaign, personal, or of other topics.
_HAM, _SPAM, _DISGUISED = (10, 0.3, 0.4, 5, 4), (10, 3, 5, 0.5, 0.3), (10, 1.6, 4, 1.2, 0.7)


def generated_records(seed: int = 0) -> Iterator[dict[str, Any]]:
    """Each campaign takes up a topic that was innocent until then, and leaves its old one to honest mail."""
    chance = random.Random(seed)
    for number in count():
        campaign, age = divmod(number, CAMPAIGN_LENGTH)
        old, taken, coming = (_TOPICS[(campaign + step) % len(_TOPICS)] for step in (-1, 0, 1))
        spam = chance.random() < _SPAM_SHARE
        disguised = campaign > 0 and age < _DISGUISED_LENGTH
        weights = _DISGUISED if spam and disguised else _SPAM if spam else _HAM
        pools = chance.choices((_EVERYDAY, _PUSHY, taken, _PERSONAL, old + coming), weights, k=chance.randint(8, 16))
        words = [chance.choice(pool) for pool in pools]
        score = round(0.8 * sum(word in _PUSHY for word in words) + chance.gauss(5.95 if spam else 1.9, 1.3), 1)
        rivals = {"keyword-filter": {"score": score, "spam": score >= 5}}
        yield {"text": " ".join(words).capitalize(), "label": "spam" if spam else "ham", "rivals": rivals}


def feed_generated(reader: Reader, sink: Sink, stop: threading.Event) -> None:
    """A head start, so that there is history at once and the first drift comes soon, then a steady flow."""
    records, size = generated_records(), HEAD_START
    while not stop.wait(0.1):
        sink.deliver(Delivery("generated", None, reader.records(list(islice(records, size))).batch, []))
        size = EXAMPLES_A_SECOND // 10
