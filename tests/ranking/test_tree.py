import pickle
from math import log2, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from riskrace.errors import InputError
from riskrace.ranking import ScoreTree, summarise
from tests.ranking.oracle import estimates, labelled_scores, unzipped


def avl_height_limit(nodes):
    return 1.4405 * log2(nodes + 2) - 0.3277


@given(start=labelled_scores(max_size=4), added=labelled_scores(max_size=6), random=st.randoms(use_true_random=True))
def test_the_tree_matches_the_sums_over_all_pairs_and_quadruples_as_it_changes(start, added, random):
    tree, held = ScoreTree.of(*unzipped(start)), list(start)
    for example in added:
        tree.insert(*example)
        held.append(example)
        if random.random() < 0.5:
            tree.remove(*held.pop(random.randrange(len(held))))
        assert (tree.summary.risk, tree.summary.variance) == approx(estimates(held)[:2])


@pytest.mark.parametrize("digits", [1, 9])
def test_the_tree_equals_the_fold_and_stays_balanced_while_it_fills_and_empties(digits):
    rng = np.random.default_rng(digits)
    tree, held = ScoreTree(), []
    for step in range(4000):
        if held and rng.random() < (0.3, 0.8)[step // 1000 % 2]:
            tree.remove(*held.pop(rng.integers(len(held))))
        else:
            held.append((round(rng.normal(), digits), rng.random() < 0.4))
            tree.insert(*held[-1])
        assert tree.summary == summarise(*unzipped(held))
        assert tree.height <= avl_height_limit(len({score for score, _ in held}))


@pytest.mark.parametrize("digits", [1, 9])
def test_the_tree_equals_the_fold_after_batches_of_any_size(digits):
    rng = np.random.default_rng(digits)
    tree, scores, labels = ScoreTree(), np.zeros(0), np.zeros(0, bool)
    for size in rng.geometric(0.02, 300):
        scores, labels = np.r_[scores, rng.normal(size=size).round(digits)], np.r_[labels, rng.random(size) < 0.4]
        tree.insert_many(scores[-size:], labels[-size:])
        leaving = rng.random(len(scores)) < rng.random() ** 4
        tree.remove_many(scores[leaving], labels[leaving])
        scores, labels = scores[~leaving], labels[~leaving]
        assert tree.summary == summarise(scores, labels)
        assert tree.height <= avl_height_limit(len(set(scores)))


@pytest.mark.parametrize("order", ["rising", "falling", "closing in"])
def test_the_tree_stays_balanced_on_sorted_input(order):
    steps = np.arange(50_000.0)
    scores = {"rising": steps, "falling": -steps, "closing in": (-1) ** steps / (1 + steps)}[order]
    labels = steps % 3 == 0
    tree = ScoreTree()
    for example in zip(scores.tolist(), labels.tolist(), strict=True):
        tree.insert(*example)
    assert tree.height <= avl_height_limit(50_000)
    tree.remove_many(scores[:-100], labels[:-100])
    assert tree.height <= avl_height_limit(100)
    assert tree.summary == summarise(scores[-100:], labels[-100:])


def test_a_sliding_window_takes_no_more_memory_as_it_slides():
    tree, sizes = ScoreTree.of(range(100), [True] * 100), []
    for newest in range(100, 5000):
        tree.insert(newest, True)
        tree.remove(newest - 100, True)
        if newest in (500, 4999):
            sizes.append(len(pickle.dumps(tree)))
    assert sizes[1] == approx(sizes[0], abs=8)


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("insert", (nan, True), "NaN"),
        ("insert", (None, True), "None is not a number"),
        ("insert_many", ([5, nan], [True, True]), "NaN"),
        ("remove", (1, True), "No positive example has the score 1"),
        ("remove", (7, False), "No negative example has the score 7"),
        ("remove", (nan, False), "No negative example"),
        ("remove_many", ([1, 2, 2], [False, True, True]), "No positive example has the score 2"),
    ],
)
def test_a_refused_change_changes_nothing(method, arguments, cause):
    tree = ScoreTree.of([1, 2, 3], [False, True, False])
    with pytest.raises(InputError, match=cause):
        getattr(tree, method)(*arguments)
    tree.insert(4, True)
    assert tree.summary == summarise([1, 2, 3, 4], [False, True, False, True])
