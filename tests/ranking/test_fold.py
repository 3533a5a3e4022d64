from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_auc_score

from riskrace.errors import InputError
from riskrace.ranking import ScoreTree, summarise, summarise_grades
from tests.ranking.oracle import estimates, labelled_scores, unzipped

both_ways = pytest.mark.parametrize("summary_of", [summarise, lambda *sample: ScoreTree.of(*sample).summary])


@both_ways
def test_the_worked_example(summary_of):
    summary = summary_of([1, 2, 2, 3, 3, 3, 4, 5], [0, 0, 1, 0, 1, 0, 1, 1])
    assert (summary.risk, summary.variance, summary.statistic.overlap, summary.auc) == approx(
        (1 / 8, 51 / 560, 13 / 672, 25 / 32)
    )


@both_ways
@given(examples=labelled_scores())
def test_estimates_match_the_sums_over_all_pairs_and_quadruples(summary_of, examples):
    summary = summary_of(*unzipped(examples))
    assert summary.count == len(examples)
    assert (summary.risk, summary.variance, summary.statistic.overlap) == approx(estimates(examples))


@given(examples=labelled_scores(st.sampled_from([-1, 0, 0.5, 2, 3, 7])))
def test_grades_match_the_sums_over_all_pairs_and_quadruples(examples):
    statistic = summarise_grades(*unzipped(examples))
    assert (statistic.risk, statistic.variance, statistic.overlap) == approx(estimates(examples))


def test_two_grades_are_two_classes():
    rng = np.random.default_rng(0)
    labels = rng.random(20_000) < 0.3
    scores = (rng.normal(size=20_000) + labels).round(2)
    assert summarise_grades(scores, labels) == approx(summarise(scores, labels).statistic)


@both_ways
def test_auc_is_scikit_learns_and_its_error_is_delongs(summary_of):
    rng = np.random.default_rng(1)
    labels = rng.random(900) < 0.2
    scores = (rng.normal(size=900) + labels).round(1)
    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1) / 2
    delong = sum(means.var(ddof=1) / len(means) for means in (wins.mean(0), wins.mean(1))) ** 0.5
    summary = summary_of(scores, labels)
    assert (summary.auc, summary.auc_standard_error) == approx((roc_auc_score(labels, scores), delong))


@both_ways
def test_a_constant_scorer_has_an_auc_of_one_half(summary_of):
    summary = summary_of([3] * 10, [1, -1] * 5)
    assert (summary.auc, summary.auc_standard_error) == (0.5, 0)


@pytest.mark.parametrize(("labels", "auc"), [([], None), ([1, 1, 1], None), ([0, 0, 1], 1)])
def test_what_is_undefined_is_none(labels, auc):
    summary = summarise(range(len(labels)), labels)
    assert (summary.auc, summary.auc_standard_error, summary.variance) == (auc, None, None)


@both_ways
def test_ten_million_scores_lose_no_accuracy(summary_of):
    # The classes alternate, positive first, so the pairs of the i-th positive from the top cost i together.
    half, n = 5_000_000, 10_000_000
    summary = summary_of(np.arange(n), np.tile([True, False], half))
    cost, squares = half * (half + 1) // 2, half * (half + 1) * (2 * half + 1) // 6
    risk = Fraction(2 * cost, n * (n - 1))
    disjoint = Fraction(4 * cost**2 - 8 * squares + 4 * cost, n * (n - 1) * (n - 2) * (n - 3))
    error = (2 * Fraction(half + 1, 12 * half) / half) ** 0.5
    assert squares > 2**63
    assert (summary.risk, summary.variance, summary.auc_standard_error) == approx(
        (risk, risk - disjoint, error), rel=1e-12, abs=0
    )


@pytest.mark.parametrize("function", [summarise, summarise_grades, ScoreTree.of])
@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [([np.nan], [1], "NaN"), ([1], [None], "NaN"), ([1, 2], [1], "one label per score"), ([1], ["spam"], "numbers")],
)
def test_an_unusable_sample_is_refused_with_the_cause(function, scores, labels, cause):
    with pytest.raises(InputError, match=cause):
        function(scores, labels)
