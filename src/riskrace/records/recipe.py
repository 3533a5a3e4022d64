"""Which features a record has, and how each reads in words. A change here changes what saved models mean."""

import re
from typing import NamedTuple

import numpy as np

from riskrace.arrays import Bytes, Keys
from riskrace.compiled import inlined
from riskrace.records.tokens import STEM, Tokens, mixed, paired

WORD, BIGRAM, DIGITS, PREFIX, LENGTH, CATEGORY, MAGNITUDE, NUMBER = range(8)

BIGRAMS = 64  # later ones cost more time than they save mistakes
KEYS_PER_BYTE = 3  # the most indicators that a byte of packed input can give: word, shape and bigram


class Sink(NamedTuple):
    """Where features go. Each `add_` function takes the count of keys so far and returns the new count."""

    keys: Keys
    shift: np.uint64  # 64 less the bits of a bucket
    trace: Keys  # empty, or for each key: kind, two figures for `term`, and the span of its name


@inlined
def add(sink: Sink, count: int, kind: int, hashed: np.uint64, first: int, second: int) -> int:
    at = np.uint64(count)
    sink.keys[at] = paired(hashed, kind) >> sink.shift
    if len(sink.trace):
        sink.trace[at, 0], sink.trace[at, 1], sink.trace[at, 2] = kind, first, second
    return count + 1


@inlined
def add_words(sink: Sink, count: int, name: np.uint64, tokens: Tokens, size: int) -> int:
    """Each token, and the shape of each that has digits. The running text has name 0."""
    words, shapes, _, stops = tokens
    for i in range(size):
        before, this = np.uint64(i), np.uint64(i + 1)
        count = add(sink, count, WORD, name ^ words[this], stops[before], stops[this])
        count = add(sink, count, DIGITS, name ^ shapes[this], stops[before], stops[this]) - (
            shapes[this] == words[this]
        )
    return count


@inlined
def add_text(sink: Sink, count: int, data: Bytes, start: int, stop: int, tokens: Tokens, size: int) -> int:
    """Words, the start of each long one, the opening bigrams, and the length within a factor of 2.

    Bigrams stand in for words in a script without spaces, so there they go on to the end.
    """
    words, _, stems, stops = tokens
    count = add_words(sink, count, np.uint64(0), tokens, size)
    for i in range(size):
        before, this = np.uint64(i), np.uint64(i + 1)
        count = add(sink, count, PREFIX, stems[this], stops[before], stops[this]) - (stems[this] == words[this])
    for i in range(size - 1):
        before, this, after = np.uint64(i), np.uint64(i + 1), np.uint64(i + 2)
        if i < BIGRAMS or (data[np.uint64(stops[after] - 1)] >= 0x80 and stops[after] - stops[this] == 3):
            count = add(sink, count, BIGRAM, paired(words[this], words[after]), stops[before], stops[after])
    octave = _octave(stop - start)
    return add(sink, count, LENGTH, mixed(np.uint64(0), octave), octave, 0)


@inlined
def add_magnitude(sink: Sink, count: int, name: np.uint64, value: float) -> int:
    """A number's sign and size within a factor of 2, since centring would erase one that is always 1 or missing."""
    if value == 0:
        return count
    octave, negative = _octave(value), int(value < 0)
    return add(sink, count, MAGNITUDE, paired(name, 2 * octave + negative), octave, negative)


@inlined
def _octave(value: float) -> int:
    """⌊log₂|value|⌋"""
    return (np.float64(value).view(np.int64) >> 52 & 0x7FF) - 1023  # type: ignore[return-value]


def term(kind: int, name: str, data: bytes, first: int, second: int) -> str:
    """A traced feature in words."""
    if kind == NUMBER:
        return name
    if kind == LENGTH:
        return f"length:{2**first}-{2 ** (first + 1) - 1}"
    if kind == MAGNITUDE:
        low, high = 2.0**first, 2.0 ** (first + 1)
        return f"{-high:g}<{name}<={-low:g}" if second else f"{low:g}<={name}<{high:g}"
    text = " ".join(data[first:second].decode(errors="replace").lower().translate(_CONTROLS).split())
    if kind == PREFIX:
        return f"{text[:STEM]}*"
    if kind == CATEGORY:
        return f"{name}={text}"
    if kind == DIGITS:
        text = f"shape:{_DIGIT.sub('0', text)}"
    return f"{name}:{text}" if name else text


_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], " ")
_DIGIT = re.compile("[1-9]")
