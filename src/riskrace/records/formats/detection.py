"""Telling a file's format from its first bytes."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from riskrace.errors import InputError
from riskrace.records.columns import quoted
from riskrace.records.decoded import MAX_RECORD_BYTES
from riskrace.records.formats.base import Format, JsonLines, broken_lines
from riskrace.records.formats.cells import Cells, Dialect, split_cells
from riskrace.records.formats.roles import (
    Column,
    is_header,
    label_and_text,
    label_column,
    renamed,
    sample_columns,
)
from riskrace.records.formats.svmlight import Svmlight
from riskrace.records.formats.table import Table
from riskrace.records.reader import Reader

HEAD_BYTES = 64_000  # only a long first line makes `detect` look further, so reading more changes no format

_LINES = 100  # how many lines, not counting empty ones, are searched for a header or a first record
_REACH = 1 << 20  # how far a quoted cell may run past its first line, unless it may hold a mail
_SEPARATORS = b",;\t|"
_JSON_SUFFIXES = ".jsonl", ".ndjson"
_OBJECT = re.compile(rb'\s*\{\s*"')
_DOCUMENT = re.compile(rb'\s*(\[\s*\{|\{[ \t\r]*\n\s*")')
_SVMLIGHT = re.compile(rb"\s*[-+\w.]+(\s+qid:\S+)?(\s+\d+:[-+\w.]+)++\s*(#|$)")
_QUOTED = re.compile(rb'[^\t]*\t"([^"]|"")*+"\s*')
_NUMBER = re.compile(rb"\s*[-+]?[\d.,]+\s*")
_PACKED = re.compile(rb"PK\x03\x04|BZh\d1AY|\x28\xb5\x2f\xfd|PAR1\x15|.{257}ustar[\0 ]", re.DOTALL)


class _Header(NamedTuple):
    names: list[str]
    unnamed: int  # the empty cells after them
    stop: int
    rows: Cells
    columns: list[Column]  # a sample of the rows


def detect(head: bytes, name: str, reader: Reader) -> Format:
    """The format of the file that starts with `head`: 64 kB or more, or all of it. Raises InputError if in doubt."""
    try:
        return _detect(head, name, reader)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _detect(head: bytes, name: str, reader: Reader) -> Format:
    if _PACKED.match(head):
        raise InputError(
            "this is an archive, a workbook or Parquet. Unpack it, or save it as CSV; .gz and .xz are read."
        )
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or b"\0" in head[:4]:
        raise InputError("this is UTF-16 text or binary data. Save it as UTF-8 text.")
    start = len(BOM_UTF8) * head.startswith(BOM_UTF8)
    first_line = len(head.partition(b"\n")[0])
    text = head[start : max(HEAD_BYTES, 2 * first_line)]
    if len(head) >= HEAD_BYTES:
        text = text[: text.rfind(b"\n") + 1] or text
    if b"\r" in text.strip() and b"\n" not in text:
        raise InputError("its lines end with a bare carriage return. Save it with LF or CRLF line ends.")
    if _DOCUMENT.match(text):
        raise InputError(
            "this is a JSON array or indented JSON. "
            "Write one object a line: `jq -c .[]` does it for an array, and `jq -c .` for objects."
        )
    lines = [line for line in text.split(b"\n") if line.strip() and not line.lstrip().startswith(b"#")][:_LINES]
    if not text.strip() or _OBJECT.match(text):
        return JsonLines(reader, start)

    labelled = [line for line in lines if b"\t" in line and reader.is_label(_first_cell(line))]
    pairs = sum(bool(_SVMLIGHT.match(line)) for line in lines)
    mostly_pairs = 2 * pairs >= len(lines) and 2 * pairs > len(labelled)
    if mostly_pairs and not _has_suffix(name, ".csv", ".tsv"):
        return Svmlight(reader, start)
    if first_line == len(head) >= HEAD_BYTES and not labelled and not _has_suffix(name, *_JSON_SUFFIXES):
        raise InputError(f"its first line is over {len(head) // 1000} kB, which is too long for a header.")
    opens_with_label = labelled and labelled[0] == lines[0]
    if not opens_with_label and (table := _table(text, start, reader)):
        _require_utf8(text)
        return table
    if labelled and 2 * len(labelled) >= len(lines) and not _is_bare_table(labelled):
        _require_utf8(text)
        title = text.rfind(b"\n", 0, text.index(b"\t")) + 1
        return Table(reader, start + title, Dialect(ord("\t"), _REACH * _is_quoted(labelled)), ["label", "text"])
    if any(map(_OBJECT.match, lines)) or _has_suffix(name, *_JSON_SUFFIXES):
        return JsonLines(reader, start)
    if pairs or _has_suffix(name, ".svm", ".svmlight", ".libsvm"):
        return Svmlight(reader, start)
    if table := _table_by_content(text, start, reader):
        _require_utf8(text)
        return table
    if text.startswith(b"From "):
        raise InputError("this is a mailbox, which holds no labels. Name it with --ham or --spam.")
    first = quoted((lines or [text])[0].decode(errors="replace").strip())
    raise InputError(
        f'no column is named "label", and this is not JSON Lines, svmlight or lines of spam or ham<TAB>text. '
        f"It starts {first}. "
        'A table needs a header that names each column, and the one to predict "label".'
    )


def _splits(text: bytes) -> Iterator[tuple[int, Cells]]:
    return (
        (separator, split_cells(text, Dialect(separator, _REACH))) for separator in _SEPARATORS if separator in text
    )


def _table(text: bytes, start: int, reader: Reader) -> Table | None:
    """The table under the first row that, cut at some separator, has a cell "label" and another."""
    headers = [
        (cells.places[row], -cells.filled[row], separator, row, cells)
        for separator, cells in _splits(text)
        if (row := _header_row(cells)) is not None
    ]
    if not headers:
        return None
    _, _, separator, row, cells = min(headers)
    header = _header(cells, row, len(text))
    return _under(header, [*map(str.lower, header.names)].index("label"), separator, start, reader)


def _table_by_content(text: bytes, start: int, reader: Reader) -> Table | None:
    """A table whose labels stand under another name, or two columns of labels and text with no header."""
    for separator, cells in _splits(text):
        if not (cells.filled > 1).any():
            continue
        row = int(np.argmax(cells.filled > 1))
        header = _header(cells, row, len(text))
        label = label_column(header.names, header.columns, reader)
        if label is not None and is_header(header.names, label, header.columns, reader):
            return _under(header, label, separator, start, reader)
        if names := label_and_text(header.names, header.columns, reader):
            after_title = int(cells.stops[row - 1]) if row else 0
            return Table(reader, start + after_title, Dialect(separator, _REACH), names)
    return None


def _header(cells: Cells, row: int, size: int) -> _Header:
    names, rows = cells.row(row)[: cells.filled[row]], cells.take(slice(row + 1, None))
    if len(rows.filled) > 1 and (rows.filled == cells.widths[row] + 1).all() and names[-1].lower() != "text":
        names.insert(0, "")  # R leaves row names out of the header
    unnamed = int(cells.widths[row] - cells.filled[row])
    return _Header(names, unnamed, min(int(cells.stops[row]), size), rows, sample_columns(rows, len(names)))


def _under(header: _Header, label: int, separator: int, start: int, reader: Reader) -> Table:
    names, remarks = renamed(header.names, label, header.columns, reader)
    reach = MAX_RECORD_BYTES // 2 if "mail" in map(str.lower, names) else _REACH
    table = Table(reader, start + header.stop, Dialect(separator, reach), names + [""] * header.unnamed)
    table.learn_decimal_mark(header.rows)
    table.remarks = remarks
    return table


def _header_row(cells: Cells) -> int | None:
    for row in range(min(len(cells.places), _LINES)):
        if cells.filled[row] > 1 and "label" in map(str.lower, cells.row(row)):
            return row
    return None


def _first_cell(line: bytes) -> str:
    return line.partition(b"\t")[0].decode(errors="replace").strip('"')


def _is_quoted(lines: list[bytes]) -> bool:
    """Whether a CSV writer saved these lines. Otherwise their quotes are part of the text."""
    quoting = [line for line in lines if b'"' in line]
    return all(map(_QUOTED.fullmatch, quoting)) and any(line.count(b'"') > 2 for line in quoting)


def _is_bare_table(lines: list[bytes]) -> bool:
    """Whether what follows the labels is numbers or further columns, which would be misread as text."""
    rests = [line.partition(b"\t")[2].strip() for line in lines]
    return all(b"\t" in rest or _NUMBER.fullmatch(rest) for rest in rests)


def _has_suffix(name: str, *suffixes: str) -> bool:
    return not set(suffixes).isdisjoint(PurePath(name.lower()).suffixes)


def _require_utf8(text: bytes) -> None:
    """Refuse a file in another encoding, whose accented rows would all be lost. One damaged row is only rejected."""
    broken = broken_lines(text)
    if len(broken) > 1 and 2 * len(broken) > sum(not line.isascii() for line in text.split(b"\n")):
        raise InputError(
            f"line {broken[0] + 1} and others are not UTF-8. Save the file as UTF-8. "
            "For Latin-1, `iconv -f latin1 -t utf-8` does it."
        )
