"""Random selection against full selection, and greedy ridge against an ℓ1 SVM: python -m benchmarks.pursuit"""

import json
import lzma
import os
import time
from functools import partial
from pathlib import Path
from statistics import harmonic_mean, median

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import orthogonal_mp
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from riskrace.pursuit import GreedyRidgeClassifier, matching_pursuit, orthogonal_matching_pursuit

LENGTH, ATOMS, RESIDUAL, ROUNDS = 1024, 16_384, 0.1, 3
SHARES = [(1, 1), (0.36, 1), (0.1, 1), (0.03, 1), (1, 0.36), (0.6, 0.6)]


def timed(run):
    """What `run` returns, and its CPU seconds on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        return run(), time.process_time() - start


def gaussian_dictionary(rng, length, atoms):
    dictionary = rng.normal(size=(length, atoms))
    return dictionary / np.linalg.norm(dictionary, axis=0)


def sparse_weights(rng, atoms, used):
    return rng.permutation(np.pad(rng.normal(size=used), (0, atoms - used)))


def newsgroups():
    """The training and test sets in sublinear TF-IDF, or None without the corpus."""
    paths = [Path(os.getenv("RISKRACE_CORPORA", ""), f"newsgroups-{part}.jsonl.xz") for part in ("train", "test")]
    if not all(path.exists() for path in paths):
        print(f"Skipped: this needs {paths[0].name} and {paths[1].name} in the folder that RISKRACE_CORPORA names.")
        return None
    parts = [[json.loads(line) for line in lzma.decompress(path.read_bytes()).splitlines()] for path in paths]
    texts, labels = ([[record[key] for record in part] for part in parts] for key in ("text", "label"))
    words = TfidfVectorizer(sublinear_tf=True, max_df=0.5, min_df=2, stop_words="english")
    return (words.fit_transform(texts[0]), labels[0]), (words.transform(texts[1]), labels[1])


def thesis_f1(model, X, y):
    """3.24: the harmonic mean of the classes' mean precision and their mean recall."""
    return harmonic_mean(precision_recall_fscore_support(y, model.predict(X), average="macro", zero_division=0)[:2])


def random_selection():
    rng = np.random.default_rng(0)
    dictionary = gaussian_dictionary(rng, LENGTH, ATOMS)
    print(f"{LENGTH:,} × {ATOMS:,} Gaussian dictionary, until the residual is {RESIDUAL:.0%} of the signal")
    for used in 512, 32:
        signal = dictionary @ sparse_weights(rng, ATOMS, used)
        tolerance = RESIDUAL * np.linalg.norm(signal)
        print(f"\n{f'signal of {used} atoms':28} atoms  coordinates  steps  CPU s  × sooner")
        for pursuit in matching_pursuit, orthogonal_matching_pursuit:
            full = None
            for atoms, coordinates in SHARES:
                run = partial(pursuit, tolerance=tolerance, atom_share=atoms, coordinate_share=coordinates)
                run(dictionary[:, :9], signal, 1)  # compiles
                found, seconds = timed(partial(run, dictionary, signal, 10**6))
                assert found.residuals[-1] <= tolerance
                full = full or seconds
                figures = f"{len(found.chosen):6} {seconds:6.2f} {full / seconds:9.1f}"
                print(f"{pursuit.__name__:28} {atoms:5.0%} {coordinates:12.0%} {figures}", flush=True)
    ours = orthogonal_matching_pursuit(dictionary, signal, 32).coefficients
    gap = np.abs(ours - orthogonal_mp(dictionary, signal, n_nonzero_coefs=32)).max()
    print(f"largest difference from scikit-learn's orthogonal_mp: {gap:.1e}")


def against_the_svm():
    print(f"\n20 Newsgroups; median of {ROUNDS} rounds")
    if not (sets := newsgroups()):
        return
    train, test = sets
    GreedyRidgeClassifier(2).fit(*train)  # compiles
    models = {
        "GreedyRidgeClassifier": GreedyRidgeClassifier(2000, alpha=2),
        "LinearSVC, ℓ1": LinearSVC(penalty="l1", dual=False, tol=1e-3, random_state=0),
    }
    rounds = [[timed(partial(model.fit, *train))[1] for model in models.values()] for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    for (name, model), seconds in zip(models.items(), (ours, theirs), strict=True):
        features = np.count_nonzero(model.coef_.any(axis=0))
        print(f"{name:22} F1 {thesis_f1(model, *test):.3f}  {features:5} features  {seconds:.2f} CPU s")
    print(f"ratio of fitting times: {ours / theirs:.2f}")


if __name__ == "__main__":
    random_selection()
    against_the_svm()
