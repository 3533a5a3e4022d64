"""Pegasos-K and Pegasos-VK for River (Algorithm 11)."""

import sys

import numpy as np

from riskrace.estimators.backlog import FIRST_KEY, settle, unlearned
from riskrace.estimators.bounded import BoundedClassifier, checked_recipe
from riskrace.learners.kernel_machine import Machine
from riskrace.learners.kernel_step import Points
from riskrace.learners.recipes import Kernel


class PegasosVK(BoundedClassifier):
    """A kernel support vector machine that also lowers the variance of its hinge loss, with live bounds.

    It learns from disjoint pairs of examples. When its support is full, orthogonal matching pursuit halves it, so
    time and memory per example stay flat. Scale the features; one that is missing counts as 0.

    Parameters
    ----------
    kernel
        "gaussian" is exp(−‖x − z‖²/(2·width²)), "polynomial" is (1 + x·z)^degree, and "linear" is x·z.
    width
        Of the Gaussian kernel. For d standardised features, try 0.15·√d to 0.6·√d.
    degree
        Of the polynomial kernel, from 1 to 6.
    max_support
        The most examples that the model keeps, from 8 to 1,024.
    regularization
        λ. The step is 1/(λt), and the model's norm stays within √(2/λ).
    variance_weight
        ν: how much more the example with the larger loss counts in a pair. None is the thesis's 1/(1 + √(2/λ)).
    first_step
        The step starts here and shrinks as 1/(λ(t + t₀)). None starts at 1/λ, as the thesis does.
    least_step
        The step stops shrinking here, so that an old model can follow drift.
    delta
        The chance that a given bound ever fails.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = PegasosVK(width=0.3)
    >>> evaluate.progressive_val_score(datasets.Bananas(), model, metrics.Accuracy()).get() > 0.89
    True
    >>> model.error.upper < 0.13
    True
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        width: float = 1.0,
        degree: int = 2,
        max_support: int = 512,
        regularization: float = 1e-4,
        variance_weight: float | None = None,
        first_step: float | None = 1.0,
        least_step: float = 0.0,
        delta: float = 0.05,
    ) -> None:
        super().__init__(delta)
        self.kernel = kernel
        self.width = width
        self.degree = degree
        self.max_support = max_support
        self.regularization = regularization
        self.variance_weight = variance_weight
        self.first_step = first_step
        self.least_step = least_step
        shape = {"kernel": kernel, "width": width, "degree": degree, "max_support": max_support}
        steps = {"regularization": regularization, "first_step": first_step, "least_step": least_step}
        self._machine = Machine(checked_recipe(Kernel, variance_weight, **shape, **steps), max_cells=sys.maxsize)

    @property
    def support_size(self) -> int:
        self._run()
        return len(self._machine.function)

    def _run(self) -> None:
        self._machine.function.reserve_keys(FIRST_KEY + len(self._encoder.known))
        starts, keys, values, labels = unlearned(self._backlog)
        points = Points(starts, keys[: starts[-1]], values[: starts[-1]].astype(np.float32))
        settle(self._backlog, self._machine.score_and_train(points, labels), len(labels))


class PegasosK(PegasosVK):
    """A kernel support vector machine with live bounds: `PegasosVK` with no variance term.

    Examples
    --------
    >>> model = PegasosK()
    >>> for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)] * 50:
    ...     model.learn_one({"a": a, "b": b}, a != b)
    >>> model.predict_one({"a": 0, "b": 1}), model.predict_one({"a": 1, "b": 1}), model.support_size
    (True, False, 4)
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        width: float = 1.0,
        degree: int = 2,
        max_support: int = 512,
        regularization: float = 1e-4,
        first_step: float | None = 1.0,
        least_step: float = 0.0,
        delta: float = 0.05,
    ) -> None:
        super().__init__(kernel, width, degree, max_support, regularization, 0.0, first_step, least_step, delta)
