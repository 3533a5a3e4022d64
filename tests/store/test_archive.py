import io
import json
import math
import struct
import tracemalloc

import numpy as np
import pytest
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from riskrace.errors import StateError
from riskrace.store.archive import read_archive, write_archive
from riskrace.store.disk import write_atomically

SAMPLE = {"weights": np.arange(6, dtype=np.float32).reshape(2, 3), "race": [{"ids": np.array([7, 8])}, 0.1, None]}


def written(state, kind="model", version=1):
    file = io.BytesIO()
    write_archive(file, kind, version, state)
    return file.getvalue()


def read(data, **options):
    return read_archive(io.BytesIO(data), "model", 1, "m.bin", **options)


def spelled(value):
    """A form that is equal only for the same types, order and bits."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, dict):
        return [(key, spelled(item)) for key, item in value.items()]
    return [spelled(item) for item in value] if isinstance(value, list) else repr(value)


def forged(manifest, rest=b""):
    """A file whose manifest has a true checksum, whatever it says."""
    head = b"RISKRACE" + struct.pack("<Q", len(manifest)) + manifest
    return head + struct.pack("<I", crc32c(head)) + rest


def lying(state=None, rest=bytes(4), **entry):
    array = {"path": ["a"], "dtype": "<f8", "shape": [0]} | entry
    manifest = {"kind": "model", "version": 1, "state": state or {"a": None}, "arrays": [array]}
    return forged(json.dumps(manifest).encode(), rest)


arrays = npst.arrays(
    st.sampled_from(["?", "i1", "u1", "i4", "i8", "u8", "f4", "f8"]), npst.array_shapes(min_dims=0, min_side=0)
)
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | arrays | arrays.map(lambda a: a.T)
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@given(st.dictionaries(st.text(), values, max_size=4))
def test_any_state_comes_back_exactly_and_gives_the_same_bytes(state):
    data = written(state)
    assert spelled(read(data)) == spelled(state)
    assert written(read(data)) == data


def test_numpy_scalars_tuples_and_odd_values_come_back_as_json():
    state = {"a": (np.int64(3), np.float32(0.5), np.True_), "b": [-math.inf, -0.0, 2**64 - 1, "\ud800"]}
    assert spelled(read(written(state))) == spelled(state | {"a": [3, 0.5, True]})


def test_arrays_come_back_ready_for_kernels():
    table = np.arange(1_200_000, dtype=np.float32).reshape(-1, 4)[:, ::2]
    back = read(written({"odd": np.ones(3, np.uint8), "table": table}))["table"]
    assert np.array_equal(back, table)
    assert back.flags.c_contiguous and back.flags.writeable and back.ctypes.data % 64 == 0


@pytest.mark.parametrize("state", [{"a": {1: 2}}, {"a": np.array([{}])}, {"a": b"bytes"}])
def test_what_could_not_come_back_is_not_written(state):
    with pytest.raises((TypeError, ValueError)):
        written(state)


def test_one_key_is_read_without_touching_the_other_arrays():
    data = bytearray(written(SAMPLE))
    data[data.index(SAMPLE["weights"].tobytes())] ^= 1
    assert spelled(read(data, only=["race"])) == spelled({"race": SAMPLE["race"]})


def test_every_flipped_bit_cut_and_addition_is_noticed():
    data = written(SAMPLE)
    flips = [data[:i] + bytes([data[i] ^ 1 << bit]) + data[i + 1 :] for i in range(len(data)) for bit in range(8)]
    for damaged in [*flips, *(data[:i] for i in range(len(data))), data + b"\0"]:
        with pytest.raises(StateError, match=r"m\.bin .*damaged"):
            read(damaged)


REFUSED = {
    "foreign": (b"PK\x03\x04" + bytes(99), "not a riskrace model file"),
    "other kind": (written({}, kind="checkpoint"), "is a checkpoint file, not a model file"),
    "newer": (written({}, version=2), "format 2.*Upgrade"),
    "huge shape": (lying(shape=[2**31, 2**31]), "cut short"),
    "huge and empty": (lying(shape=[0, 2**70]), "impossible shape"),
    "overflowing and empty": (lying(shape=[2**39, 2**39, 0]), "damaged"),
    "negative shape": (lying(shape=[-1]), "shape"),
    "objects": (lying(dtype="|O"), "dtype"),
    "no place": (lying(path=["a", 3]), "no place"),
    "place taken": (lying(state={"a": 1}), "taken"),
    "deep": (lying(state={"a": None, "b": json.loads("[" * 99 + "]" * 99)}), "nested too deeply"),
    "very deep": (forged(b"[" * 1_000_000), "nested too deeply"),
    "huge manifest": (forged(b"[" + b"[]," * 1_000_000 + b"0]"), "limit"),
    "no manifest": (forged(b"[]"), "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_foreign_or_lying_file_is_refused_in_little_memory(case):
    data, cause = REFUSED[case]
    tracemalloc.start()
    with pytest.raises(StateError, match=cause):
        read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 + 3 * len(data)


def test_writing_makes_no_second_copy(tmp_path):
    table = np.ones((1 << 19, 16), np.float32)
    tracemalloc.start()
    with (tmp_path / "big").open("wb") as file:
        write_archive(file, "model", 1, {"whole": table, "strided": table[:, :8]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 8


def test_an_atomic_write_is_private_and_a_failed_one_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "file"
    with write_atomically(path) as file:
        file.write(b"old")
    with pytest.raises(ZeroDivisionError), write_atomically(path) as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == [path]
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"old", 0o600)


def test_an_atomic_write_clears_what_a_killed_one_left(tmp_path):
    unfinished = write_atomically(tmp_path / "file")
    unfinished.__enter__()
    assert len(list(tmp_path.iterdir())) == 1
    with write_atomically(tmp_path / "file"):
        pass
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_an_atomic_write_replaces_only_regular_files(tmp_path):
    with pytest.raises(StateError, match="not a regular file"), write_atomically(tmp_path):
        pass
