from math import log, log1p, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betainc, betaln

from riskrace.bounds import tolerated_false_positives
from riskrace.errors import InputError
from tests.bounds.paths import share_of_paths


@pytest.mark.parametrize(("count", "tolerated"), [(0, None), (448, None), (449, 0), (10**4, 71), (10**5, 896)])
def test_known_thresholds(count, tolerated):
    assert tolerated_false_positives(count, 0.01, 0.05) == tolerated


@given(digits=st.floats(0, 8), budget=st.floats(1e-5, 0.99), delta=st.sampled_from([0.7, 0.05, 1e-9]))
def test_it_is_the_largest_count_that_the_incomplete_beta_function_allows(digits, budget, delta):
    n = round(10**digits)

    def is_safe(k):
        integral = betaln(k + 1, n - k + 1) + log(betainc(k + 1, n - k + 1, budget))
        return integral - (k + 1) * log(budget) - (n - k) * log1p(-budget) >= -log(delta)

    tolerated = tolerated_false_positives(n, budget, delta)
    assert not is_safe(0) if tolerated is None else is_safe(tolerated) and not is_safe(tolerated + 1)


@pytest.mark.parametrize("budget", [0.02, 0.3])
def test_the_threshold_ever_breaks_its_budget_on_at_most_delta_of_paths(budget):
    # With uniform scores it breaks the budget when the (k+1)-th largest is below 1 − budget.
    above = (np.random.default_rng(0).random((1000, 3000)) >= 1 - budget).cumsum(axis=1)
    tolerated = np.array([tolerated_false_positives(count, budget, 0.1) for count in range(1, 3001)], float)
    assert 0.02 < share_of_paths(above <= tolerated) <= 0.1


@pytest.mark.parametrize("arguments", [(-1, 0.01, 0.05), (9, 0, 0.05), (9, 1, 0.05), (9, nan, 0.05), (9, 0.01, 0)])
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        tolerated_false_positives(*arguments)


@pytest.mark.parametrize("budget", [0.001, 0.05, 0.9])
def test_more_ham_never_lowers_what_is_tolerated(budget):
    tolerated = [tolerated_false_positives(count, budget, 0.01) for count in range(20_000)]
    assert (np.diff([-1 if k is None else k for k in tolerated]) >= 0).all()
