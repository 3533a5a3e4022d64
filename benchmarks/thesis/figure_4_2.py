"""Figure 4.2: how the bounds on a ranker's risk shrink with the size of the test set."""

from math import log, sqrt

import numpy as np
from river import datasets
from sklearn.metrics.pairwise import rbf_kernel

from riskrace.bounds import kl_interval, u_bernstein_radius, u_hoeffding_radius
from riskrace.ranking import summarise

TRAINING = 1000
SIZES = [100, 500, 1000, 5000, 10_000]
REPEATS = 200
DELTA = 0.05
OBSERVED = "observed error, 95th percentile"
STYLES = ["C0--", "C1--", "C0-", "C1-", "C2-", "k:"]


def fit_ranker(points, labels):
    """Minimise ‖w‖² + Σ (1 − (yᵢ − yⱼ)⟨w, xᵢ − xⱼ⟩)² over all pairs, with a Gaussian kernel."""
    opposite = labels[:, None] != labels
    degrees = opposite.sum(axis=1)
    laplacian = np.diag(degrees) - opposite
    system = np.eye(len(labels)) + 8 * laplacian @ rbf_kernel(points, gamma=0.5)
    coefficients = np.linalg.solve(system, 4 * np.where(labels, degrees, -degrees))
    return lambda others: rbf_kernel(others, points, gamma=0.5) @ coefficients


def half_widths(scores, labels):
    summary, count, pairs = summarise(scores, labels), len(scores), len(scores) // 2
    pair_costs = (labels[::2] != labels[1::2]) * (1 + np.sign(scores[::2] - scores[1::2]) * (1 - 2 * labels[::2])) / 2
    lower, upper = kl_interval(pairs, pair_costs.sum(), DELTA)
    level, printed_variance = log(4 / DELTA), 2 * summary.variance
    return {
        "Hoeffding as printed (4.6)": sqrt(log(2 / DELTA) / pairs),
        "empirical Bernstein as printed (4.13)": sqrt(2 * printed_variance * level / pairs) + 5 * level / pairs,
        "u_hoeffding_radius": u_hoeffding_radius(count, DELTA),
        "u_bernstein_radius": u_bernstein_radius(count, summary.variance, DELTA),
        "kl_interval on disjoint pairs": (upper - lower) / 2,
    }


def draw(figure):
    rng = np.random.default_rng(0)
    rows = rng.permutation([[*x.values(), y] for x, y in datasets.Bananas()])
    points, labels = rows[:, :2], rows[:, 2] > 0
    ranker = fit_ranker(points[:TRAINING], labels[:TRAINING])

    # Test sets are drawn with replacement from the other points, so the true risk is known.
    scores, held_out = ranker(points[TRAINING:]), labels[TRAINING:]
    population = summarise(scores, held_out)
    risk = population.risk * (1 - 1 / population.count)
    curves = {}
    for size in SIZES:
        samples = [(scores[drawn], held_out[drawn]) for drawn in rng.integers(len(scores), size=(REPEATS, size))]
        widths = [half_widths(*sample) for sample in samples]
        for name in widths[0]:
            curves.setdefault(name, []).append(np.mean([width[name] for width in widths]))
        errors = [abs(summarise(*sample).risk - risk) for sample in samples]
        curves.setdefault(OBSERVED, []).append(np.quantile(errors, 1 - DELTA))

    data, bounds = figure.subplots(1, 2, width_ratios=[2, 3])
    for label in (True, False):
        data.plot(*points[:TRAINING][labels[:TRAINING] == label].T, ".", markersize=4)
    data.set_title("Banana: the training set")
    print(f"risk {risk:.4f}, AUC {population.auc:.4f}\n{'half-width at test size':40}", *(f"{n:7}" for n in SIZES))
    for (name, curve), style in zip(curves.items(), STYLES, strict=True):
        bounds.loglog(SIZES, curve, style, marker=".", label=name)
        print(f"{name:40}", *(f"{value:7.4f}" for value in curve))
    bounds.set(xlabel="test examples", ylabel="half-width at 95% confidence", title="Bounds on the ranking risk")
    bounds.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
