from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm

from riskrace.bounds import u_bernstein_radius, u_hoeffding_radius, u_sample_size
from riskrace.errors import InputError
from riskrace.ranking import summarise


def test_known_radii():
    assert u_hoeffding_radius(1001) == approx(0.0607361, abs=1e-7)
    assert u_bernstein_radius(1001, 0.1) == approx(0.040469 + 0.019107, abs=1e-6)
    assert u_hoeffding_radius(1) == u_bernstein_radius(3, 0) == inf


@pytest.mark.parametrize(("count", "spam", "separation"), [(60, 0.5, 0), (400, 0.02, 1), (2000, 0.3, 3)])
def test_each_interval_misses_on_at_most_delta_of_test_sets(count, spam, separation):
    rng = np.random.default_rng(0)
    labels = rng.random((500, count)) < spam
    summaries = [summarise(rng.normal(size=count) + separation * row, row) for row in labels]
    truth = 2 * spam * (1 - spam) * norm.cdf(-separation / 2**0.5)
    errors = np.abs([summary.risk - truth for summary in summaries])
    assert np.mean(errors > [u_bernstein_radius(count, summary.variance, 0.2) for summary in summaries]) <= 0.2
    assert np.mean(errors > u_hoeffding_radius(count, 0.2)) <= 0.2
    assert np.mean([summary.variance for summary in summaries]) == approx(truth * (1 - truth), rel=0.1)


@given(width=st.floats(1e-5, 2), variance=st.none() | st.floats(0, 0.25))
def test_the_sample_size_is_the_least_that_gives_the_width(width, variance):
    def width_at(count):
        return 2 * (u_hoeffding_radius(count) if variance is None else u_bernstein_radius(count, variance))

    size = u_sample_size(width, variance)
    assert width_at(size) <= width < width_at(size - 1)


@pytest.mark.parametrize("arguments", [(0,), (-1,), (nan,), (inf,), (1e-30,), (0.1, -1), (0.1, None, 2)])
def test_an_impossible_request_is_refused(arguments):
    with pytest.raises(InputError):
        u_sample_size(*arguments)
