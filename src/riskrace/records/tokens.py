"""Text in any script, cut into hashed tokens: words, and single symbols or unspaced characters."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from riskrace.arrays import Bytes, Hashes, Ints
from riskrace.compiled import inlined
from riskrace.records.packed import byte_at

SPACE, LETTER, SINGLE, MARK, INVISIBLE = 0, 1, 2, 4, 8

LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
SHAPE = np.frombuffer(LOWER.tobytes().translate(bytes.maketrans(b"123456789", b"0" * 9)), np.uint8)

MAX_TEXT = 1 << 20  # bytes of a text that give features

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_CLASSIFIED = 0x20000  # later planes hold ideographs and little else
_UNSPACED = (
    (0x0E00, 0x10A0),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x1950, 0x1AB0),  # the Tai scripts
    (0x2E80, 0xA4D0),  # Chinese, Japanese, Yi
    (0xAC00, 0xD7B0),  # Korean, whose words carry their particles
    (0xF900, 0xFB00),
)
_PIECE = re.compile(r".{1,500}(?=\s|\Z)|.{1,500}", re.DOTALL)


class Tokens(NamedTuple):
    """Room for one text's tokens, which are numbered from 1."""

    words: Hashes
    shapes: Hashes  # the same hash, with every digit read as 0
    stops: Ints  # where each token ends, and for token 0 where the text starts


def folded(text: str) -> str:
    """NFKC in lower case. ASCII text can skip this, as the kernel lowers it."""
    if len(text) <= 500:
        return unicodedata.normalize("NFKC", text).lower()
    # In pieces, since normalising is quadratic in a run of combining marks.
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text, 0, MAX_TEXT)]).lower()


@cache
def character_classes() -> Bytes:
    """The class of each code point. The last entry stands for all later ones."""
    characters = np.arange(_CLASSIFIED, dtype=np.uint32).view("U1")
    letters = np.strings.isalnum(characters)
    classes = np.where(letters, LETTER, SINGLE).astype(np.uint8)
    for start, stop in _UNSPACED:
        classes[start:stop] = SINGLE
    special = {"Mn": MARK, "Mc": MARK, "Me": MARK, "Cf": INVISIBLE, "Cc": SPACE, "Zs": SPACE, "Zl": SPACE, "Zp": SPACE}
    others = np.flatnonzero(~letters)
    classes[others] = [special.get(kind, SINGLE) for kind in map(unicodedata.category, map(chr, others.tolist()))]
    classes[0xFE00:0xFE10] = INVISIBLE  # variation selectors
    return classes


@inlined
def mixed(state: np.uint64, value: int | np.uint64) -> np.uint64:
    """One step of the hash. Its high bits are the well-mixed ones."""
    return (state ^ np.uint64(value)) * _MIXER


@inlined
def paired(first: np.uint64, second: int | np.uint64) -> np.uint64:
    return mixed(first >> np.uint64(32) | first << np.uint64(32), second)


@inlined
def hash_lowered(data: Bytes, start: int, stop: int) -> np.uint64:
    state = np.uint64(0)
    for at in range(start, stop):
        state = mixed(state, LOWER[data[np.uint64(at)]])
    return state


@inlined
def trimmed(data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """A span without the white space at its ends."""
    while start < stop and byte_at(data, stop - 1) <= 0x20:
        stop -= 1
    while start < stop and byte_at(data, start) <= 0x20:
        start += 1
    return start, stop


@inlined
def tokenise(data: Bytes, start: int, stop: int, classes: Bytes, tokens: Tokens) -> int:
    """Fill `tokens` from valid UTF-8, and count them.

    Where a word ends cannot be predicted, so ASCII takes no branch: every byte rewrites the newest token,
    and a space writes to the spare place after it.
    """
    count, previous, at = 0, SPACE, start
    word = shape = np.uint64(0)
    tokens.stops[0], stop = start, min(stop, start + MAX_TEXT)
    while at < stop:
        point = byte_at(data, at)
        at += 1
        if point < 0x80:
            kind = byte_at(classes, point)
            joins = kind & previous & LETTER
            point, shaped = byte_at(LOWER, point), byte_at(SHAPE, point)
        else:
            more = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> more
            for _ in range(more):
                point = point << 6 | byte_at(data, at) & 0x3F
                at += 1
            kind, shaped = byte_at(classes, min(point, _CLASSIFIED - 1)), point
            if kind == INVISIBLE or (kind == MARK and previous == SPACE):
                continue
            joins = kind & previous & LETTER
            if kind == MARK:
                kind, joins = previous, 1
        word = mixed(word & np.uint64(-joins), point)
        shape = mixed(shape & np.uint64(-joins), shaped)
        place = np.uint64(count + 1 - joins)
        tokens.words[place], tokens.shapes[place], tokens.stops[place] = word, shape, at
        count += (kind != SPACE) - joins
        previous = kind
    return count
