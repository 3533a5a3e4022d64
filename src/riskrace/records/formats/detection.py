"""Telling a file's format from its first bytes."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import PurePath

from riskrace.errors import InputError
from riskrace.records.columns import quoted
from riskrace.records.decoded import MAX_RECORD_BYTES
from riskrace.records.formats.base import Format, JsonLines, broken_lines
from riskrace.records.formats.cells import Cells, Dialect, split_cells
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


def detect(head: bytes, name: str, reader: Reader) -> Format:
    """The format of the file that starts with `head`: 64 kB or more, or all of it. Raises InputError if in doubt."""
    try:
        return _detect(head, name, reader)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _detect(head: bytes, name: str, reader: Reader) -> Format:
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
        raise InputError("this is a JSON array or indented JSON. Write one object a line, as `jq -c` does.")
    lines = [line for line in text.split(b"\n") if line.strip() and not line.lstrip().startswith(b"#")][:_LINES]
    if not text.strip() or _OBJECT.match(text):
        return JsonLines(reader, start)

    labelled = [line for line in lines if b"\t" in line and reader.is_label(_first_cell(line))]
    pairs = sum(bool(_SVMLIGHT.match(line)) for line in lines)
    if pairs and 2 * pairs > len(labelled) and not _has_suffix(name, ".csv", ".tsv") and 2 * pairs >= len(lines):
        return Svmlight(reader, start)
    if first_line == len(head) >= HEAD_BYTES and not labelled and not _has_suffix(name, *_JSON_SUFFIXES):
        raise InputError(f"its first line is over {len(head) // 1000} kB, which is too long for a header.")
    if not (labelled and labelled[0] == lines[0]) and (table := _table(text, start, reader)):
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
    first = quoted((lines or [text])[0].decode(errors="replace").strip())
    raise InputError(
        'no column is named "label" in a header, and this is not JSON Lines, svmlight or label<TAB>text. '
        f'It starts {first}. Add a header that names one column "label".'
    )


def _table(text: bytes, start: int, reader: Reader) -> Table | None:
    """The table under the first row that, cut at some separator, has a cell "label" and another."""
    headers = []
    for separator in _SEPARATORS:
        if separator in text:
            cells = split_cells(text, Dialect(separator, _REACH))
            if (row := _header_row(cells)) is not None:
                headers.append((cells.places[row], -cells.filled[row], separator, row, cells))
    if not headers:
        return None
    _, _, separator, row, cells = min(headers)
    names, sample = cells.row(row)[: cells.filled[row]], cells.take(slice(row + 1, None))
    if len(sample.filled) > 1 and (sample.filled == cells.widths[row] + 1).all() and names[-1].lower() != "text":
        names.insert(0, "")  # R leaves row names out of the header
    reach = MAX_RECORD_BYTES // 2 if "mail" in map(str.lower, names) else _REACH
    table = Table(reader, start + min(int(cells.stops[row]), len(text)), Dialect(separator, reach), names)
    table.learn_decimal_mark(sample)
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
        raise InputError(f"line {broken[0] + 1} and others are not UTF-8. Save the file as UTF-8.")
