import copy
import pickle

import numpy as np
import pytest
from pytest import approx
from river import datasets, evaluate, linear_model, metrics, preprocessing, utils

from riskrace.errors import InputError
from riskrace.estimators import RankingRisk
from tests.ranking.oracle import estimates


def stream(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < 0.4
    return labels, (rng.normal(size=count) + labels).round(1)


def test_a_rolling_window_matches_the_sums_over_its_pairs_and_quadruples():
    labels, scores = stream(60)
    metric = utils.Rolling(RankingRisk, window_size=7)
    for seen in range(1, 61):
        metric.update(labels[seen - 1], scores[seen - 1])
        risk, variance, _ = estimates(list(zip(scores[:seen], labels[:seen], strict=True))[-7:])
        assert (metric.get(), metric.variance) == approx((risk or 0, variance))


def test_the_auc_of_a_window_of_ten_thousand_is_rivers_after_every_example():
    ours, rivers = (utils.Rolling(kind, window_size=10_000) for kind in (RankingRisk, metrics.ROCAUC))
    for label, score in zip(*stream(25_000), strict=True):
        ours.update(label, score)
        rivers.update(label, score)
        assert abs((ours.auc or 0) - rivers.get()) < 1e-12


def test_batches_give_what_single_updates_give():
    labels, scores = stream(500)
    names = np.where(labels, "spam", "ham")
    single, batched = RankingRisk("spam"), RankingRisk("spam")
    for name, score in zip(names[200:], scores[200:], strict=True):
        single.update(name, {"spam": score, "ham": 0})
    batched.update_many(names, scores)
    batched.revert_many(names[:200], scores[:200])
    assert (batched.get(), batched.variance, batched.auc) == (single.get(), single.variance, single.auc)
    assert batched.auc > 0.7


@pytest.mark.parametrize("rolling", [False, True])
def test_progressive_validation_gives_rivers_auc(rolling):
    def scored(kind):
        model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
        metric = utils.Rolling(kind, window_size=100) if rolling else kind()
        evaluate.progressive_val_score(datasets.Phishing().take(300), model, metric)
        return metric

    assert scored(RankingRisk).auc == approx(scored(metrics.ROCAUC).get())


def test_it_adds_to_rivers_metrics():
    together = metrics.ROCAUC() + RankingRisk()
    for label, probability in [(True, 0.2), (False, 0.6)]:
        together.update(label, {True: probability, False: 1 - probability})
    assert together.get() == [0, 1]


def test_a_constant_scorer_is_worse_than_one_that_knows_a_little():
    labels, scores = stream(500)
    constant, informed = RankingRisk(), RankingRisk()
    constant.update_many(labels, np.zeros(500))
    informed.update_many(labels, scores)
    assert constant.auc == 0.5
    assert informed.is_better_than(constant)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda metric: pickle.loads(pickle.dumps(metric))])
def test_a_copy_goes_on_alone_and_a_clone_starts_afresh(copied):
    metric = RankingRisk()
    metric.update_many([True, False], [1, 0])
    other = copied(metric)
    other.update(False, 2)
    assert (metric.auc, other.auc, metric.clone().auc) == (1, 0.5, None)


def test_a_weight_is_refused():
    with pytest.raises(InputError, match="cannot weigh"):
        RankingRisk().update(True, 0.5, w=2)
