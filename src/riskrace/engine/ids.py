"""Which ids have been labelled lately, and how."""

import numpy as np

from riskrace.arrays import Array, Bytes, Hashes, Ints, Labels, State, checked
from riskrace.compiled import inlined, kernel

NEW, REVERSED, REPEAT, UNMATCHED = range(4)


class Ids:
    """Two hash tables. When the newer is full the older is dropped, so the last `remembered` ids are always known."""

    def __init__(self, remembered: int) -> None:
        self._remembered = remembered
        self._tables = np.zeros((2, 1 << (2 * remembered - 1).bit_length()), np.uint64)  # id, with spam as bit 0
        self._cursor = np.zeros(2, np.int64)  # the newer table, and its number of entries

    def sort(self, ids: Hashes, labels: Labels, bare: Array) -> Bytes:
        """Each row's kind. A row with no id is NEW, and a `bare` one, with no features, UNMATCHED or a REPEAT."""
        kinds = np.empty(len(ids), np.uint8)
        _sort(self._tables, self._cursor, self._remembered, ids, labels, bare, kinds)
        return kinds

    def state(self) -> State:
        places = np.flatnonzero(self._tables) if self._cursor[1] else np.zeros(0, np.int64)
        return {"places": places.astype(np.int32), "entries": self._tables.take(places), "cursor": self._cursor.copy()}

    def restore(self, state: State) -> None:
        places = checked(state["places"], np.int32, (None,), within=(0, self._tables.size - 1))
        self._tables.put(places, checked(state["entries"], np.uint64, places.shape))
        self._cursor = checked(state["cursor"], np.int64, (2,), within=(0, self._remembered))
        filled = np.bincount(places // self._tables.shape[1], minlength=2)
        if self._cursor[0] > 1 or filled[self._cursor[0]] != self._cursor[1] or filled.max() > self._remembered:
            raise ValueError("the table of ids is miscounted")


@inlined
def _place(tables: Hashes, table: int, entry: np.uint64) -> int:
    """Where `entry` is, whatever its label, or the free place where it would go."""
    mask = tables.shape[1] - 1
    place = np.int64(entry >> np.uint64(2)) & mask
    while tables[table, place] and tables[table, place] ^ entry > np.uint64(1):
        place = (place + 1) & mask
    return int(place)


@kernel
def _sort(
    tables: Hashes, cursor: Ints, remembered: int, ids: Hashes, labels: Labels, bare: Array, kinds: Bytes
) -> None:
    for row in range(len(ids)):
        kinds[row] = UNMATCHED if bare[row] else NEW
        if not ids[row]:
            continue
        entry = (ids[row] | np.uint64(3)) ^ np.uint64(labels[row] < 0)
        newer = cursor[0]
        place = _place(tables, newer, entry)
        known = tables[newer, place] or tables[1 - newer, _place(tables, 1 - newer, entry)]
        if known == entry:
            kinds[row] = REPEAT
        elif not bare[row]:
            kinds[row] = REVERSED if known else NEW
            if not tables[newer, place]:
                if cursor[1] == remembered:
                    newer = cursor[0] = 1 - newer
                    cursor[1] = 0
                    for each in range(tables.shape[1]):
                        tables[newer, each] = 0
                    place = _place(tables, newer, entry)
                cursor[1] += 1
            tables[newer, place] = entry
