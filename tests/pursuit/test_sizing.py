import numpy as np
import pytest
from scipy import sparse
from scipy.stats import norm

from riskrace.errors import InputError
from riskrace.pursuit import GreedyRidgeClassifier, choose_size

METHODS = ["bernstein", "vc", "rademacher"]


def two_clouds(seed, count, features, distance):
    """Unit Gaussians around ±centre, sorted by label. Only two features matter."""
    random = np.random.default_rng(seed)
    y, centre = np.sort(random.choice([-1, 1], count)), distance * (np.arange(features) < 2)
    return random.normal(size=(count, features)) + np.outer(y, centre), y, centre


def true_error(model, centre):
    weights, intercept = model.coef_[0], model.intercept_[0]
    return norm.cdf((np.array([-intercept, intercept]) - weights @ centre) / np.linalg.norm(weights)).mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "features", "distance"), [(80, 100, 0.0), (3000, 6, 1.2)])
def test_the_bound_covers_the_true_error_of_the_chosen_model(method, count, features, distance):
    held = []
    for seed in range(20):
        X, y, centre = two_clouds(seed, count, features, distance)
        sized = choose_size(GreedyRidgeClassifier(40, 0.01), X, y, method, delta=0.1)
        held.append(true_error(sized.model, centre) <= sized.bound)
        assert sized.vacuous or distance
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("method", METHODS)
def test_with_enough_examples_each_method_finds_the_two_features_that_matter(method):
    X, y, _ = two_clouds(0, 20_000, 12, 1.0)
    sized = choose_size(GreedyRidgeClassifier(12, 0.01), sparse.csr_array(X), y, method)
    assert sorted(sized.model.support_[:2]) == [0, 1]
    assert sized.bounds[1] < sized.bounds[0]
    assert sized.bound == sized.bounds.min() < 0.35
    assert not sized.vacuous


@pytest.mark.parametrize("method", METHODS)
def test_the_bound_covers_the_error_on_fresh_examples_of_many_classes(method):
    random = np.random.default_rng(0)
    y = random.integers(3, size=60_000)
    X = random.normal(size=(len(y), 5)) + 3 * np.eye(3, 5)[y]
    sized = choose_size(GreedyRidgeClassifier(5), X[:30_000], y[:30_000], method)
    assert 1 - sized.model.score(X[30_000:], y[30_000:]) < sized.bound < 1


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="bernstein, vc, rademacher"):
        choose_size(GreedyRidgeClassifier(), np.eye(2), [0, 1], "aic")
