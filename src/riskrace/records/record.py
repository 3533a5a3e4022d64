"""The keys of a record, and JSON or Python values checked against them."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from riskrace.arrays import Bytes, Ints
from riskrace.compiled import kernel
from riskrace.records.decoded import MAX_NESTING, MAX_RECORD_BYTES, Reason, RefusedError, Rejection
from riskrace.records.packed import byte_at

MAX_RIVAL_NAME = 64

Given = TypeVar("Given")
Value = float | bool | str | None
RivalName = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_RIVAL_NAME)]


class Rival(msgspec.Struct, gc=False):
    score: Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)] | None = None
    spam: bool | None = None


Rivals = dict[RivalName, Rival | None] | None


class Record(msgspec.Struct, gc=False):
    text: str | None = None
    label: Any = None
    features: dict[str, Value] | list[Value] | None = None
    id: str | int | float | None = None
    source: Any = None
    rivals: Rivals = None
    mail: Any = None  # a string, or bytes from Python
    mail_base64: str | None = None


Parsed = tuple[list[Record], Ints, list[Rejection]]  # the sound records, their places, and the rest

TOO_LARGE = Reason.too_large, f"the record is over {MAX_RECORD_BYTES >> 20} MiB"
NOT_FINITE = Reason.non_finite, "a number is NaN or infinite"

_decode = msgspec.json.Decoder(Record).decode
_encode = msgspec.msgpack.Encoder().encode
PARSE_ERRORS = (RefusedError, msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError)
_BYTE = re.compile(r"invalid character \(byte (\d+)\)")
_OBJECT_LINE = re.compile(rb"^[ \t]*+\{.*\}[ \t\r]*$", re.MULTILINE)
_NON_FINITE = re.compile(rb"[\[:,]\s*[-+]?(NaN|Infinity)\b")


def parse_json(values: Sequence[bytes], joined: bytes) -> Parsed:
    """Parse one JSON object a value, skipping blank ones. `joined` is the values end to end."""
    sizes = np.fromiter(map(len, values), np.int64, len(values))
    beyond = {}
    if len(joined) > 2 * MAX_NESTING and _mark_beyond_limits(np.frombuffer(joined, np.uint8), sizes):
        values = list(values)
        for place in np.flatnonzero(sizes < 0).tolist():
            deep = Reason.too_deep, f"the record is nested more than {MAX_NESTING} deep"
            beyond[place] = RefusedError(*(TOO_LARGE if len(values[place]) > MAX_RECORD_BYTES else deep))
            values[place] = b""

    def excuse(place: int, error: Exception) -> Record | None:
        if place in beyond:
            raise beyond[place]
        value = values[place]
        if value.startswith(BOM_UTF8):  # files that were joined have a byte-order mark at each seam
            value = value[3:]
            if value.strip():
                return _decode(value)
        if not value.strip():
            return None
        if (byte := _BYTE.search(str(error))) and _NON_FINITE.search(
            value, max(int(byte[1]) - 20, 0), int(byte[1]) + 9
        ):
            raise RefusedError(*NOT_FINITE)
        raise error

    return _parse_each(_decode, values, excuse)


def is_one_value(data: bytes) -> bool:
    """Whether a body is one record laid out on several lines, sound or not, rather than JSON Lines."""
    data = data.removeprefix(BOM_UTF8).strip()
    if b"\n" not in data:
        return False
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except PARSE_ERRORS:
        return data.startswith(b"{") and not _OBJECT_LINE.search(data)
    return True


def parse_python(records: Sequence[Mapping[str, Any]]) -> Parsed:
    def excuse(place: int, error: Exception) -> Record:
        if not isinstance(record := records[place], Mapping):
            raise error
        known = {key: record[key] for key in Record.__struct_fields__ if key in record}
        return _convert(msgspec.to_builtins(known, builtin_types=(bytes,), str_keys=True, enc_hook=_plain))

    return _parse_each(_convert, records, excuse)


def refusal(error: Exception) -> tuple[Reason, str]:
    """What an error from parsing one record says about it."""
    if isinstance(error, RefusedError):
        return error.reason, error.detail
    if isinstance(error, RecursionError):
        return Reason.too_deep, "the record is nested too deep"
    if isinstance(error, UnicodeError):
        return Reason.malformed, "a string is not valid UTF-8"
    detail = str(error)[:200]
    if detail.startswith(("Number out of range", "Expected `float` >=", "Expected `float` <=")):
        return NOT_FINITE
    return Reason.malformed, detail


def _parse_each(
    parse: Callable[[Given], Record], values: Iterable[Given], excuse: Callable[[int, Exception], Record | None]
) -> Parsed:
    """Parse at the speed of `map`. For a value that fails, `excuse` gives a record, or None to skip it, or raises."""
    records: list[Record] = []
    rejections: list[Rejection] = []
    dropped: list[int] = []
    parsed = map(parse, values)
    while True:
        try:
            records.extend(parsed)  # keeps what came before an error, and resumes after it
            break
        except PARSE_ERRORS as error:
            place, record = len(records) + len(dropped), None
            try:
                record = excuse(place, error)
            except PARSE_ERRORS as cause:
                rejections.append(Rejection(place, *refusal(cause)))
            if record is None:
                dropped.append(place)
            else:
                records.append(record)
    places = np.arange(len(records) + len(dropped))
    return records, np.delete(places, dropped) if dropped else places, rejections


def _convert(given: Mapping[str, Any]) -> Record:
    record = msgspec.convert(given, Record)
    _encode(record)  # refuses lone surrogates, and labels of types that JSON lacks
    if max(len(record.text or ""), len(record.mail or ""), len(record.mail_base64 or "")) > MAX_RECORD_BYTES:
        raise RefusedError(*TOO_LARGE)
    return record


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a record cannot hold a {type(value).__name__}")


@kernel
def _mark_beyond_limits(data: Bytes, sizes: Ints) -> bool:
    """Set to −1 the size of each value that is too large or too deep, and tell whether any is."""
    stop, found = 0, False
    for place in range(len(sizes)):
        start, stop = stop, stop + sizes[place]
        openers = np.int32(0)
        if sizes[place] > 2 * MAX_NESTING:
            for at in range(start, stop):
                openers = np.int32(openers + (data[np.uint64(at)] | 0x20 == 0x7B))  # [ or {
        depth, quoted, at = 0, False, start
        while openers > MAX_NESTING and at < stop and depth <= MAX_NESTING:
            byte = byte_at(data, at)
            at += 2 if byte == 0x5C else 1  # a backslash
            quoted ^= byte == 0x22
            if not quoted:
                depth += (byte | 0x20 == 0x7B) - (byte | 0x20 == 0x7D)
        if depth > MAX_NESTING or sizes[place] > MAX_RECORD_BYTES:
            sizes[place], found = -1, True
    return found
