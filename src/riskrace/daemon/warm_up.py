"""Compile or load every kernel before the daemon reports ready, by running a tiny stream."""

import msgspec

from riskrace.daemon.settings import Settings
from riskrace.engine.engine import Engine
from riskrace.records.reader import Reader

_HASH_BITS = 8


def warm_up(settings: Settings) -> None:
    """`settings` choose the kinds of learner, and so the kernels."""
    engine = Engine(msgspec.structs.replace(settings, hash_bits=_HASH_BITS, remembered_ids=100))
    records = [
        {"label": number % 2, "id": number, "text": f"é {number}", "features": {"size": number, "kind": "a"}}
        for number in range(100)
    ]
    engine.learn(Reader(_HASH_BITS).lines(msgspec.json.Encoder().encode_lines(records)).batch)
    view = engine.view("warm-up", engine.freeze_leader())
    view.leader.explain(records[0])
    view.leader.score(records[0])
    view.status  # noqa: B018
