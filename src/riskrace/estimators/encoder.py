"""From examples to the rows of a backlog, with as little work in Python as can be."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import compress, repeat
from math import fabs, hypot, inf, isnan
from operator import not_
from struct import Struct
from typing import Any

from river.base.typing import FeatureName

from riskrace.errors import InputError
from riskrace.estimators.backlog import FIRST_KEY

Example = Mapping[FeatureName, Any]

LARGEST_NORM = 1e12

_ZEROS = repeat(0.0)
_STARTS = {label: Struct("2d").pack(label, 0) for label in (-1, 0, 1)}


class Encoder:
    """Gives keys to features, and remembers the last example.

    Most streams repeat one list of names, and most callers learn from the example that they have just had scored.
    """

    def __init__(self) -> None:
        self.known: dict[FeatureName, float] = {}
        self.largest_norm = 0.0  # of the labelled examples
        self._names: list[FeatureName] = []
        self.keys: list[float] = []  # of those names; 0 for one that is unknown
        self._head = bytes(8)  # their number and their keys, packed
        self._scored: list[Any] | None = None  # the values, if the example had no label
        self._packed, self._norm = b"", 0.0

    def row(self, x: Example, label: int) -> bytes:
        """A label other than 0 makes the example's features known."""
        try:
            names, values = [*x], [*x.values()]
        except (AttributeError, TypeError):
            raise InputError(f"An example must be a dict of numbers, not {type(x).__name__}. Encode it.") from None
        if names != self._names:
            self.look_up(names)
        try:
            if not (label and values == self._scored):
                norm = hypot(*values)
                if not norm <= LARGEST_NORM:
                    raise OverflowError
                self._packed, self._norm = _packer(len(values))(*values), norm
        except (TypeError, ValueError, OverflowError):
            raise unusable(x) from None
        self._scored = None if label else values
        if label:
            if not all(self.keys):
                self.enrol()
            if self._norm > self.largest_norm:
                self.largest_norm = self._norm
        return _STARTS[label] + self._head + self._packed

    def look_up(self, names: list[FeatureName]) -> None:
        self._names = names
        self.keys = keys = [*map(self.known.get, names, _ZEROS)]
        self._head = _packer(len(keys) + 1)(len(keys), *keys)

    def enrol(self) -> None:
        """Give keys to the unknown features among those last looked up."""
        known, names, keys = self.known, self._names, self.keys
        new = [*compress(range(len(keys)), map(not_, keys))]
        if len(new) > 1:  # so that the order of features changes no rounding
            new.sort(key=lambda place: repr(names[place]))
        for key, place in enumerate(new, len(known) + FIRST_KEY):
            known[names[place]] = keys[place] = float(key)
        self._head = _packer(len(keys) + 1)(len(keys), *keys)


def unusable(x: Example) -> InputError:
    return InputError(
        f"The feature {max(x, key=lambda name: size_of(x[name]))!r:.40} is not a number, or takes its example's norm "
        f"past {LARGEST_NORM:g}. Encode categories, leave out missing values and scale the rest."
    )


def size_of(value: Any) -> float:
    """|value|, or infinity for what is not a number."""
    try:
        return inf if isnan(value) else fabs(value)
    except (TypeError, ValueError, OverflowError):
        return inf


@lru_cache(1024)
def _packer(count: int) -> Callable[..., bytes]:
    return Struct(f"{count}d").pack
