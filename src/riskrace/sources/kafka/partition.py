"""One partition, between the broker and the stream."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from kafka import errors

from riskrace.sources.kafka.brokers import check
from riskrace.sources.kafka.merge import Waiting
from riskrace.sources.kafka.unpack import Chunk, Messages, unpack

_ENOUGH_MESSAGES = 2000


class Place(NamedTuple):
    offset: int  # of the next message
    epoch: int = -1  # of the leader that wrote the one before: by it a broker sees that its log has been rewritten


class Partition:
    def __init__(self, place: Place) -> None:
        self.delivered = place
        self.unpacked = place
        self.messages = Messages.none()  # those between the two
        self._chunks: Iterator[Chunk] = iter(())  # fetched, but not yet unpacked
        self._size = 0

    @property
    def next_offset(self) -> int:
        """No message before it is left to deliver."""
        return int(self.messages.offsets[0]) if len(self.messages.offsets) else self.unpacked.offset

    def hungry(self, share: int) -> bool:
        return len(self.messages.offsets) < _ENOUGH_MESSAGES and self._size < share

    def receive(self, answer: Any) -> None:
        """Take a broker's answer to a fetch from `unpacked`. Offsets that it no longer has become damage."""
        offset, diverging = self.unpacked.offset, answer.diverging_epoch
        if diverging is not None and diverging.end_offset >= 0:
            self.rewind(diverging.end_offset)
        elif answer.error_code == errors.CorruptRecordError.errno:
            self._lose(offset + 1, "the broker finds its own copy corrupt")
        else:
            check(answer.error_code)
            aborted = [(gone.first_offset, gone.producer_id) for gone in answer.aborted_transactions or ()]
            self._chunks = unpack(answer.records or b"", offset, aborted)

    def skip(self, first: int) -> None:
        self._lose(first, f"everything before offset {first} was deleted unread, by retention or by hand")

    def rewind(self, end: int) -> None:
        self._lose(end, f"the broker has lost its log from offset {end}, as in an unclean leader election")

    def _lose(self, next_offset: int, damage: str) -> None:
        self._chunks = iter([Chunk.lost(next_offset, damage)])

    def next_chunk(self) -> Chunk | None:
        """The next part of the last fetch. Nothing after damage is given: it is fetched again once that is passed."""
        chunk = next(self._chunks, None)
        if chunk and chunk.damage:
            self._chunks = iter(())
        return chunk

    def add(self, chunk: Chunk) -> None:
        self.messages = Messages(*map(np.concatenate, zip(self.messages, chunk.messages, strict=True)))
        self.unpacked = Place(chunk.next_offset, chunk.epoch)
        self._size += chunk.size
        self.take(0)

    def waiting(self, due: int, end: int) -> Waiting:
        count = int(np.searchsorted(self.messages.offsets, due)) if self.unpacked.offset >= due else None
        return Waiting(self.messages.times, count, self.unpacked.offset < end)

    def take(self, count: int) -> Messages:
        """The oldest messages, which now count as delivered."""
        taken = Messages(*(column[:count] for column in self.messages))
        self.messages = Messages(*(column[count:] for column in self.messages))
        left = len(self.messages.offsets)
        self._size = self._size * left // max(1, left + count)
        if not left:
            self.delivered = self.unpacked  # past any markers and aborted messages too
        elif count:
            self.delivered = Place(int(taken.offsets[-1]) + 1, int(taken.epochs[-1]))
        return taken
