"""RankingRisk against River's ROCAUC over a sliding window: python -m benchmarks.ranking"""

import time
from math import isclose

import numpy as np
from river import metrics, utils

from riskrace.estimators import RankingRisk

WINDOW, COUNT, BATCH, ROUNDS = 10_000, 100_000, 1000, 7


def rivers(labels, scores):
    metric = utils.Rolling(metrics.ROCAUC, window_size=WINDOW)
    for label, score in zip(labels.tolist(), scores.tolist(), strict=True):
        metric.update(label, score)
        metric.get()
    return metric.get()


def one_at_a_time(labels, scores):
    metric = utils.Rolling(RankingRisk, window_size=WINDOW)
    for label, score in zip(labels.tolist(), scores.tolist(), strict=True):
        metric.update(label, score)
        metric.get()
    return metric.auc


def in_batches(labels, scores):
    metric = RankingRisk()
    for start in range(0, COUNT, BATCH):
        if start >= WINDOW:
            oldest = slice(start - WINDOW, start - WINDOW + BATCH)
            metric.revert_many(labels[oldest], scores[oldest])
        metric.update_many(labels[start : start + BATCH], scores[start : start + BATCH])
        metric.get()
    return metric.auc


def main():
    rng = np.random.default_rng(0)
    labels = rng.random(COUNT) < 0.3
    scores = rng.normal(size=COUNT) + labels
    runs = {
        "River's ROCAUC, read after every example": rivers,
        "RankingRisk, read after every example": one_at_a_time,
        f"RankingRisk, in batches of {BATCH:,}": in_batches,
    }
    auc, seconds = rivers(labels, scores), {run: [] for run in runs.values()}
    for _ in range(ROUNDS):
        for run in runs.values():
            start = time.process_time()
            result = run(labels, scores)
            seconds[run].append(time.process_time() - start)
            assert isclose(result, auc)
    print(f"Window of {WINDOW:,}; CPU time per example, best of {ROUNDS} rounds")
    for name, run in runs.items():
        best = min(seconds[run])
        print(f"{name:42} {1e6 * best / COUNT:5.2f} µs  {min(seconds[rivers]) / best:5.2f} × River's speed")


if __name__ == "__main__":
    main()
