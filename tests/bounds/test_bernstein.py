from math import inf, log, nan

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad

from riskrace.bounds import bernstein_radius
from riskrace.errors import InputError
from tests.bounds.paths import DRIFTS, mistakes, read_after_every_example, running_mean, share_of_paths


def log_mixture(s, variation):
    """The mixture over bets λ of exp(λs − ψ(λ)V), by quadrature. Its density is proportional to exp(−3ψ(λ))/(1 − λ)."""

    def integral(s, v):
        def integrand(bet):
            psi = sum(bet**k / k for k in range(2, 12)) if bet < 0.01 else -log(1 - bet) - bet
            return np.exp(bet * s - psi * v) / (1 - bet)

        return quad(integrand, 0, min(1, 30 / v**0.5), epsabs=0, epsrel=1e-12)[0]

    return log(integral(s, variation + 3) / integral(0, 3))


@pytest.mark.parametrize(("variation", "s"), [(1, 7.525867), (20, 16.788750), (2000, 164.656256)])
def test_known_radii(variation, s):
    assert 10 * bernstein_radius(10, variation, 0.05) == approx(s, abs=1e-6)


@pytest.mark.parametrize("delta", [0.999, 0.05, 1e-6, 1e-30])
def test_the_radius_is_just_past_where_the_mixture_reaches_two_over_delta(delta):
    for variation in [0, 0.25, 1, 7, 196.9, 197.1, 1e4, 1e7, 1e9, 1e11]:
        s = bernstein_radius(1, variation, delta)
        assert log_mixture(s * (1 - 1e-8), variation) < log(2 / delta) <= log_mixture(s, variation)


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-9])
def test_the_radius_grows_with_the_variation(delta):
    variations = np.concatenate([np.arange(0, 400, 0.125), np.geomspace(400, 1e11, 5000)])
    assert (np.diff([bernstein_radius(1, variation, delta) for variation in variations]) > 0).all()


def share_missed(losses, risks, delta):
    variation = (np.diff(losses, prepend=0.5) ** 2).cumsum(axis=1)
    radii = read_after_every_example(lambda *state: bernstein_radius(*state, delta), variation)
    return share_of_paths(abs(running_mean(losses - risks)) > radii)


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_interval_misses_on_at_most_delta_of_paths(drift):
    assert share_missed(*mistakes(drift, paths=300, steps=1000), 0.1) <= 0.1


@pytest.mark.parametrize("memory", [0, 0.98])
def test_it_holds_for_losses_that_spread_between_0_and_1_and_follow_the_last(memory):
    rng = np.random.default_rng(0)
    losses, risks = np.empty((200, 600)), np.full((200, 601), 0.3)
    for step in range(600):
        losses[:, step] = rng.beta(5 * risks[:, step], 5 * (1 - risks[:, step]))
        risks[:, step + 1] = memory * losses[:, step] + (1 - memory) * 0.3
    assert share_missed(losses, risks[:, :-1], 0.1) <= 0.1


def test_nothing_counted_bounds_nothing():
    assert bernstein_radius(0, 0, 0.05) == inf


@pytest.mark.parametrize("arguments", [(-1, 0, 0.05), (5, -1, 0.05), (5, nan, 0.05), (5, inf, 0.05), (5, 1, 0)])
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        bernstein_radius(*arguments)
