"""Which columns of a table hold the label and the text, where its header calls them something else."""

import re
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from riskrace.records.columns import quoted
from riskrace.records.formats.cells import Cells
from riskrace.records.reader import Reader
from riskrace.records.record import Record

Column = Sequence[str]

_ROWS = 200
_LABEL_NAME = re.compile(r".*label.*|class|target|category|(is[ _]?)?spam", re.IGNORECASE)
_WORD = re.compile(r"[\u0e00-\ud7ff]|(?<!\S)[^\W\d_]")  # in scripts without spaces, a character
_PROSE_WORDS = 4
_WORDED = {"spam", "ham"}


def sample_columns(rows: Cells, width: int) -> list[Column]:
    """The first rows that are whole, column by column."""
    sound = (rows.widths >= width) & (rows.stops <= max(rows.whole, *rows.stops[:1], 0))
    cells = [rows.row(row)[:width] for row in np.flatnonzero(sound)[:_ROWS].tolist()]
    return list(zip(*cells, strict=True)) or [()] * width


def label_column(names: Sequence[str], columns: Sequence[Column], reader: Reader) -> int | None:
    """The only column of labels that says spam or ham, or has a label's name. Many a feature is 0 or 1 too."""
    found = [
        at
        for at, (name, column) in enumerate(zip(names, columns, strict=True))
        if _holds_labels(column, reader)
        and not name.lower().startswith("rivals.")
        and (_LABEL_NAME.fullmatch(name) or _WORDED & set(map(str.lower, column)))
    ]
    return found[0] if len(found) == 1 else None


def is_header(first: Sequence[str], label: int, columns: Sequence[Column], reader: Reader) -> bool:
    """Whether a first row holds names. "spam" is one where it stands above 0 and 1, or beside "text"."""
    keys = [cell.lower() for cell in first]
    if keys[label] == "spam":
        return "text" in keys or _WORDED.isdisjoint(map(str.lower, columns[label]))
    return not reader.is_label(keys[label])


def label_and_text(first: Sequence[str], columns: Sequence[Column], reader: Reader) -> list[str] | None:
    """Names for a table with no header, if it has just those two columns."""
    roles = [
        "label" if reader.is_label(cell) and _holds_labels(column, reader) else "text" * _is_prose((cell, *column))
        for cell, column in zip(first, columns, strict=True)
    ]
    return roles if sorted(roles) == ["label", "text"] else None


def renamed(names: Sequence[str], label: int, columns: Sequence[Column], reader: Reader) -> tuple[list[str], list[str]]:
    """The names to read the table by, and a remark on each that differs. A column with no name is left out."""
    roles = {label: "label"}
    keys = [name.lower() for name in names]
    features = [at for at, key in enumerate(keys) if key and at != label and key not in Record.__struct_fields__]
    for at in features:
        if (
            _LABEL_NAME.fullmatch(keys[at])
            and _holds_labels(columns[at], reader)
            and _same(columns[at], columns[label])
        ):
            roles[at] = ""
    if {"text", "mail", "mail_base64"}.isdisjoint(keys):
        prose = [at for at in features if not keys[at].startswith("features.") and _is_prose(columns[at])]
        if prose:
            roles[max(prose, key=lambda at: sum(map(len, columns[at])))] = "text"
    remarks = [
        f"column {quoted(names[at])} " + (f"is read as the {role}" if role else "repeats the label, and is left out")
        for at, role in sorted(roles.items())
        if keys[at] != role
    ]
    return [roles.get(at, name) for at, name in enumerate(names)], remarks


def _holds_labels(column: Column, reader: Reader) -> bool:
    return 10 * sum(map(reader.is_label, column)) >= 9 * len(column) > 0


def _is_prose(column: Column) -> bool:
    """As a category, it would hardly ever be seen twice, and so teach nothing."""
    return 2 * len(set(column)) > len(column) and fmean(len(_WORD.findall(cell)) for cell in column) >= _PROSE_WORDS


def _same(one: Column, other: Column) -> bool:
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))
