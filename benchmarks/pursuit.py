"""Random selection against full selection, and greedy ridge against an ℓ1 SVM."""

from functools import partial
from statistics import harmonic_mean, median

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import LinearSVC

from benchmarks.inputs import corpus, records_of
from benchmarks.measuring import ROUNDS, Row, ratio_row, timed
from riskrace.pursuit import GreedyRidgeClassifier, matching_pursuit, orthogonal_matching_pursuit

LENGTH, ATOMS, RESIDUAL = 1024, 16_384, 0.1
SHARES = {
    "36% of atoms": (0.36, 1),
    "10% of atoms": (0.1, 1),
    "3% of atoms": (0.03, 1),
    "36% of coordinates": (1, 0.36),
    "60% of each": (0.6, 0.6),
}
THESIS_F1 = 0.813


def gaussian_dictionary(rng, length, atoms):
    dictionary = rng.normal(size=(length, atoms))
    return dictionary / np.linalg.norm(dictionary, axis=0)


def sparse_weights(rng, atoms, used):
    return rng.permutation(np.pad(rng.normal(size=used), (0, atoms - used)))


def newsgroups():
    """The training and test sets in sublinear TF-IDF, or None without the corpus."""
    paths = [corpus(f"newsgroups-{part}.jsonl.xz") for part in ("train", "test")]
    if not all(paths):
        return None
    parts = [records_of(path) for path in paths]
    texts, labels = ([[record[key] for record in part] for part in parts] for key in ("text", "label"))
    words = TfidfVectorizer(sublinear_tf=True, max_df=0.5, min_df=2, stop_words="english")
    return (words.fit_transform(texts[0]), labels[0]), (words.transform(texts[1]), labels[1])


def thesis_f1(model, X, y):
    """3.24: the harmonic mean of the classes' mean precision and their mean recall."""
    return harmonic_mean(precision_recall_fscore_support(y, model.predict(X), average="macro", zero_division=0)[:2])


def seconds_to_converge(pursuit, dictionary, signal, atoms=1, coordinates=1):
    tolerance = RESIDUAL * np.linalg.norm(signal)
    run = partial(pursuit, tolerance=tolerance, atom_share=atoms, coordinate_share=coordinates)
    run(dictionary[:, :9], signal, 1)  # compiles
    found, seconds = timed(partial(run, dictionary, signal, 10**6))
    assert found.residuals[-1] <= tolerance
    return seconds


def selection_rows(seed):
    """How many times sooner each sample brings the residual down than the whole dictionary does."""
    rng = np.random.default_rng(seed)
    dictionary = gaussian_dictionary(rng, LENGTH, ATOMS)
    for used in 512, 32:
        signal = dictionary @ sparse_weights(rng, ATOMS, used)
        for pursuit in matching_pursuit, orthogonal_matching_pursuit:
            seconds = partial(seconds_to_converge, pursuit, dictionary, signal)
            full = seconds()
            sooner = {name: full / seconds(*shares) for name, shares in SHARES.items()}
            measure = f"`{pursuit.__name__}`, a signal of {used} atoms: full selection"
            figures = "; ".join(f"{name} {ratio:.1f}×" for name, ratio in sooner.items())
            yield Row(measure, figures, f"{max(sooner.values()):.1f}× at best")


def newsgroup_rows(train, test):
    GreedyRidgeClassifier(2).fit(*train)  # compiles
    models = GreedyRidgeClassifier(2000, alpha=2), LinearSVC(penalty="l1", dual=False, tol=1e-3, random_state=0)
    rounds = [[timed(partial(model.fit, *train))[1] for model in models] for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    measure = "`GreedyRidgeClassifier`, fitting 20 Newsgroups: an ℓ1 `LinearSVC`"
    yield ratio_row(measure, f"{ours:.2f} CPU-s; against {theirs:.2f}", theirs / ours, 1)
    f1, their_f1 = (thesis_f1(model, *test) for model in models)
    used, their_used = (np.count_nonzero(model.coef_.any(axis=0)) for model in models)
    figures = f"{used:,} features; against {their_f1:.3f} with {their_used:,}"
    yield Row("Its F1", figures, f"{f1:.3f}", f"{THESIS_F1}", bool(f1 >= THESIS_F1))


def rows(_, seed):
    yield from selection_rows(seed)
    if sets := newsgroups():
        yield from newsgroup_rows(*sets)
