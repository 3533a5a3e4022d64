import numpy as np
import pytest
from river import (
    base,
    checks,
    datasets,
    dummy,
    evaluate,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    preprocessing,
)

from riskrace.errors import InputError
from riskrace.estimators import BernsteinRaceClassifier


class Frozen(base.Classifier):
    """Predicts what one feature says."""

    def __init__(self, feature):
        self.feature = feature
        self.trained = 0

    def learn_one(self, x, y):
        self.trained += 1

    def predict_one(self, x):
        return x[self.feature]


def examples(errors, count, seed):
    """Feature i is the label, but for an independent error of rate errors[i]."""
    right = np.random.default_rng(seed).random((count, len(errors))) >= errors
    return ((dict(enumerate(row)), True) for row in right.tolist())


def examples_until_one_is_left(kind, errors, seed):
    race = kind([Frozen(i) for i in range(len(errors))], delta=0.05)
    for seen, (x, y) in enumerate(examples(errors, 60_000, seed), 1):
        race.learn_one(x, y)
        if race.n_active_models == 1:
            assert race.best_model.feature == np.argmin(errors)
            return seen
    raise AssertionError("the race did not end")


@pytest.mark.parametrize("multiclass", [False, True])
def test_it_passes_rivers_checks(multiclass):
    if multiclass:
        models = [dummy.PriorClassifier(), dummy.NoChangeClassifier()]
    else:
        models = next(BernsteinRaceClassifier._unit_test_params())["models"]
    checks.check_estimator(BernsteinRaceClassifier(models))


def test_it_needs_under_a_tenth_of_the_examples_of_the_hoeffding_race():
    errors = [0.14, 0.05, 0.09, 0.12]
    hoeffding = examples_until_one_is_left(model_selection.HoeffdingRaceClassifier, errors, 0)
    assert all(examples_until_one_is_left(BernsteinRaceClassifier, errors, seed) < hoeffding / 10 for seed in range(10))


def test_the_truly_best_is_pruned_on_at_most_delta_of_paths():
    delta, paths, pruned = 0.2, 150, 0
    for seed in range(paths):
        race = BernsteinRaceClassifier([Frozen(i) for i in range(4)], delta)
        for x, y in examples([0.3, 0.301, 0.301, 0.301], 400, seed):
            race.learn_one(x, y)
        pruned += race[0] not in race.active_models
    assert 0 < pruned <= delta * paths


def test_a_pruned_model_is_not_trained_again_and_the_best_has_an_interval():
    race = BernsteinRaceClassifier([Frozen(0), Frozen(1)])
    for x, y in examples([0.5, 0.1], 1000, 0):
        race.learn_one(x, y)
    lower, upper = race.best_error_interval
    assert race.active_models == [race[1]]
    assert race[0].trained < 100
    assert race[1].trained == 1000
    assert 0.05 < lower < 0.1 < upper < 0.16
    assert race.predict_one({0: "ham", 1: "spam"}) == "spam"


@pytest.mark.parametrize(("warm_up", "survivor"), [(0, 0), (50, 1)])
def test_a_warm_up_spares_a_slow_starter(warm_up, survivor):
    race = BernsteinRaceClassifier([Frozen(0), Frozen(1)], warm_up=warm_up)
    for step in range(100):
        race.learn_one({0: step < 50, 1: step >= 50}, True)
    assert race.active_models == [race[survivor]]


def test_it_works_in_a_pipeline_under_progressive_validation():
    race = BernsteinRaceClassifier([dummy.PriorClassifier(), naive_bayes.GaussianNB(), linear_model.PAClassifier()])
    model = preprocessing.StandardScaler() | race
    assert evaluate.progressive_val_score(datasets.Phishing().take(400), model, metrics.Accuracy()).get() > 0.8
    assert race[0] not in race.active_models


@pytest.mark.parametrize("settings", [{"delta": 0}, {"delta": 5}, {"warm_up": -1}])
def test_unusable_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        BernsteinRaceClassifier([Frozen(0), Frozen(1)], **settings)
