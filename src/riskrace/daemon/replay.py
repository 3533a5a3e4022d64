"""Drive a stream to the end of some inputs."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from riskrace.arrays import Floats
from riskrace.daemon.stream import Stream
from riskrace.engine.engine import Engine, Learned
from riskrace.engine.events import Scanned
from riskrace.records.batch import Batch
from riskrace.records.decoded import Reason, Reference
from riskrace.records.reader import hash_id
from riskrace.sources.delivery import Delivery, Refused, nothing_usable


class Replay:
    """With a `delay`, each example is scanned and audited, and its label comes that many examples later."""

    def __init__(self, stream: Stream, delay: int | None, on_scores: Callable[[Floats], None]) -> None:
        self._stream, self._on_scores = stream, on_scores
        self._late = None if delay is None else _LateLabels(stream.engine, delay)

    def read(self, name: str, deliveries: Iterable[Delivery]) -> Iterator[None]:
        """Yields between deliveries, where it is safe to stop. An input with nothing usable leaves no trace."""
        stream, usable = self._stream, False
        reasons: Counter[Reason] = Counter()
        first: Refused | None = None
        for delivery in deliveries:
            stream.log_refused(delivery.refused)
            reasons.update(refused.reason for refused in delivery.refused)
            first = first or next(iter(delivery.refused), None)
            if usable := usable or len(delivery.batch) > 0:
                stream.engine.reject(reasons)
                reasons.clear()
                self._report(self._late.scan(delivery.batch) if self._late else [stream.engine.learn(delivery.batch)])
                stream.advance(delivery)
                if not self._late:  # a checkpoint must not pass labels that are still on their way
                    stream.checkpoint_if_due()
            yield
        if reasons and first:
            raise nothing_usable(name, reasons, first)

    def finish(self) -> None:
        if self._late:
            self._report(self._late.flush())
        self._stream.checkpoint()

    def _report(self, results: Iterable[Learned]) -> None:
        for learned in results:
            self._on_scores(learned.scores)


class _LateLabels:
    def __init__(self, engine: Engine, delay: int) -> None:
        self._engine, self._delay = engine, delay
        self._waiting: deque[Batch] = deque()
        self._serial = engine.scans

    def scan(self, batch: Batch) -> Iterator[Learned]:
        serials = range(self._serial, self._serial + len(batch))
        self._serial += len(batch)
        ids = [
            given or hash_id(f"replayed scan {serial}")
            for given, serial in zip(batch.ids.tolist(), serials, strict=True)
        ]
        batch = replace(batch, ids=np.array(ids, np.uint64))
        for row in range(len(batch)):
            self._waiting.append(batch.slice(row, row + 1))
            self._engine.scan(Scanned(self._waiting[-1], [Reference(None, None)], time=0.0, audit_rate=1.0))
            if len(self._waiting) > self._delay:
                yield self._engine.learn(self._waiting.popleft())

    def flush(self) -> Iterator[Learned]:
        while self._waiting:
            yield self._engine.learn(self._waiting.popleft())
