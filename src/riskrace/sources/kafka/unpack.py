"""From the record batches that a broker sends to the committed messages in them."""

import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from crc32c import crc32c
from kafka.codec import snappy_decode
from kafka.record.default_records import DefaultRecordBase as Format

from riskrace.arrays import Array, Bytes, Ints
from riskrace.compiled import inlined, kernel

TOMBSTONE = b"null"  # this very object stands for a message with no value, which is then rejected like any other
MAX_BATCH_BYTES = 64 << 20  # once decompressed
_CHUNK_BYTES = 1 << 20  # unpacked at a time, however well it was compressed
_CHUNK_BATCHES = 2000
_LEAST_RECORD_BYTES = 7
_MALFORMED = "a batch is malformed"

_DECOMPRESS: dict[int, Callable[[memoryview], bytes | memoryview]] = {
    Format.CODEC_NONE: lambda data: data,
    Format.CODEC_GZIP: lambda data: gzip.open(io.BytesIO(data)).read(MAX_BATCH_BYTES + 1),  # noqa: SIM115
    Format.CODEC_SNAPPY: lambda data: snappy_decode(bytes(data)),  # it cannot expand past 22 times
    Format.CODEC_LZ4: lambda data: lz4.frame.open(io.BytesIO(data)).read(MAX_BATCH_BYTES + 1),
    Format.CODEC_ZSTD: lambda data: zstandard.open(io.BytesIO(data)).read(MAX_BATCH_BYTES + 1),
}


class Messages(NamedTuple):
    """Consecutive messages of one partition, as columns."""

    offsets: Ints
    times: Ints
    epochs: Ints  # of the leader that wrote each
    values: Array  # of bytes

    @staticmethod
    def none() -> "Messages":
        nothing = np.zeros(0, np.int64)
        return Messages(nothing, nothing, nothing, np.zeros(0, object))


class Chunk(NamedTuple):
    """What some batches held, and the offset and leader epoch to go on from."""

    messages: Messages
    next_offset: int
    epoch: int
    size: int = 0  # in bytes
    compacted: int = 0  # offsets passed that hold no record any more
    damage: str | None = None  # why these offsets cannot be read

    @staticmethod
    def lost(next_offset: int, damage: str) -> "Chunk":
        return Chunk(Messages.none(), next_offset, -1, damage=damage)


class _Batch(NamedTuple):
    first_offset: int
    next_offset: int
    epoch: int
    time: int  # that its records' times are relative to
    own_times: bool  # else the broker gave them all one
    records: int
    wanted: bool  # neither aborted nor a transaction's marker
    body: bytes | memoryview
    damage: str | None = None


def unpack(data: bytes, start: int, aborted: Iterable[tuple[int, int]]) -> Iterator[Chunk]:
    """The messages from offset `start`. `aborted` has the first offset and producer of each aborted transaction."""
    run: list[_Batch] = []
    size = 0
    for batch in _batches(memoryview(data), sorted(aborted, reverse=True)):
        if run and (batch.damage or size >= _CHUNK_BYTES or len(run) == _CHUNK_BATCHES):
            yield from _chunks(run, start)
            start, run, size = max(start, run[-1].next_offset), [], 0
        if batch.damage:
            yield Chunk.lost(max(start + 1, batch.next_offset), batch.damage)
            return
        run.append(batch)
        size += len(batch.body)
    if run:
        yield from _chunks(run, start)


def warm_up() -> None:
    """Compile now, and not while a backlog waits."""
    _locate(np.frombuffer(b"", np.uint8), np.zeros((0, 6), np.int64), np.zeros((5, 0), np.int64))


def _batches(data: memoryview, aborted: list[tuple[int, int]]) -> Iterator[_Batch]:
    aborting = set()  # the producers that are within an aborted transaction
    at, passed, header = 0, 0, Format.HEADER_STRUCT
    while at + header.size <= len(data):
        first, size, epoch, magic, crc, flags, last, time, append_time, producer, _, _, records = header.unpack_from(
            data, at
        )
        end = at + Format.AFTER_LEN_OFFSET + max(size, header.size - Format.AFTER_LEN_OFFSET)
        if end > len(data) and at:
            return  # the fetch's size cut it short, which it never does to the first
        while aborted and aborted[-1][0] <= first:
            aborting.add(aborted.pop()[1])
        if flags & Format.CONTROL_MASK:
            aborting.discard(producer)
        wanted = not (flags & Format.CONTROL_MASK or (flags & Format.TRANSACTIONAL_MASK and producer in aborting))
        body: bytes | memoryview = b""
        damage = None
        if magic != 2:
            damage, last = "a batch is not in the message format of Kafka 0.11 and later", 0
        elif crc32c(data[at + Format.ATTRIBUTES_OFFSET : end]) != crc:
            damage = "a batch fails its checksum"
        elif last < 0 or first < passed:  # the checksum leaves out the first offset
            damage = _MALFORMED
        elif wanted:
            body, damage = _decompressed(data[at + header.size : end], flags & Format.CODEC_MASK, records)
        own_times = not flags & Format.TIMESTAMP_TYPE_MASK
        yield _Batch(
            first, first + last + 1, epoch, time if own_times else append_time, own_times, records, wanted, body, damage
        )
        at, passed = end, first + last + 1


def _decompressed(data: memoryview, codec: int, records: int) -> tuple[bytes | memoryview, str | None]:
    try:
        body = _DECOMPRESS[codec](data)
    except Exception as error:  # each codec has its own
        return b"", f"a batch cannot be decompressed ({error!r})"
    if len(body) > MAX_BATCH_BYTES:
        return b"", f"a batch expands past {MAX_BATCH_BYTES >> 20} MiB"
    return body, None if 0 <= records <= len(body) // _LEAST_RECORD_BYTES else _MALFORMED


def _chunks(run: list[_Batch], start: int) -> Iterator[Chunk]:
    wanted = [batch for batch in run if batch.wanted]
    data = b"".join([batch.body for batch in wanted])
    table = np.array([(b.first_offset, b.time, b.own_times, b.epoch, b.records, len(b.body)) for b in wanted], np.int64)
    table = table.reshape(-1, 6)
    found = np.empty((5, table[:, 4].sum()), np.int64)
    last = run[-1]
    if not _locate(np.frombuffer(data, np.uint8), table, found):
        if len(run) == 1:
            yield Chunk.lost(max(start + 1, last.next_offset), _MALFORMED)
            return
        for batch in run:
            yield from _chunks([batch], start)
            start = batch.next_offset
        return
    offsets, times, epochs, starts, stops = found[:, np.searchsorted(found[0], start) :]
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    values = np.fromiter([data[a:b] if a < b else TOMBSTONE for a, b in spans], object, len(offsets))
    unwanted = sum(batch.next_offset - max(start, batch.first_offset) for batch in run if not batch.wanted)
    compacted = last.next_offset - start - len(offsets) - unwanted
    yield Chunk(
        Messages(offsets, times, epochs, values), max(start, last.next_offset), last.epoch, len(data), compacted
    )


@kernel
def _locate(data: Bytes, batches: Ints, found: Ints) -> bool:
    """Fill `found` with each record's offset, time and epoch, and where its value starts and stops.

    A record is its length, a byte of flags, a time, an offset, a key, a value and headers. False if one is not.
    """
    at = row = 0
    for batch in range(len(batches)):
        batch_end = at + batches[batch, 5]
        for _ in range(batches[batch, 4]):
            length, at = _varint(data, at, batch_end)
            if not 0 < length <= batch_end - at:
                return False
            end = at + length
            time, at = _varint(data, at + 1, end)
            offset, at = _varint(data, at, end)
            key_size, at = _varint(data, at, end)
            if key_size > end - at:
                return False
            value_size, at = _varint(data, at + max(key_size, 0), end)
            if at >= end or not -1 <= value_size < end - at:
                return False
            found[0, row] = batches[batch, 0] + offset
            found[1, row] = batches[batch, 1] + time * batches[batch, 2]
            found[2, row] = batches[batch, 3]
            found[3, row] = at
            found[4, row] = at + value_size
            at = end
            row += 1
        if at != batch_end:
            return False
    return True


@inlined
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A zigzag integer and the place after it, which is past `end` if it does not fit."""
    value = shift = 0
    while at < end and shift < 64:
        byte = int(data[at])
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return ((value >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(value & 1), at
        shift += 7
    return 0, end + 1
