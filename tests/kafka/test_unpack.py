import struct

import pytest
from crc32c import crc32c
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from riskrace.sources.kafka.unpack import MAX_BATCH_BYTES, TOMBSTONE, unpack

MAYBE_BYTES = st.none() | st.binary(max_size=200)
RECORD = st.tuples(
    st.integers(0, 2**50), MAYBE_BYTES, MAYBE_BYTES, st.lists(st.tuples(st.text(), MAYBE_BYTES), max_size=2)
)
RECORDS = st.lists(RECORD, min_size=1, max_size=5)


def batch(records, first=0, codec=0):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**30)
    for offset, record in enumerate(records):
        builder.append(offset, *record)
    return struct.pack(">q", first) + builder.build()[8:]


def messages(data, start=0):
    return [
        (offset, time, value)
        for chunk in unpack(data, start, [])
        for offset, time, _, value in zip(*chunk.messages, strict=True)
    ]


@given(batches=st.lists(st.tuples(RECORDS, st.integers(0, 4)), min_size=2, max_size=4), data=st.data())
def test_unpacking_agrees_with_kafka_pythons_own_reader(batches, data):
    log = b"".join(batch(records, 5 * number, codec) for number, (records, codec) in enumerate(batches))
    log = log[: len(log) - data.draw(st.integers(0, 60))]
    start = data.draw(st.integers(0, len(batches[0][0]) - 1))
    records = [record for each in MemoryRecords(log) for record in each if record.offset >= start]
    assert messages(log, start) == [(record.offset, record.timestamp, record.value or TOMBSTONE) for record in records]


@settings(max_examples=500)
@given(records=RECORDS, codec=st.integers(0, 4), data=st.data())
def test_any_bytes_behind_a_sound_checksum_are_read_or_called_damage(records, codec, data):
    log = bytearray(batch(records, codec=codec))
    for _ in range(3):
        log[data.draw(st.integers(21, len(log) - 1))] = data.draw(st.integers(0, 255))
    log[17:21] = struct.pack(">I", crc32c(log[21:]))
    [chunk] = unpack(bytes(log), 0, [])
    assert chunk.next_offset > 0
    assert not (chunk.damage and len(chunk.messages.values))


@pytest.mark.parametrize("codec", [1, 3, 4])
def test_a_batch_that_expands_past_the_limit_is_refused(codec):
    [chunk] = unpack(batch([(0, None, bytes(MAX_BATCH_BYTES), [])], codec=codec), 0, [])
    assert "expands past 64 MiB" in chunk.damage


def test_a_well_compressed_fetch_is_unpacked_a_little_at_a_time():
    log = b"".join(batch([(0, None, bytes(600_000), [])], first, codec=4) for first in range(20))
    assert [len(chunk.messages.values) for chunk in unpack(log, 0, [])] == [2] * 10
