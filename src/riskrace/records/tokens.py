"""Text in any script, cut into hashed tokens: words, and single symbols or unspaced characters."""

import hashlib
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

STEM = 5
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
    stems: Hashes  # the hash of its first STEM characters
    stops: Ints  # where each token ends, and for token 0 where the text starts


class Newest(NamedTuple):
    """The token being read."""

    number: int
    kind: int  # of the last character
    word: np.uint64
    shape: np.uint64
    stem: np.uint64
    length: int


def _ascii_table() -> Hashes:
    """For each ASCII character: its random code in a word, its code in a shape, and its class."""
    codes = np.frombuffer(hashlib.shake_128(b"riskrace").digest(8 * 128), "<u8")
    table = np.zeros((128, 4), np.uint64)
    for point in range(128):
        character = chr(point).lower()
        kind = LETTER if character.isalnum() else SINGLE if "!" <= character <= "~" else SPACE
        table[point, :3] = codes[ord(character)], codes[ord("0" if character.isdigit() else character)], np.uint64(kind)
    return table


_ASCII = _ascii_table()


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
    return mixed(_rotated(first, 32), second)


@inlined
def _rotated(state: np.uint64, bits: int) -> np.uint64:
    return state << np.uint64(bits) | state >> np.uint64(64 - bits)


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
    """Fill `tokens` from valid, folded UTF-8, and count them.

    Where a word ends cannot be predicted, so ASCII takes no branch: every byte rewrites the newest token,
    and a space writes to the spare place after it.
    """
    newest = Newest(0, SPACE, np.uint64(0), np.uint64(0), np.uint64(0), 0)
    at, stop = start, min(stop, start + MAX_TEXT)
    tokens.stops[0] = start
    while True:
        while at < stop and byte_at(data, at) < 0x80:
            byte, at = data[np.uint64(at)], at + 1
            kind = int(np.int64(_ASCII[byte, 2]))
            newest = _extend(tokens, newest, kind, kind & newest.kind & LETTER, _ASCII[byte, 0], _ASCII[byte, 1], at)
        if at >= stop:
            return newest.number
        point, at = _code_point(data, at)
        kind, code = byte_at(classes, min(point, _CLASSIFIED - 1)), paired(mixed(np.uint64(0), point), 0)
        if kind < MARK:
            newest = _extend(tokens, newest, kind, kind & newest.kind & LETTER, code, code, at)
        elif kind == MARK and newest.kind != SPACE:
            newest = _extend(tokens, newest, newest.kind, 1, code, code, at)


@inlined
def _extend(
    tokens: Tokens, newest: Newest, kind: int, joins: int, code: np.uint64, shape_code: np.uint64, stop: int
) -> Newest:
    word = _rotated(newest.word & np.uint64(-joins), 7) + code
    shape = _rotated(newest.shape & np.uint64(-joins), 7) + shape_code
    length = (newest.length & -joins) + 1
    stem = newest.stem if length > STEM else word
    place = np.uint64(newest.number + 1 - joins)
    tokens.words[place], tokens.shapes[place], tokens.stems[place], tokens.stops[place] = word, shape, stem, stop
    return Newest(newest.number + (kind != SPACE) - joins, kind, word, shape, stem, length)


@inlined
def _code_point(data: Bytes, at: int) -> tuple[int, int]:
    """The character of several bytes that starts at `at`, and its stop."""
    point = byte_at(data, at)
    more = 1 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x3F >> more
    for index in range(at + 1, at + 1 + more):
        point = point << 6 | byte_at(data, index) & 0x3F
    return point, at + 1 + more
