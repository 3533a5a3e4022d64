"""Figure 5.2: bounds on the average risk of Pegasos, on linearly separable points."""

from benchmarks.thesis.online import COLOURS, CURVES, REGULARIZATIONS, print_ends, separable_curves


def draw(figure):
    counts, curves = separable_curves()
    columns = {f"λ = {regularization:g}": curves[regularization, False] for regularization in REGULARIZATIONS}
    panels = figure.subplots(1, len(columns), sharey=True)
    for axes, (title, bounds) in zip(panels, columns.items(), strict=True):
        for name in CURVES:
            axes.loglog(counts, bounds[name], color=COLOURS[name], label=name)
        axes.set(title=title, xlabel="examples")
    panels[0].set_ylabel("upper bound on hinge / M")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    print_ends(columns)
