"""How one δ is shared among endlessly many intervals and tests."""

from riskrace.bounds.arguments import check_at_least


def share(delta: float, j: int) -> float:
    """The level of the j-th of an endless family, counted from 1. The levels add up to `delta`."""
    check_at_least("j", j, 1)
    return delta / (j * (j + 1.0))


def prune_level(delta: float, slots: int, entry: int) -> float:
    """The level of a test between two hypotheses, the younger of which was the `entry`-th to enter the race.

    An entrant meets at most `slots - 1` older hypotheses, and each pair is tested both ways.
    """
    check_at_least("slots", slots, 2)
    return share(delta, entry) / (2 * (slots - 1))
