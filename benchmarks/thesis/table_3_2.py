"""Table 3.2: F1, fitting time and features used on 20 Newsgroups."""

from functools import partial

import numpy as np
from sklearn.linear_model import Perceptron, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from benchmarks.measuring import timed
from benchmarks.pursuit import THESIS_F1, newsgroups, thesis_f1
from riskrace.pursuit import GreedyRidgeClassifier

SIZES = [250, 500, 1000, 1500, 2000]
sgd, svm = partial(SGDClassifier, random_state=0), partial(LinearSVC, dual=False, tol=1e-3, random_state=0)
MODELS = {  # each with the F1 that the thesis reports
    "GBCD-RLS": (GreedyRidgeClassifier(SIZES[-1], alpha=2), THESIS_F1),
    "ridge": (RidgeClassifier(), 0.858),
    "perceptron": (Perceptron(), 0.803),
    "passive-aggressive": (sgd(penalty=None, learning_rate="pa1", eta0=1.0), 0.850),
    "SVM, ℓ1": (svm(penalty="l1"), 0.828),
    "SVM, ℓ2": (svm(), 0.856),
    "SGD, ℓ1": (sgd(penalty="l1"), 0.793),
    "SGD, ℓ2": (sgd(), 0.854),
    "SGD, elastic net": (sgd(penalty="elasticnet"), 0.802),
}


def draw(figure):
    if not (sets := newsgroups()):
        print("Skipped: this needs 20 Newsgroups in the folder that RISKRACE_CORPORA names.")
        return
    train, test = sets
    GreedyRidgeClassifier(2).fit(*train)  # compiles
    figure.set_figwidth(7)
    axes = figure.subplots()
    print(f"{'':18}    F1  thesis  CPU s  features")
    for (name, (model, reported)), marker in zip(MODELS.items(), "osv^D<>Ph", strict=True):
        seconds = timed(partial(model.fit, *train))[1]
        f1, features = thesis_f1(model, *test), np.count_nonzero(model.coef_.any(axis=0))
        axes.semilogx(features, f1, marker, label=name)
        print(f"{name:18} {f1:.3f} {reported:7.3f} {seconds:6.2f} {features:9,}", flush=True)
    axes.plot(SIZES, [thesis_f1(MODELS["GBCD-RLS"][0].truncated(size), *test) for size in SIZES], "C0.-")
    axes.set(xlabel="features used", ylabel="F1 on the test set", title="20 Newsgroups")
    axes.legend(frameon=False, fontsize="small", ncols=2)
