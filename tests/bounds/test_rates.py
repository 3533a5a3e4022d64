from decimal import Decimal, localcontext
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from riskrace.bounds import kl_interval
from riskrace.errors import InputError
from tests.bounds.paths import DRIFTS, mistakes, read_after_every_example, running_mean, share_of_paths

deltas = st.sampled_from([0.9, 0.05, 1e-4, 1e-12, 1e-300])


def is_rejected(rate, count, loss_sum, delta):
    """The definition, in 50 digits."""
    with localcontext(prec=50, Emax=10**17, Emin=-(10**17)):
        mixture = 0
        for k in range(32):
            for tilt in (sign * 2 / Decimal(2).sqrt() ** k for sign in (-1, 1)):
                expected = (1 - Decimal(rate) + Decimal(rate) * tilt.exp()) ** count
                mixture += (tilt * Decimal(loss_sum)).exp() / expected * 5 / ((k + 8) * (k + 9))
        return mixture * Decimal(delta) >= 1


@pytest.mark.parametrize(
    ("count", "loss_sum", "interval"),
    [
        (0, 0, (0, 1)),
        (1000, 0, (0, 0.00589125)),
        (1000, 10, (0.00291772, 0.02364026)),
        (5574, 87, (0.01061520, 0.02190167)),
        (10**6, 10**4, (0.00964197, 0.01036648)),
    ],
)
def test_known_intervals(count, loss_sum, interval):
    assert kl_interval(count, loss_sum) == approx(interval, abs=5e-9)


@given(digits=st.floats(0, 12), mean=st.floats(0, 1) | st.sampled_from([0, 1e-9, 1e-4, 1]), delta=deltas)
def test_each_end_lies_just_outside_the_set_that_defines_it(digits, mean, delta):
    count = round(10**digits)
    lower, upper = kl_interval(count, count * mean, delta)
    assert 0 <= lower <= mean <= upper <= 1
    for end, limit in ((lower, 0), (upper, 1)):
        assert end == limit or is_rejected(end, count, count * mean, delta)
        inside = end + (mean - end) * 1e-8 + np.sign(mean - end) * 1e-12 * end
        assert not is_rejected(inside, count, count * mean, delta)


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-9])
def test_a_mistake_never_lowers_an_end_and_a_success_never_raises_one(delta):
    rng = np.random.default_rng(0)
    small = [(count, half / 2) for count in range(60) for half in range(2 * count + 1)]
    large = [(count, round(count * rng.beta(0.2, 0.2))) for count in np.geomspace(60, 1e8, 3000).round()]
    for count, loss_sum in small + large:
        after_success, now, after_mistake = (
            kl_interval(count + added, loss_sum + loss, delta) for added, loss in ((1, 0), (0, 0), (1, 1))
        )
        for end in range(2):
            assert after_success[end] - 1e-11 <= now[end] <= after_mistake[end] + 1e-11


@pytest.mark.parametrize("count", [1, 7, 300, 10**9])
def test_both_ends_rise_with_the_loss_sum(count):
    ends = [kl_interval(count, loss_sum) for loss_sum in np.linspace(0, count, 2000)]
    assert (np.diff(ends, axis=0) >= 0).all()


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_interval_misses_on_at_most_delta_of_paths(drift):
    losses, risks = mistakes(drift, paths=300, steps=1000)
    ends = read_after_every_example(lambda *state: kl_interval(*state, 0.1), losses.cumsum(axis=1))
    truth = running_mean(risks)
    assert share_of_paths((truth < ends[..., 0]) | (truth > ends[..., 1])) <= 0.1


@pytest.mark.parametrize("risk", [0.01, 0.5])
def test_the_exact_chance_of_ever_missing_is_below_delta_but_not_far(risk):
    covered, first = np.ones(1), 0  # the chance of each loss sum from `first` on, with no miss so far
    for count in range(1, 20_001):
        covered = np.convolve(covered, [1 - risk, risk])
        while kl_interval(count, first)[1] < risk:
            covered, first = covered[1:], first + 1
        while kl_interval(count, first + len(covered) - 1)[0] > risk:
            covered = covered[:-1]
    assert 0.01 < 1 - covered.sum() <= 0.05


@pytest.mark.parametrize(
    "arguments", [(-1, 0), (5, 6), (5, -0.1), (5, nan), (nan, 0), (inf, 1), (5, 1, 0), (5, 1, 1), (5, 1, nan)]
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        kl_interval(*arguments)
