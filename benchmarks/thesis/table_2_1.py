"""Table 2.1 and Figure 2.6: declipping by orthogonal pursuit, on a generated voice-like signal at 8 kHz."""

from functools import partial

import numpy as np

from benchmarks.measuring import timed
from riskrace.pursuit import orthogonal_matching_pursuit

RATE, FRAME, HOP, STEPS = 8000, 512, 256, 48
LEVELS, SHARES = [0.4, 0.6, 0.8], [1, 0.8, 0.6]
PHASES = np.pi / FRAME * np.outer(np.arange(FRAME) + 0.5, np.arange(FRAME) + 0.5)
DICTIONARY = np.hstack((np.cos(PHASES), np.sin(PHASES)))
WINDOW = np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME) ** 2


def voice(rng, length=8192):
    """The harmonics of a wavering pitch through two formants, in syllables, with a little noise."""
    seconds, orders = np.arange(length) / RATE, np.arange(1, 25)
    angle = 2 * np.pi * np.cumsum(140 + 4 * np.sin(2 * np.pi * 1.5 * seconds)) / RATE
    gains = 1 / (1 + ((140 * orders - 550) / 120) ** 2) + 0.3 / (1 + ((140 * orders - 1500) / 120) ** 2)
    signal = np.cos(np.outer(angle, orders) + rng.uniform(0, 2 * np.pi, len(orders))) @ gains
    signal = signal * (0.6 + 0.4 * np.sin(2 * np.pi * 2 * seconds)) + 0.01 * rng.normal(size=length)
    return signal / np.abs(signal).max()


def restored_frame(frame, level, share, constrained):
    """The constrained form (d-OMP) refits the atoms so that clipped samples lie beyond the level, by penalty."""
    known = np.abs(frame) < level
    if known.all():
        return frame
    found = orthogonal_matching_pursuit(
        DICTIONARY[known], frame[known], STEPS, atom_share=share, coordinate_share=share
    )
    atoms = DICTIONARY[:, found.chosen]
    estimate = atoms @ found.coefficients[found.chosen]
    for _ in range(5 if constrained else 0):
        binding = known | (estimate * np.sign(frame) < level)
        estimate = atoms @ np.linalg.lstsq(atoms[binding], frame[binding])[0]
    return np.where(known | (constrained & (estimate * np.sign(frame) < level)), frame, estimate)


def declipped(clipped, level, share, constrained):
    total, weight = np.zeros_like(clipped), np.zeros_like(clipped)
    for start in range(0, len(clipped) - FRAME + 1, HOP):
        span = slice(start, start + FRAME)
        total[span] += WINDOW * restored_frame(clipped[span], level, share, constrained)
        weight[span] += WINDOW
    return total / weight


def snr(signal, estimate, level):
    lost = np.abs(signal) >= level
    return 20 * np.log10(np.linalg.norm(signal[lost]) / np.linalg.norm((signal - estimate)[lost]))


def draw(figure):
    signal = voice(np.random.default_rng(0))
    clipped = {level: signal.clip(-level, level) for level in LEVELS}
    declipped(clipped[0.4][:FRAME], 0.4, 0.5, False)  # compiles
    print(f"{'dB on samples clipped at':26}", *(f"{level:5}" for level in LEVELS), " CPU s")
    print(f"{'left clipped':26}", *(f"{snr(signal, clipped[level], level):5.1f}" for level in LEVELS))
    for constrained in False, True:
        for share in SHARES:
            runs = {level: timed(partial(declipped, clipped[level], level, share, constrained)) for level in LEVELS}
            name, spent = f"{'d-' * constrained}OMP, {share:.0%} of each", sum(run[1] for run in runs.values())
            print(f"{name:26}", *(f"{snr(signal, runs[level][0], level):5.1f}" for level in LEVELS), f"{spent:6.2f}")

    figure.set_figheight(3)
    axes, shown = figure.subplots(), np.arange(4900, 5100)
    axes.plot(1000 * shown / RATE, signal[shown], "0.8", linewidth=5, label="original")
    axes.plot(1000 * shown / RATE, runs[0.4][0][shown], "C1", label=name)
    axes.plot(1000 * shown / RATE, clipped[0.4][shown], "k", linewidth=1, label="clipped")
    axes.set(xlabel="milliseconds", title="Restoring a signal clipped at 0.4")
    figure.legend(frameon=False, fontsize="small", loc="outside right upper")
