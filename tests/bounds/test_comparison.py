import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from riskrace.bounds import kl_interval
from riskrace.bounds.comparison import (
    azuma_hoeffding_radius,
    cesa_bianchi_gentile_radius,
    printed_theorem_radius,
    repaired_theorem_radius,
)
from riskrace.errors import InputError
from tests.bounds.paths import DRIFTS, mistakes, read_after_every_example, running_mean, share_of_paths


def test_known_radii():
    assert azuma_hoeffding_radius(1000) == approx(0.038702, abs=1e-6)
    assert cesa_bianchi_gentile_radius(1000, 97) == approx(0.054306 + 0.273632, abs=2e-6)
    assert printed_theorem_radius(1001, 0.1) == approx(0.022940 + 0.002457, abs=2e-6)
    assert repaired_theorem_radius(1001, 0.1) == approx(0.083510 + 0.011930, abs=2e-5)


def test_the_printed_theorem_misses_more_often_than_it_says():
    # At a million examples V̂ is within 0.001 of the true variance. Give the theorem more than that.
    count, risk, delta = 10**6, 0.1, 1e-3
    radius = printed_theorem_radius(count, risk * (1 - risk) + 0.002, delta)
    assert binom.cdf(count * (risk - radius), count, risk) > 2 * delta


@pytest.mark.parametrize("drift", ["none", "rare"])
def test_the_repair_misses_on_at_most_delta_of_paths(drift):
    losses, risks = mistakes(drift, paths=200, steps=1000)
    changes = (np.diff(losses, prepend=losses[:, :1]) ** 2).cumsum(axis=1)
    radii = read_after_every_example(lambda n, c: repaired_theorem_radius(n, c / max(2 * n - 2, 1), 0.1), changes)
    assert share_of_paths(abs(running_mean(losses - risks)) > radii) <= 0.1


def test_the_repair_is_several_times_wider_than_the_interval_for_rates():
    assert repaired_theorem_radius(10**4, 0.0099) > 3 * (kl_interval(10**4, 100)[1] - 0.01)


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_classical_bounds_hold_at_a_fixed_count(drift):
    losses, risks = mistakes(drift, paths=500, steps=1000)
    excess = (risks - losses).mean(axis=1)
    assert np.mean(excess > azuma_hoeffding_radius(1000, 0.1)) <= 0.1
    assert np.mean(excess > [cesa_bianchi_gentile_radius(1000, total, 0.1) for total in losses.sum(axis=1)]) <= 0.1


@pytest.mark.parametrize("radius", [cesa_bianchi_gentile_radius, printed_theorem_radius, repaired_theorem_radius])
@pytest.mark.parametrize("arguments", [(0, 0), (5, -1), (5, 0.1, 1)])
def test_impossible_arguments_are_refused(radius, arguments):
    with pytest.raises(InputError):
        radius(*arguments)
