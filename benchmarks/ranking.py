"""RankingRisk against River's ROCAUC, which gives no variance, over a sliding window."""

from functools import partial
from math import isclose

import numpy as np
from river import metrics, utils

from benchmarks.measuring import against_river
from riskrace.estimators import RankingRisk

WINDOW, COUNT, BATCH = 10_000, 100_000, 1000


def rows(folder, seed):
    chance = np.random.default_rng(seed)
    labels = chance.random(COUNT) < 0.3
    scores = chance.normal(size=COUNT) + labels
    rivers, ours = (partial(_one_at_a_time, kind, labels, scores) for kind in (metrics.ROCAUC, RankingRisk))
    batched, auc = partial(_in_batches, labels, scores), rivers().get()
    assert isclose(ours().auc, auc) and isclose(batched().auc, auc)
    yield against_river(f"`RankingRisk`, window of {WINDOW:,}, read after every example", COUNT, rivers, ours, 1)
    yield against_river(f"The same in batches of {BATCH:,}, against River one at a time", COUNT, rivers, batched, 5)


def _one_at_a_time(kind, labels, scores):
    metric = utils.Rolling(kind, window_size=WINDOW)
    for label, score in zip(labels.tolist(), scores.tolist(), strict=True):
        metric.update(label, score)
        metric.get()
    return metric


def _in_batches(labels, scores):
    metric = RankingRisk()
    for start in range(0, COUNT, BATCH):
        if start >= WINDOW:
            oldest = slice(start - WINDOW, start - WINDOW + BATCH)
            metric.revert_many(labels[oldest], scores[oldest])
        metric.update_many(labels[start : start + BATCH], scores[start : start + BATCH])
        metric.get()
    return metric
