"""Figure 5.5: bounds on the average risk of Pegasos-K and Pegasos-VK, on two half-moons."""

import numpy as np
from sklearn.datasets import make_moons

from benchmarks.thesis.online import (
    COLOURS,
    CURVES,
    RUNS,
    averaged,
    counts_up_to,
    largest_hinge,
    print_ends,
    upper_bounds,
)
from riskrace.learners.kernel_machine import Machine
from riskrace.learners.kernel_step import Points
from riskrace.learners.recipes import Kernel

SIZE, NOISE, REGULARIZATION, WIDTHS = 20_000, 0.1, 0.001, (0.01, 0.3)
SCALE = largest_hinge(REGULARIZATION, 1.0)


def bounds(width, varied, seed):
    points, classes = make_moons(SIZE, noise=NOISE, random_state=seed)
    labels = (2 * classes - 1).astype(np.int8)
    recipe = Kernel(name="kernel", width=width, regularization=REGULARIZATION, variance_weight=varied / SCALE)
    machine = Machine(recipe, max_cells=2 * SIZE)
    machine.function.reserve_keys(2)
    rows = Points(2 * np.arange(SIZE + 1), np.tile(np.int32([0, 1]), SIZE), np.float32(points).ravel())
    return upper_bounds(np.maximum(1 - labels * machine.score_and_train(rows, labels), 0) / SCALE)


def draw(figure):
    counts, columns = counts_up_to(SIZE), {}
    panels = figure.subplots(1, len(WIDTHS), sharey=True)
    for axes, width in zip(panels, WIDTHS, strict=True):
        plain, varied = (averaged([bounds(width, varied, seed) for seed in range(RUNS)]) for varied in (False, True))
        for name in CURVES:
            axes.loglog(counts, plain[name], color=COLOURS[name], linewidth=4, alpha=0.3)
            axes.loglog(counts, varied[name], "--", color=COLOURS[name], label=name)
        axes.set(title=f"σ = {width:g}: Pegasos-K (pale) and Pegasos-VK (dashed)", xlabel="examples")
        columns |= {f"K, σ = {width:g}": plain, f"VK, σ = {width:g}": varied}
    panels[0].set_ylabel("upper bound on hinge / M")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    print_ends(columns)
