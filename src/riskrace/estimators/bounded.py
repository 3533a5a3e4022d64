"""What the Pegasos classifiers share: River's methods, and live bounds on their own predictions."""

from abc import abstractmethod
from array import array
from collections.abc import Mapping
from itertools import filterfalse, repeat
from math import fabs, hypot, inf, isfinite, isnan, sqrt, tanh
from typing import Any, TypeVar

import msgspec
import numpy as np
from river import base
from river.base.typing import ClfTarget, FeatureName
from river.utils import dataframe

from riskrace.arrays import Floats, Labels
from riskrace.bounds.arguments import check_probability
from riskrace.engine.board import Board
from riskrace.engine.tally import Interval, Tally
from riskrace.errors import InputError
from riskrace.estimators.backlog import FIRST_KEY, HEADER, KEYS, LABEL, SCORE, UNLEARNED, outcomes
from riskrace.lanes import WIDTH
from riskrace.learners.recipes import Kernel, Pegasos, thesis_variance_weight

Example = Mapping[FeatureName, Any]
Recipe = TypeVar("Recipe", Pegasos, Kernel)

_SIGNS: dict[Any, int] = {True: 1, False: -1, -1: -1}
_LARGEST_NORM = 1e12
_LONGEST_BACKLOG = 8192
_OVERFLOWED = "The weights have overflowed. Start a new model, and scale its features."


def checked_recipe(kind: type[Recipe], variance_weight: float | None, **settings: Any) -> Recipe:
    """A `variance_weight` of None is the thesis's."""
    settings |= {"name": "estimator", "variance_weight": variance_weight or 0.0}
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
    try:
        recipe = msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"A parameter is unusable: {error}") from None
    if variance_weight is None:
        return msgspec.structs.replace(recipe, variance_weight=thesis_variance_weight(recipe.regularization))
    return recipe


class BoundedClassifier(base.Classifier):
    """A binary classifier that scores each example before it learns from it, and bounds the risk of those scores."""

    def __init__(self, delta: float, constant: float = 0.0) -> None:
        check_probability("delta", delta)
        self.delta = delta
        self._keys: dict[FeatureName, float] = {}
        self._names: list[FeatureName] = []  # of the last example: most streams repeat one list of features
        self._head = array("d", [0, 0, 0])  # how a row with those names begins
        self._all_known = True
        self._largest_norm = 0.0
        self._backlog = array("d", [HEADER, constant])
        self._uncounted = HEADER  # where the rows begin that the board has not seen
        self._board = Board(duels=False)

    @property
    def error(self) -> Interval:
        """The rate of mistakes so far: `count`, `estimate`, `lower` and `upper`."""
        return self._tally().error(self.delta)

    @property
    def false_positive(self) -> Interval:
        return self._tally().false_positive(self.delta)

    @property
    def false_negative(self) -> Interval:
        return self._tally().false_negative(self.delta)

    @property
    def ranking(self) -> Interval:
        """The rate at which a negative example outscores a positive one."""
        return self._tally().ranking(self.delta)

    @property
    def hinge(self) -> Interval:
        """The hinge loss clipped at 2, with its instantaneous `variance` (5.21, 5.22)."""
        return self._tally().hinge(self.delta)

    def score_one(self, x: Example) -> float:
        """Above 0 for True."""
        backlog = self._backlog
        end = len(backlog)
        try:
            self._add(x, 0)
            self._run()
            score = backlog[end + SCORE]
        finally:
            del backlog[end:]
        if not isfinite(score):
            raise InputError(_OVERFLOWED)
        return score

    def predict_one(self, x: Example, **kwargs: Any) -> bool:
        return self.score_one(x) > 0

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[ClfTarget, float]:
        """The logistic function of the score. It orders examples, but is not calibrated."""
        probability = 0.5 + 0.5 * tanh(0.5 * self.score_one(x))
        return {False: 1 - probability, True: probability}

    def learn_one(self, x: Example, y: ClfTarget) -> None:
        self._add(x, _sign(y))
        if len(self._backlog) > _LONGEST_BACKLOG:
            self._catch_up()

    def predict_many(self, X: Any) -> Any:
        return dataframe.to_native_series(self._score_many(X) > 0, name=None, like=dataframe.into_frame(X))

    def predict_proba_many(self, X: Any) -> Any:
        probabilities = 0.5 + 0.5 * np.tanh(0.5 * self._score_many(X))
        return dataframe.to_native_frame({False: 1 - probabilities, True: probabilities}, like=dataframe.into_frame(X))

    def learn_many(self, X: Any, y: Any) -> None:
        """The same as `learn_one` on each row of a pandas or Polars frame in turn."""
        targets = np.asarray(y)
        if targets.shape != (len(X),):
            raise InputError(f"X has {len(X)} rows, but y has the shape {targets.shape}. Give one label a row.")
        plain = targets.dtype.kind in "biuf" and ((targets == 0) | (abs(targets) == 1)).all()
        self._add_many(X, np.where(targets == 1, 1, -1) if plain else [_sign(label) for label in targets.tolist()])
        self._catch_up()

    @abstractmethod
    def _reserve(self, keys: int) -> None:
        """Make room for this many keys."""

    @abstractmethod
    def _run(self) -> None:
        """Score the backlog's unlearned rows, and learn from their labelled pairs."""

    def _judged(self, scores: Floats, labels: Labels) -> tuple[Floats, ...]:
        """The scores to keep sums of, one a lane."""
        return (scores,)

    def _add(self, x: Example, label: int) -> None:
        values, names = [*x.values()], [*x]
        try:
            norm = hypot(*values)
        except (TypeError, OverflowError):
            norm = inf
        if not norm <= _LARGEST_NORM:
            raise _unusable(x)
        if names != self._names or (label and not self._all_known):
            self._meet(names, bool(label))
        if label and norm > self._largest_norm:
            self._largest_norm = norm
        row = self._head[:]
        row.fromlist(values)
        row[LABEL] = label
        self._backlog += row

    def _add_many(self, frame: Any, labels: Any = None) -> None:
        names, learning = list(frame.columns), labels is not None
        if len(set(names)) < len(names):
            raise InputError(f"Two columns are named {max(names, key=names.count)!r:.40}. Give each its own name.")
        try:
            values = np.asarray(frame.to_numpy(), np.float64)
        except (TypeError, ValueError, OverflowError):
            raise _unusable({name: max(frame[name], key=_size) for name in names}) from None
        squares = np.einsum("ij,ij->i", values, values)
        if not (norm := sqrt(squares.max(initial=0.0))) <= _LARGEST_NORM:
            raise _unusable(dict(zip(names, values[squares.argmax()], strict=True)))
        self._meet(names, learning)
        keys = np.array(self._head[KEYS:])
        order, rows = keys.argsort(), np.empty((len(values), KEYS + 2 * len(names)))
        rows[:, : KEYS + len(names)] = [0, 0, len(names), *keys[order]]
        rows[:, KEYS + len(names) :] = values[:, order]
        if learning:
            rows[:, LABEL], self._largest_norm = labels, max(self._largest_norm, norm)
        self._backlog.frombytes(rows.reshape(-1).view(np.uint8).data)

    def _score_many(self, frame: Any) -> Floats:
        end = len(self._backlog)
        try:
            self._add_many(frame)
            self._run()
            return _finite(outcomes(self._backlog, end)[0])
        finally:
            del self._backlog[end:]

    def _meet(self, names: list[FeatureName], learning: bool) -> None:
        known = self._keys
        if learning and (new := [*filterfalse(known.__contains__, names)]):
            for name in sorted(new, key=repr):  # so that the order of features changes no rounding
                known[name] = float(len(known) + FIRST_KEY)
            self._reserve(len(known) + FIRST_KEY)
        keys = [*map(known.get, names, repeat(0.0))]
        self._names, self._head, self._all_known = names, array("d", [0, 0, len(keys), *keys]), all(keys)

    def _tally(self, lane: int = 0) -> Tally:
        self._catch_up()
        return self._board.standing(lane, self.delta, self.delta).all

    def _catch_up(self) -> None:
        """Learn and count the backlog. Only an example that has no partner yet stays in it."""
        self._run()
        backlog = self._backlog
        scores, labels = outcomes(backlog, self._uncounted)
        lanes = np.zeros((len(scores), WIDTH))
        for lane, judged in enumerate(self._judged(_finite(scores), labels)):
            lanes[:, lane] = judged
        self._board.count(lanes, labels)
        del backlog[HEADER : int(backlog[UNLEARNED])]
        backlog[UNLEARNED], self._uncounted = HEADER, len(backlog)


def _sign(label: Any) -> int:
    try:
        return _SIGNS[label]
    except (KeyError, TypeError):
        raise InputError(f"The label {label!r:.40} is none of True, False, 1, 0 and -1.") from None


def _size(value: Any) -> float:
    """|value|, or infinity for what is not a number."""
    try:
        return inf if isnan(value) else fabs(value)
    except (TypeError, OverflowError):
        return inf


def _unusable(x: Example) -> InputError:
    return InputError(
        f"The feature {max(x, key=lambda name: _size(x[name]))!r:.40} is not a number, or takes its example's norm "
        f"past {_LARGEST_NORM:g}. Encode categories, leave out missing values and scale the rest."
    )


def _finite(scores: Floats) -> Floats:
    if not isfinite(scores.sum()):
        raise InputError(_OVERFLOWED)
    return scores
