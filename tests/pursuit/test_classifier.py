import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.pursuit import newsgroups, thesis_f1
from riskrace.errors import InputError
from riskrace.pursuit import GreedyRidgeClassifier, descent
from tests.support import corpus


def problem(seed=0, classes=4, features=60):
    """Sparse columns of unequal scale, and so alike that each step reorders the rest."""
    random = np.random.default_rng(seed)
    topics = random.normal(size=(150, 6))
    X = (topics @ random.normal(size=(6, features)) + random.normal(size=(150, features))).clip(0)
    return X * random.uniform(0.1, 10, features), topics[:, :classes].argmax(axis=1)


def greedy_by_the_book(X, Y, budget, alpha, feature_groups, output_groups):
    """Algorithm 5 with 3.17 and 3.18: a whole gradient and a new ridge fit at every step."""
    X = X - X.mean(axis=0)
    norms = np.linalg.norm(X, axis=0)
    X, Y = X / norms, Y - Y.mean(axis=0)
    W, used, order = np.zeros((X.shape[1], Y.shape[1])), np.zeros((X.shape[1], Y.shape[1]), bool), []
    blocks = [np.ix_(feature_groups == f, output_groups == o) for f in set(feature_groups) for o in set(output_groups)]
    for _ in range(budget):
        gradient = X.T @ (X @ W - Y) + alpha * W
        block = max(blocks, key=lambda block: np.linalg.norm(gradient[block]))
        used[block] = True
        order += [feature for feature in block[0].ravel() if feature not in order]
        for output in block[1].ravel():
            rows = used[:, output]
            stacked = np.vstack((X[:, rows], np.sqrt(alpha) * np.eye(rows.sum())))
            W[rows, output] = np.linalg.lstsq(stacked, np.append(Y[:, output], np.zeros(rows.sum())))[0]
    return order, (W / norms[:, None]).T


@pytest.mark.parametrize("candidates", [5, descent.CANDIDATES])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("output_groups", [[0, 0, 0, 0], [2, 5, 2, 7]])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("alpha", [0, 0.3])
def test_the_path_is_that_of_the_printed_algorithm(monkeypatch, candidates, layout, output_groups, grouped, alpha):
    monkeypatch.setattr(descent, "CANDIDATES", candidates)
    X, y = problem(features=200)
    groups = np.random.default_rng(1).integers(100, size=200) if grouped else np.arange(200)
    model = GreedyRidgeClassifier(25, alpha, feature_groups=groups, output_groups=output_groups).fit(layout(X), y)
    order, weights = greedy_by_the_book(X, 2 * np.eye(4)[y] - 1, 25, alpha, groups, np.array(output_groups))
    assert model.support_.tolist() == order
    np.testing.assert_allclose(model.coef_, weights, atol=1e-10)


@pytest.mark.parametrize("codes", ["one_against_all", "one_against_one", "random", [[0, 1], [2, 0], [3, 3], [-1, 0]]])
@pytest.mark.parametrize("intercept", [True, False])
def test_it_equals_a_direct_ridge_solve_on_its_support_and_predicts_the_nearest_code(codes, intercept):
    X, y = problem(features=300)
    model = GreedyRidgeClassifier(140, 0.5, codes=codes, fit_intercept=intercept).fit(sparse.csc_matrix(X), y)
    chosen = X[:, model.support_]
    chosen = chosen / np.linalg.norm(chosen - intercept * chosen.mean(axis=0), axis=0)
    outputs = Ridge(0.5, fit_intercept=intercept).fit(chosen, model.codes_[y]).predict(chosen)
    np.testing.assert_allclose(X @ model.coef_.T + model.intercept_, outputs, atol=1e-11)
    assert (model.predict(X) == np.linalg.norm(outputs[:, None] - model.codes_, axis=2).argmin(axis=1)).all()


@pytest.mark.parametrize("size", [1, 7, 30])
def test_a_truncated_model_is_the_one_fitted_with_that_budget(size):
    X, y = problem()
    whole = GreedyRidgeClassifier(30, output_groups=[0, 0, 1, 1]).fit(X, y)
    cut, fitted = whole.truncated(size), GreedyRidgeClassifier(size, output_groups=[0, 0, 1, 1]).fit(X, y)
    assert (cut.support_.tolist(), cut.get_params(), whole.size_) == (fitted.support_.tolist(), fitted.get_params(), 30)
    np.testing.assert_allclose(cut.decision_function(X), fitted.decision_function(X))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1, 1, 2, 2, 2, 0]])
def test_empty_constant_and_repeated_columns_add_nothing_however_large_the_budget(layout, groups):
    X, y = problem(features=6)
    padded = np.column_stack((X, np.zeros(150), np.full(150, 0.1), X[:, 0]))
    model = GreedyRidgeClassifier(1000, 0, feature_groups=groups).fit(layout(padded), y)
    assert np.count_nonzero(model.coef_.any(axis=0)) == 6
    np.testing.assert_allclose(
        model.decision_function(padded), GreedyRidgeClassifier(6, 0).fit(X, y).decision_function(X)
    )


def test_with_no_usable_column_it_predicts_the_commonest_class():
    model = GreedyRidgeClassifier().fit(sparse.csr_array((3, 2)), ["spam", "ham", "spam"])
    assert (model.support_.size, model.predict([[1, 1]]).tolist()) == (0, ["spam"])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_large_offset_in_the_features_changes_nothing(layout):
    X, y = problem()
    plain, moved = (GreedyRidgeClassifier(20).fit(layout(X + offset), y) for offset in (0, 1e9))
    np.testing.assert_allclose(moved.coef_, plain.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_features": 0}, "max_features"),
        ({"alpha": -1}, "alpha"),
        ({"codes": "ovr"}, "one_against_all"),
        ({"codes": np.eye(3)}, "each of the 4 classes"),
        ({"codes": [[1], [2], [3], [1]]}, "told apart"),
        ({"feature_groups": [0, 1]}, "needs 60 labels"),
        ({"output_groups": [0]}, "needs 4 labels"),
    ],
)
def test_bad_settings_are_refused_by_name(options, cause):
    with pytest.raises(InputError, match=cause):
        GreedyRidgeClassifier(**options).fit(*problem())


def test_one_class_is_refused():
    with pytest.raises(InputError, match="one class ham"):
        GreedyRidgeClassifier().fit(np.eye(2), ["ham", "ham"])


def test_it_passes_scikit_learns_estimator_checks():
    results = check_estimator(GreedyRidgeClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_it_reaches_the_thesis_f1_on_newsgroups():
    corpus("newsgroups-train.jsonl.xz")
    train, test = newsgroups()
    model = GreedyRidgeClassifier(2000, alpha=2).fit(*train)
    assert len(model.support_) == 2000
    assert thesis_f1(model, *test) >= 0.813
