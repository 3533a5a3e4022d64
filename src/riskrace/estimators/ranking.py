"""The ranking risk as a River metric."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from river import base, metrics
from river.base.typing import ClfTarget

from riskrace.errors import InputError
from riskrace.ranking import ScoreTree

Prediction = float | dict[Any, float]

_NO_WEIGHTS = "RankingRisk counts pairs of examples and cannot weigh them. Leave w at 1."


class RankingRisk(metrics.base.BinaryMetric):
    """The exact share of pairs that the scores order wrongly, with its variance and the AUC. Lower is better.

    Every pair of examples counts, as in the thesis's U-statistic: one with equal labels costs nothing, and a tie
    costs ½. An update takes O(log n) and a reading O(1). For a sliding window, wrap it in `river.utils.Rolling`.

    Parameters
    ----------
    pos_val
        The label that should have the higher scores.

    Examples
    --------
    >>> from river import utils
    >>> metric = utils.Rolling(RankingRisk, window_size=4)
    >>> for label, score in [(True, 0.0), (False, 0.1), (True, 0.35), (False, 0.4), (True, 0.8)]:
    ...     metric.update(label, score)
    >>> metric, metric.auc
    (RankingRisk: 16.67%, 0.75)
    """

    def __init__(self, pos_val: ClfTarget = True) -> None:
        self.pos_val = pos_val
        self._tree = ScoreTree()

    def update(self, y_true: ClfTarget, y_pred: Prediction, w: float = 1.0) -> None:
        """Count an example. `y_pred` is a score, or the probabilities of the classes."""
        self._tree.insert(self._score(y_pred, w), y_true == self.pos_val)

    def revert(self, y_true: ClfTarget, y_pred: Prediction, w: float = 1.0) -> None:
        self._tree.remove(self._score(y_pred, w), y_true == self.pos_val)

    def update_many(self, y_true: ArrayLike, y_pred: ArrayLike) -> None:
        """Count arrays of labels and scores. `Rolling` takes no batches: slide a window with `revert_many`."""
        self._tree.insert_many(y_pred, np.asarray(y_true) == self.pos_val)

    def revert_many(self, y_true: ArrayLike, y_pred: ArrayLike) -> None:
        self._tree.remove_many(y_pred, np.asarray(y_true) == self.pos_val)

    def get(self) -> float:
        """Û. Like River's other metrics, it is 0 until it is defined."""
        return self._tree.risk or 0.0

    @property
    def variance(self) -> float | None:
        """Σ̂², the variance of a pair's cost, as `riskrace.bounds.u_bernstein_radius` takes it."""
        return self._tree.summary.variance

    @property
    def auc(self) -> float | None:
        return self._tree.summary.auc

    @property
    def auc_standard_error(self) -> float | None:
        return self._tree.summary.auc_standard_error

    @property
    def bigger_is_better(self) -> bool:
        return False

    @property
    def requires_labels(self) -> bool:
        return False

    @property
    def works_with_weights(self) -> bool:
        return False

    def works_with(self, model: base.Estimator) -> bool:
        return metrics.ROCAUC().works_with(model)

    def _score(self, prediction: Prediction, weight: float) -> float:
        if weight != 1:
            raise InputError(_NO_WEIGHTS)
        return prediction.get(self.pos_val, 0.0) if isinstance(prediction, dict) else prediction
