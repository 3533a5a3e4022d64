"""The bounds of the thesis's chapter 5, to compare with. The daemon uses none of them.

Each gives how far the average conditional risk of `count` losses in [0, 1] can exceed their mean. `variance` is
V̂ of equation 5.22, which scores each hypothesis on its next two examples. Only for a frozen model is that the
same as the variance of consecutive losses; for those of a learner, use `bernstein_radius`.
"""

from math import ceil, log, sqrt

from riskrace.bounds.arguments import check_at_least, check_loss_sum, check_probability


def azuma_hoeffding_radius(count: int, delta: float = 0.05) -> float:
    """One side, at one count chosen beforehand. Each loss has range 1, so this is half of what 5.9 gives."""
    _check(count, delta)
    return sqrt(log(1 / delta) / (2 * count))


def cesa_bianchi_gentile_radius(count: int, loss_sum: float, delta: float = 0.05) -> float:
    """Equation 5.26: one side, at one count chosen beforehand."""
    _check(count, delta)
    check_loss_sum(count, loss_sum)
    level = log((loss_sum + 3) / delta)
    return (2 * sqrt(loss_sum * level) + 36 * level) / count


def printed_theorem_radius(count: int, variance: float, delta: float = 0.05) -> float:
    """Theorem 5.3 as printed. **It does not hold**: Freedman's factor 2 is missing under the root."""
    _check(count, delta)
    level = log(2 / delta)
    return (sqrt(_variance_sum_bound(count, variance, level) * level) + 2 * level / 3) / count


def repaired_theorem_radius(count: int, variance: float, delta: float = 0.05) -> float:
    """Theorem 5.3 made true for i.i.d. examples: on both sides, and at every count at once."""
    _check(count, delta)
    level = log(3.0 * count * (count + 1) / delta)
    return (sqrt(2 * ceil(_variance_sum_bound(count, variance, level)) * level) + 2 * level / 3) / count


def _variance_sum_bound(count: int, variance: float, level: float) -> float:
    """β of equation 5.25."""
    check_at_least("variance", variance, 0)
    return (count - 1) * variance + sqrt((count - 1) * level / 2)


def _check(count: int, delta: float) -> None:
    check_at_least("count", count, 1)
    check_probability("delta", delta)
