"""Figures 2.3 and 2.4: how the residual decays under random selection, against the work spent selecting."""

import numpy as np

from benchmarks.pursuit import gaussian_dictionary, sparse_weights
from riskrace.pursuit import matching_pursuit

LENGTH, ATOMS, REPEATS = 128, 512, 20
SHARES = {"MP": (1, 1), "36% of atoms": (0.36, 1), "36% of coordinates": (1, 0.36), "60% of each": (0.6, 0.6)}
FIXED = "60% of each, drawn once"
FLOOR_DB = -120


def drawn_once(dictionary, signal, steps, share):
    """MP-S₀. The dictionary is random, so its corner is as good a sample as any."""
    corner, residual = dictionary[: round(share * LENGTH), : round(share * ATOMS)], signal.copy()
    norms = [np.linalg.norm(signal)]
    for _ in range(steps):
        atom = dictionary[:, np.abs(residual[: len(corner)] @ corner).argmax()]
        residual -= (atom @ residual) * atom
        norms.append(np.linalg.norm(residual))
    return np.array(norms)


def decibels(name, used, steps, seed):
    rng = np.random.default_rng(seed)
    dictionary = gaussian_dictionary(rng, LENGTH, ATOMS)
    signal = dictionary @ sparse_weights(rng, ATOMS, used)
    if name == FIXED:
        norms = drawn_once(dictionary, signal, steps, 0.6)
    else:
        atoms, coordinates = SHARES[name]
        norms = matching_pursuit(
            dictionary, signal, steps, atom_share=atoms, coordinate_share=coordinates, seed=seed
        ).residuals
    return np.pad(20 * np.log10((norms / norms[0]).clip(1e-11)), (0, steps + 1 - len(norms)), "edge")


def draw(figure):
    print(f"Work to reach {FLOOR_DB} dB, in products with the whole dictionary")
    for axes, used, most_work in zip(figure.subplots(1, 2, sharey=True), (32, 2), (800, 20), strict=True):
        for name in (*SHARES, FIXED):
            cost = 1 if name == "MP" else 0.36
            curve = np.mean([decibels(name, used, round(most_work / cost), seed) for seed in range(REPEATS)], axis=0)
            work = cost * np.arange(len(curve))
            axes.plot(work, curve, label=name)
            reached = f"{work[curve <= FLOOR_DB][0]:.1f}" if curve[-1] <= FLOOR_DB else f"over {most_work}"
            print(f"{used:2} atoms  {name:24} {reached}")
        axes.set(title=f"A signal of {used} atoms", xlabel="work selecting, in full products", ylim=(FLOOR_DB, 3))
    figure.axes[0].set_ylabel("residual energy (dB)")
    figure.legend(*axes.get_legend_handles_labels(), frameon=False, fontsize="small", loc="outside right upper")
