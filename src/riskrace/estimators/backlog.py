"""Examples in one flat array of floats, which Python can add to without the cost of calling a kernel.

After a header, each row is its label, its score, its number of features, their keys and their values. Rows
labelled 0 are only to be scored, and come last.
"""

from typing import Any

import numpy as np

from riskrace.arrays import Floats, Ints, Keys, Labels
from riskrace.compiled import inlined, kernel

Backlog = Any
"""An `array.array("d")`."""

# The header: where the first row that is not yet learned begins, and the value of the constant feature.
UNLEARNED, CONSTANT, HEADER = range(3)
# The start of a row.
LABEL, SCORE, SIZE, KEYS = range(4)
# Key 0 is for unknown features.
CONSTANT_KEY, FIRST_KEY = 1, 2


@inlined
def _after(backlog: Backlog, row: int) -> int:
    return row + KEYS + 2 * int(backlog[row + SIZE])


@inlined
def _rows_from(backlog: Backlog, row: int) -> int:
    count = 0
    while row < len(backlog):
        row, count = _after(backlog, row), count + 1
    return count


@kernel
def unlearned(backlog: Backlog) -> tuple[Ints, Keys, Floats, Labels]:
    """The rows not yet learned, without their zeros: starts, keys, values, and the labels of those that have one."""
    row = int(backlog[UNLEARNED])
    size, room = _rows_from(backlog, row), (len(backlog) - row) // 2
    starts, labels = np.zeros(size + 1, np.int64), np.empty(size, np.int8)
    keys, values = np.empty(room, np.int32), np.empty(room)
    stop = labelled = 0
    for example in range(size):
        keys[stop], values[stop] = CONSTANT_KEY, backlog[CONSTANT]
        stop += values[stop] != 0
        features, rising = int(backlog[row + SIZE]), True
        for cell in range(row + KEYS, row + KEYS + features):
            keys[stop], values[stop] = backlog[cell], backlog[cell + features]
            stop += values[stop] != 0
            rising &= cell == row + KEYS or backlog[cell - 1] <= backlog[cell]
        starts[example + 1], labels[example] = stop, backlog[row + LABEL]
        if labels[example]:
            labelled += 1
            if not rising:  # so that the order of features changes no rounding in the weights
                _sort(keys[starts[example] : stop], values[starts[example] : stop])
        row = _after(backlog, row)
    return starts, keys, values, labels[:labelled]


@inlined
def _sort(keys: Keys, values: Floats) -> None:
    """Shellsort, which needs no memory."""
    gap = len(keys)
    while gap > 1:
        gap = gap * 5 // 11 if gap > 12 else 1
        for cell in range(gap, len(keys)):
            key, value = keys[cell], values[cell]
            while cell >= gap and keys[cell - gap] > key:
                keys[cell], values[cell] = keys[cell - gap], values[cell - gap]
                cell -= gap
            keys[cell], values[cell] = key, value


@kernel
def settle(backlog: Backlog, scores: Floats, labelled: int) -> None:
    """Note the scores of the rows that `unlearned` gave, and that their labelled pairs are now learned."""
    row = int(backlog[UNLEARNED])
    for example in range(len(scores)):
        backlog[row + SCORE] = scores[example]
        row = _after(backlog, row)
        if example % 2 and example < labelled:
            backlog[UNLEARNED] = row


@kernel
def outcomes(backlog: Backlog, row: int) -> tuple[Floats, Labels]:
    """The scores and labels of the rows from `row` on."""
    size = _rows_from(backlog, row)
    scores, labels = np.empty(size), np.empty(size, np.int8)
    for example in range(size):
        scores[example], labels[example] = backlog[row + SCORE], backlog[row + LABEL]
        row = _after(backlog, row)
    return scores, labels
