from math import log, nan, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from riskrace.bounds import log_evidence, prune_level, share
from riskrace.errors import InputError
from tests.bounds.paths import DRIFTS, mistakes, share_of_paths


def test_known_evidence():
    evidence = log_evidence([1], [[10], [30], [398], [100], [0]], [[0], [10], [41], [100], [0]])
    assert evidence == approx([3.771343, 3.367402, 165.649553, -0.720948, 0], abs=1e-6)


@given(differences=st.lists(st.sampled_from([-1, -0.5, -0.1, 0, 0.1, 0.5, 1]), max_size=80))
def test_evidence_is_the_mean_wealth_of_ten_bettors(differences):
    gaps = [1, 0.5, 0.1]
    wealth = np.mean([prod(1 + 0.8 * 0.6**k * d for d in differences) for k in range(10)])
    worse, better = ([differences.count(sign * gap) for gap in gaps] for sign in (1, -1))
    assert log_evidence(gaps, worse, better) == approx(log(wealth), abs=1e-12)


def test_a_table_of_pairs_is_weighed_cell_by_cell():
    counts = np.random.default_rng(0).integers(50, size=(4, 4, 2))
    evidence = log_evidence([1, 0.2], counts, counts.transpose(1, 0, 2))
    assert evidence.tolist() == [
        [log_evidence([1, 0.2], counts[a, b], counts[b, a]) for b in range(4)] for a in range(4)
    ]


def test_huge_counts_do_not_overflow():
    assert log_evidence([1], [1e12], [0]) == approx(1e12 * log(1.8))


def running_evidence(differences):
    worse, better = ((differences[..., None] == sign * np.array([1, 0.25])).cumsum(axis=1) for sign in (1, -1))
    return log_evidence([1, 0.25], worse, better)


@pytest.mark.parametrize("drift", DRIFTS)
def test_a_model_that_has_been_no_worse_is_pruned_on_at_most_alpha_of_paths(drift):
    losses, risks = mistakes(drift, paths=500, steps=1000)
    rng = np.random.default_rng(1)
    costs = rng.choice([1, 0.25], losses.shape)
    differences = costs * (losses - (rng.random(losses.shape) < risks))
    assert 0 < share_of_paths(running_evidence(differences) >= -log(0.1)) <= 0.1


def test_a_model_that_gives_back_no_more_than_its_lead_is_not_proved_worse():
    rng = np.random.default_rng(0)
    risks = np.repeat([0.2, 0.3], 500)
    differences = (rng.random((500, 1000)) < risks) * 1.0 - (rng.random((500, 1000)) < risks[::-1])
    assert share_of_paths(running_evidence(differences) >= -log(0.1)) <= 0.1


def test_a_worse_model_is_pruned():
    rng = np.random.default_rng(0)
    differences = (rng.random((100, 2000)) < 0.1) * 1.0 - (rng.random((100, 2000)) < 0.05)
    assert share_of_paths(running_evidence(differences) >= -log(0.05)) == 1


def test_levels_add_up_to_delta():
    assert sum(share(0.05, j) for j in range(1, 10_000)) == approx(0.05 * (1 - 1e-4))
    tests_per_entrant = 2 * 15
    assert sum(tests_per_entrant * prune_level(0.05, 16, j) for j in range(1, 10_000)) == approx(0.05 * (1 - 1e-4))


@pytest.mark.parametrize(
    "arguments",
    [([1.5], [1], [1]), ([nan], [1], [1]), ([1], [-1], [1]), ([1], [1], [nan]), ([1], [1, 2], [1, 2]), (1, 1, 1)],
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        log_evidence(*arguments)
