"""Figure 2.5: how often matching pursuit recovers a signal's support, as selection is sampled more thinly."""

from functools import partial
from itertools import product
from math import sqrt

import numpy as np

from benchmarks.pursuit import sparse_weights
from riskrace.pursuit import matching_pursuit

LENGTH, REPEATS = 128, 20
WORK = [1, 0.81, 0.64, 0.36]
ROWS_PER_ATOM = np.array([0.25, 0.4, 0.55, 0.7, 0.85, 1])
USED = np.array([2, 6, 10, 14, 18, 22])


def cosines(length, atoms):
    """DCT-IV. The thesis prints π/length, under which atoms past the length repeat the earlier ones."""
    dictionary = np.cos(np.pi / atoms * np.outer(np.arange(length) + 0.5, np.arange(atoms) + 0.5))
    return dictionary / np.linalg.norm(dictionary, axis=0)


def recovered(dictionary, used, share, seed):
    """Whether the weights, just before one atom too many is taken, correlate 99% with the true ones."""
    truth = sparse_weights(np.random.default_rng(seed), dictionary.shape[1], used)
    run = partial(matching_pursuit, dictionary, dictionary @ truth, atom_share=share, coordinate_share=share, seed=seed)
    found = run(4 * used)
    first_steps = np.sort(np.unique(found.chosen, return_index=True)[1])
    weights = (run(first_steps[used]) if len(first_steps) > used else found).coefficients
    return weights @ truth > 0.99 * np.linalg.norm(weights) * np.linalg.norm(truth)


def draw(figure):
    figure.set_figheight(3)
    dictionaries = [cosines(LENGTH, round(LENGTH / ratio)) for ratio in ROWS_PER_ATOM]
    for axes, work in zip(figure.subplots(1, len(WORK), sharey=True), WORK, strict=True):
        trials = product(USED, dictionaries, range(REPEATS))
        results = [recovered(dictionary, used, sqrt(work), seed) for used, dictionary, seed in trials]
        rates = np.reshape(results, (len(USED), -1, REPEATS)).mean(axis=2)
        cells = axes.pcolormesh(ROWS_PER_ATOM, USED / LENGTH, rates, cmap="gray", vmin=0, vmax=1)
        axes.set(title="MP" if work == 1 else f"{work:.0%} of the products", xlabel="length / atoms")
        print(f"{axes.get_title():20} recovers {rates.mean():.0%} of supports")
    figure.axes[0].set_ylabel("atoms used / length")
    figure.colorbar(cells, ax=figure.axes, label="share recovered")
