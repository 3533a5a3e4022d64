"""Figure 4.3: the time to bring the ranking risk and its variance up to date after one more example."""

import time
from math import isclose

import numba
import numpy as np

from riskrace.ranking import ScoreTree, summarise

SIZES = [16, 32, 64, 128, 256, 1000, 10_000, 100_000, 1_000_000]
LARGEST_NAIVE = 256


@numba.njit
def naive_variance(scores, labels):
    n, total = len(scores), 0.0
    signs = 2.0 * labels - 1
    costs = (signs[:, None] != signs) * (1 - np.sign(scores[:, None] - scores) * signs[:, None]) / 2
    for a in range(n):
        for b in range(n):
            for c in range(n):
                if a != b and c != a and c != b:
                    for d in range(n):
                        if d != a and d != b and d != c:
                            total += (costs[a, b] - costs[c, d]) ** 2 / 2
    return total / (n * (n - 1) * (n - 2) * (n - 3))


def microseconds(step):
    """The CPU time of a call, over a fifth of a second."""
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 0.2:
        for _ in range(calls + 1):
            step()
        calls += calls + 1
    return 1e6 * spent / calls


def times_at(size):
    rng = np.random.default_rng(0)
    labels = rng.random(size) < 0.5
    scores = rng.normal(size=size) + labels
    tree, fresh = ScoreTree.of(scores, labels), iter(rng.normal(size=10**6).tolist())

    def on_the_tree():
        score = next(fresh)
        tree.insert(score, True)
        tree.remove(score, True)
        return tree.summary.variance

    steps = {"AVL tree, O(log n)": on_the_tree, "sort and fold, O(n log n)": lambda: summarise(scores, labels).variance}
    if size <= LARGEST_NAIVE:
        steps["all quadruples, O(n⁴)"] = lambda: naive_variance(scores, labels)
    assert all(isclose(step(), tree.summary.variance, rel_tol=1e-6) for step in steps.values())
    return {name: microseconds(step) for name, step in steps.items()}


def draw(figure):
    times = [times_at(size) for size in SIZES]
    figure.set_figwidth(7)
    axes = figure.subplots()
    print(f"{'µs at sample size':26}", *(f"{size:9}" for size in SIZES))
    for name in reversed(times[0]):
        curve = [row[name] for row in times if name in row]
        axes.loglog(SIZES[: len(curve)], curve, marker=".", label=name)
        print(f"{name:26}", *(f"{value:9.1f}" for value in curve))
    axes.set(xlabel="examples held", ylabel="CPU µs per update", title="Keeping the exact variance up to date")
    axes.legend(frameon=False)
