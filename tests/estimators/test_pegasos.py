import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from river import checks, datasets, evaluate, feature_extraction, metrics, preprocessing

from riskrace.bounds import bernstein_radius, kl_interval
from riskrace.errors import InputError
from riskrace.estimators import Pegasos, PegasosK, PegasosV, PegasosVK
from riskrace.learners.recipes import Kernel
from tests.learners.kernel_oracle import naive_scores

KINDS = [Pegasos, PegasosV, PegasosK, PegasosVK]


def noisy_halves(count, seed=0, features=6):
    """Sparse vectors in the unit ball, whose labels follow a plane 90% of the time."""
    rng = np.random.default_rng(seed)
    vectors = rng.uniform(-1, 1, (count, features)) * (rng.random((count, features)) < 0.6) / features**0.5
    return np.float64(np.float32(vectors)), (vectors.sum(axis=1) > 0.05) ^ (rng.random(count) < 0.1)


def dicts(vectors):
    return [{f"x{column}": value for column, value in enumerate(row) if value} for row in vectors.tolist()]


def frame(vectors):
    return pd.DataFrame(vectors).add_prefix("x")


def scores_before_learning(model, vectors, labels):
    return np.array(
        [(model.score_one(x), model.learn_one(x, y))[0] for x, y in zip(dicts(vectors), labels, strict=True)]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_it_passes_rivers_checks(kind):
    checks.check_estimator(kind())


@pytest.mark.parametrize("kind", KINDS)
def test_in_a_pipeline_its_error_is_the_one_that_river_measures(kind):
    model = kind()
    accuracy = evaluate.progressive_val_score(datasets.Bananas().take(999), model, metrics.Accuracy()).get()
    assert model.error[:4] == approx((999, 1 - accuracy, *kl_interval(999, round(999 * (1 - accuracy)))))
    pipeline = preprocessing.StandardScaler() | kind()
    assert evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.Accuracy()).get() > 0.87


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (Pegasos(0.02, first_step=None, intercept=0), {"kernel": "linear"}),
        (PegasosV(0.02, first_step=None), {"kernel": "polynomial", "degree": 1, "variance_weight": 1 / 11}),
        (
            PegasosV(0.02, 0.3, 2.0, 0.5, 0),
            {"kernel": "linear", "variance_weight": 0.3, "first_step": 2, "least_step": 0.5},
        ),
        (PegasosK(width=0.4, regularization=0.02), {"width": 0.4, "first_step": 1.0}),
        (
            PegasosVK("polynomial", regularization=0.02, first_step=None),
            {"kernel": "polynomial", "variance_weight": 1 / 11},
        ),
    ],
)
def test_its_scores_are_those_of_the_naive_algorithm(model, settings):
    vectors, labels = noisy_halves(301)
    expected = naive_scores(Kernel(name="naive", regularization=0.02, **settings), vectors, 2 * labels - 1)
    assert scores_before_learning(model, vectors, labels) == approx(expected, abs=1e-4)


def test_the_automatic_step_suits_features_of_any_scale():
    vectors, labels = noisy_halves(1000)
    for scale in (1, 1000):
        model = Pegasos(intercept=0)
        model.learn_many(frame(vectors * scale), labels)
        assert model.error.estimate < 0.25 and model.hinge.estimate < 0.6


@pytest.mark.parametrize("model", [PegasosV(), PegasosVK(max_support=32)], ids=str)
def test_batches_reads_and_pickles_change_nothing(model):
    (vectors, labels), many = noisy_halves(2001), model.clone()
    for row, label in zip(frame(vectors).to_dict("records"), labels, strict=True):
        model.learn_one(row, label)
    for start, stop in pairwise([0, 0, 1, 4, 9, 500, 501, 2001]):
        many.learn_many(frame(vectors[start:stop]).iloc[:, ::-1], pd.Series(labels[start:stop] * 1))
        many.predict_many(frame(vectors[:3]))
        assert many.error.count == stop
        many = pickle.loads(pickle.dumps(many))
    assert (many.error, many.hinge, many.ranking) == (model.error, model.hinge, model.ranking)
    expected = [model.predict_proba_one(x)[True] for x in dicts(vectors[:50])]
    assert many.predict_proba_many(frame(vectors[:50]))[True].tolist() == approx(expected)


@pytest.mark.parametrize("kind", [PegasosV, PegasosVK])
def test_a_frame_longer_than_the_backlog_gives_what_its_rows_give(kind):
    (vectors, labels), one, many = noisy_halves(301, features=300), kind(), kind()
    for row, label in zip(frame(vectors).to_dict("records"), labels, strict=True):
        one.learn_one(row, label)
    many.learn_many(frame(vectors), labels)
    assert many.hinge == one.hinge
    assert many.predict_many(frame(vectors)).tolist() == [one.predict_one(x) for x in dicts(vectors)]


@pytest.mark.parametrize("kind", [PegasosV, PegasosVK])
@pytest.mark.parametrize("words", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
def test_a_sparse_frame_gives_what_a_dense_one_gives_and_is_never_made_dense(kind, words, monkeypatch):
    rng, sparse, dense = np.random.default_rng(0), kind(), kind()
    texts = pd.Series([" ".join(f"w{word}" for word in rng.integers(300, size=size % 9)) for size in range(201)])
    counts, labels = words().transform_many(texts), texts.str.contains("w1")
    dense.learn_many(counts.sparse.to_dense(), labels)
    expected = dense.predict_proba_many(counts.sparse.to_dense())[True].tolist()
    monkeypatch.delattr(pd.DataFrame, "to_numpy")
    sparse.learn_many(counts, labels)
    assert sparse.hinge == dense.hinge
    assert sparse.predict_proba_many(counts)[True].tolist() == approx(expected)
    with pytest.raises(InputError, match="feature 'w7'"):
        sparse.learn_many(counts.assign(w7=counts["w7"] * 1e14), labels)


def test_the_order_of_thousands_of_features_changes_nothing():
    rng, forwards, backwards = np.random.default_rng(0), PegasosV(), PegasosV()
    for _ in range(40):
        x = {(int(name), "odd") if name % 2 else int(name): rng.normal() for name in rng.integers(9000, size=300)}
        forwards.learn_one(x, sum(x.values()) > 0)
        backwards.learn_one(dict(reversed(x.items())), sum(x.values()) > 0)
    assert (forwards.averaged, forwards.hinge) == (backwards.averaged, backwards.hinge)


def test_an_example_that_changes_after_it_was_scored_is_learned_as_it_then_is():
    asked, unasked, x = PegasosV(), PegasosV(), {"a": 1.0}
    for change in ({"a": 2.0}, {"b": 2.0}, {}, {"b": -1.0}):
        asked.predict_one(x)
        x |= change
        asked.learn_one(x, True)
        unasked.learn_one(x, True)
    assert asked.current == unasked.current


@pytest.mark.parametrize("kind", [PegasosV, PegasosVK])
def test_a_clone_with_its_attributes_goes_on_alone(kind):
    model, (vectors, labels) = kind(), noisy_halves(41)
    before = scores_before_learning(model, vectors, labels)
    after = scores_before_learning(model.clone(include_attributes=True), vectors, labels)
    assert after.tolist() == scores_before_learning(model, vectors, labels).tolist() != before.tolist()


def test_the_intervals_count_each_class_and_the_clipped_hinge():
    model, (vectors, labels) = PegasosV(delta=0.1), noisy_halves(501)
    scores = scores_before_learning(model, vectors, labels)
    hinges = np.clip(1 - np.where(labels, scores, -scores), 0, 2)
    assert model.false_positive[2:4] == kl_interval((~labels).sum(), (scores[~labels] > 0).sum(), 0.1)
    assert model.false_negative[2:4] == kl_interval(labels.sum(), (scores[labels] <= 0).sum(), 0.1)
    assert (model.hinge.estimate, model.hinge.variance) == approx((hinges.mean(), np.mean(np.diff(hinges) ** 2) / 2))


@pytest.mark.parametrize(
    "settings",
    [{}, {"regularization": 1e-6, "first_step": None}, {"regularization": 0.4, "first_step": 2.0, "least_step": 1.0}],
    ids=str,
)
def test_the_averaged_hypothesis_is_the_mean_of_the_weights_that_scored(settings):
    model, (vectors, labels), history = PegasosV(**settings), noisy_halves(401, features=20), []
    for x, y in zip(dicts(vectors * (vectors > 0.1)), labels, strict=True):
        history.append(model.current.weights | {"intercept": model.current.intercept})
        assert model.current.score_one(x) == approx(model.score_one(x), rel=1e-5, abs=1e-9)
        model.learn_one(x, y)
    means = pd.DataFrame(history).fillna(0).mean().to_dict()
    assert model.averaged.weights | {"intercept": model.averaged.intercept} == approx(means, rel=1e-4, abs=1e-7)


def test_the_averaged_bound_is_on_the_unclipped_hinge():
    model, (vectors, labels) = Pegasos(0.02, first_step=None, intercept=0), noisy_halves(500)
    losses = np.maximum(1 - scores_before_learning(model, vectors, labels) * (2 * labels - 1), 0) / 11
    assert losses.max() > 2 / 11
    radius = bernstein_radius(500, np.sum(np.diff(losses, prepend=0.5) ** 2))
    assert model.averaged_bound() == approx(11 * (losses.mean() + radius), rel=2e-3)


def test_the_averaged_bound_covers_the_true_risk_at_all_times_and_is_not_far_above_it():
    vectors, labels = noisy_halves(300, features=2)  # the whole population, so that the true risk is a mean
    missed, gaps = 0, []
    for seed in range(100):
        rng, model, slack = np.random.default_rng(seed), PegasosV(0.1, intercept=0.2, delta=0.2), []
        for size in (10, 30, 100, 300, 1000, 10_000):
            drawn = rng.integers(300, size=size)
            model.learn_many(pd.DataFrame(vectors[drawn]), labels[drawn])
            weights, intercept = model.averaged
            risk = np.maximum(1 - (2 * labels - 1) * (vectors @ [weights[0], weights[1]] + intercept), 0).mean()
            slack.append(model.averaged_bound() - risk)
        missed += min(slack) < 0
        gaps.append(slack[-1])
    assert missed <= 20 and np.mean(gaps) < 0.03


@pytest.mark.parametrize("regularization", [1e-7, 1e-4])
def test_the_weights_keep_within_the_radius_that_the_bound_assumes_when_long_steps_cancel(regularization):
    for seed in range(10):
        rng, model = np.random.default_rng(seed), PegasosV(regularization, first_step=None, intercept=0)
        for vector in 1000 * rng.normal(size=(100, 3)):
            model.learn_one(dict(enumerate(vector)), True)
            model.learn_one(dict(enumerate(vector * (1 - 10 ** rng.uniform(-7, -1)))), False)
            assert np.linalg.norm([*model.current.weights.values()]) <= 1.001 * (2 / regularization) ** 0.5


def test_river_counts_only_the_models_own_memory():
    model = PegasosV()
    model.predict_one({"a": 1})
    assert model._raw_memory_usage < 50_000


def test_no_averaged_bound_is_given_once_an_example_passes_max_norm():
    model = Pegasos(max_norm=5)
    model.learn_one({"a": 3, "b": 4}, True)
    model.predict_one({"a": 99})
    assert model.averaged_bound() > 1
    model.learn_many(pd.DataFrame({"a": [1, 6]}), [True, False])
    with pytest.raises(InputError, match="norm 6, but max_norm is 5"):
        model.averaged_bound()


@pytest.mark.parametrize("kind", [PegasosV, PegasosVK])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e13, "red", None, 10**400], ids=lambda value: str(value)[:5])
def test_an_unusable_value_is_named_and_nothing_is_lost(kind, value):
    model, bad = kind(), pd.DataFrame({"a": [1.0, 2.0], "b": pd.Series([1.0, value], dtype=object)})
    model.learn_one({"a": 1}, True)
    for attempt in (
        lambda: model.learn_one({"a": 1, "b": value}, True),
        lambda: model.predict_one({"a": 1, "b": value}),
        lambda: model.learn_many(bad, [True, False]),
        lambda: model.predict_many(bad),
    ):
        with pytest.raises(InputError, match="feature 'b'"):
            attempt()
    model.learn_one({"a": -1}, False)
    assert (model.error.count, model.predict_one({"a": 1}), model.predict_one({"a": -1})) == (2, True, False)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Pegasos().learn_one({"a": 1}, "spam"), "'spam' is none of"),
        (lambda: Pegasos().learn_many(pd.DataFrame({"a": [1, 2]}), [0, 2]), "2 is none of"),
        (lambda: Pegasos().learn_many(pd.DataFrame({"a": [1, 2]}), [True]), "2 rows"),
        (lambda: Pegasos().learn_many(pd.DataFrame([[1, 2]], columns=["a", "a"]), [True]), "named 'a'"),
        (lambda: Pegasos().learn_many(np.ones((1, 2)), [True]), "must be a data frame"),
        (lambda: Pegasos().predict_one("Win a prize"), "dict of numbers, not str"),
        (lambda: Pegasos(regularization=0), "regularization"),
        (lambda: Pegasos(delta=1), "delta"),
        (lambda: PegasosK(kernel="rbf"), "rbf"),
        (lambda: PegasosVK(max_support=np.int64(5000)), "max_support"),
    ],
)
def test_bad_labels_and_parameters_are_refused(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()
