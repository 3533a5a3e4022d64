"""Figure 5.3: the bounds of Pegasos-V against those of Pegasos, on linearly separable points."""

from benchmarks.thesis.online import COLOURS, PRINTED, REGULARIZATIONS, SHIPPED, separable_curves


def draw(figure):
    counts, curves = separable_curves()
    panels = figure.subplots(1, len(REGULARIZATIONS), sharey=True)
    print("Pegasos-V's bound over Pegasos's: least, greatest and last")
    for axes, regularization in zip(panels, REGULARIZATIONS, strict=True):
        for name in (PRINTED, SHIPPED):
            plain, varied = (curves[regularization, varied][name] for varied in (False, True))
            axes.loglog(counts, plain, color=COLOURS[name], linewidth=4, alpha=0.3, label=f"Pegasos, {name}")
            axes.loglog(counts, varied, "--", color=COLOURS[name], label=f"Pegasos-V, {name}")
            ratios = varied / plain
            print(f"λ = {regularization:<7g}{name:24} {ratios.min():.3f} {ratios.max():.3f} {ratios[-1]:.3f}")
        axes.set(title=f"λ = {regularization:g}", xlabel="examples")
    panels[0].set_ylabel("upper bound on hinge / M")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
