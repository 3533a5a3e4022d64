"""Bounds on the ranking risk from one i.i.d. test set of a size chosen beforehand (the thesis's 4.2 and 4.4.1).

They hold for a U-statistic of order two with a kernel in [0, 1], and for one reading only.
"""

from bisect import bisect_left
from math import inf, log, sqrt

from riskrace.bounds.arguments import check_at_least, check_probability
from riskrace.errors import InputError

_LARGEST_SAMPLE = 2**62


def u_hoeffding_radius(count: int, delta: float = 0.05) -> float:
    """How far the U-statistic of `count` examples can lie from its mean, with probability 1 − `delta`."""
    check_at_least("count", count, 0)
    check_probability("delta", delta)
    return sqrt(log(2 / delta) / (2 * (count // 2))) if count >= 2 else inf


def u_bernstein_radius(count: int, variance: float, delta: float = 0.05) -> float:
    """Like `u_hoeffding_radius`, and narrower when the sample's `variance` Σ̂² is small.

    >>> round(u_bernstein_radius(10_000, 0.02), 4), round(u_hoeffding_radius(10_000), 4)
    (0.0076, 0.0192)
    """
    check_at_least("count", count, 0)
    check_at_least("variance", variance, 0)
    check_probability("delta", delta)
    pairs, quadruples, level = count // 2, count // 4, log(3 / delta)
    if not quadruples:
        return inf
    return sqrt(2 * variance * level / pairs) + (sqrt(2 / pairs / quadruples) + 1 / (3 * pairs)) * level


def u_sample_size(width: float, variance: float | None = None, delta: float = 0.05) -> int:
    """The fewest examples whose interval is at most `width` from end to end.

    With the `variance` that you expect, as from a pilot sample, it is for `u_bernstein_radius`; without, for
    `u_hoeffding_radius`.

    >>> u_sample_size(0.02), u_sample_size(0.02, variance=0.02)
    (36890, 6540)
    """

    def is_enough(count: int) -> bool:
        radius = u_hoeffding_radius(count, delta) if variance is None else u_bernstein_radius(count, variance, delta)
        return 2 * radius <= width

    if not (width < inf and is_enough(_LARGEST_SAMPLE)):
        raise InputError(f"No test set gives a width of {width}. Ask for a finite width further above 0.")
    return bisect_left(range(_LARGEST_SAMPLE), True, key=is_enough)
