"""Figure 3.2: four classes that depend on 2 features of 1,024, along the path of sizes."""

import numpy as np

from benchmarks.pursuit import thesis_f1
from riskrace.pursuit import GreedyRidgeClassifier, choose_size

COUNT, FEATURES, LARGEST = 1000, 1024, 100


def quadrants(rng):
    X = rng.normal(size=(COUNT, FEATURES))
    return X, (X[:, 0] < 0) + 2 * (X[:, 1] < 0)


def draw(figure):
    rng = np.random.default_rng(0)
    train, test = quadrants(rng), quadrants(rng)
    path, sizes = GreedyRidgeClassifier(LARGEST, alpha=0.1).fit(*train), range(1, LARGEST + 1)
    models = [path.truncated(size) for size in sizes]
    scores, weights = figure.subplots(1, 2)
    for name, examples in ("training", train), ("test", test):
        curve = [thesis_f1(model, *examples) for model in models]
        scores.semilogx(sizes, curve, label=name)
    scores.set(xlabel="features chosen", ylabel="F1", title="The two that matter come first")
    scores.legend(frameon=False)
    weights.semilogx(sizes, [np.abs(model.coef_[:, :2]).sum() / np.abs(model.coef_).sum() for model in models])
    weights.set(xlabel="features chosen", ylabel="share of Σ|weight|", title="The weight on those two")

    print(f"first chosen {path.support_[:2]}; test F1 {curve[1]:.3f} with them, {curve[-1]:.3f} with {LARGEST}")
    for method in "bernstein", "vc", "rademacher":
        sized = choose_size(path, *train, method)
        print(f"{method:10} chooses {sized.model.size_}: error at most {sized.bound:.3f}" + ", vacuous" * sized.vacuous)
