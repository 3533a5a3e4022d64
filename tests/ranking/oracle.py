"""The definitions, summed over every pair, triple and quadruple."""

from itertools import permutations
from statistics import fmean

from hypothesis import strategies as st


def labelled_scores(labels=None, max_size=9):
    scores = st.integers(0, 4).map(float) | st.floats(allow_nan=False)
    return st.lists(st.tuples(scores, st.booleans() if labels is None else labels), max_size=max_size)


def unzipped(examples):
    return [score for score, _ in examples], [label for _, label in examples]


def cost(a, b):
    (low_score, low_label), (high_score, high_label) = sorted([a, b], key=lambda example: example[1])
    if low_label == high_label:
        return 0
    return 0.5 if low_score == high_score else float(low_score > high_score)


def estimates(examples):
    """(risk, variance, overlap), each None where there are too few examples."""
    costs = [[cost(a, b) for b in examples] for a in examples]

    def mean(size, kernel):
        values = [kernel(*chosen) for chosen in permutations(range(len(examples)), size)]
        return fmean(values) if values else None

    return (
        mean(2, lambda a, b: costs[a][b]),
        mean(4, lambda a, b, c, d: (costs[a][b] - costs[c][d]) ** 2 / 2),
        mean(3, lambda a, b, c: costs[a][b] * costs[a][c]),
    )
