"""The compiled loop that trains one linear learner on a backlog, and sums the weights that scored its pairs.

The learner keeps w = scale × weights. A weight changes only when its feature appears, so its share of the sum is
added then, from the sum of the scales since, and an example still costs only its non-zeros.
"""

from typing import Any

import numpy as np

from riskrace.arrays import Floats, Labels
from riskrace.compiled import inlined, kernel
from riskrace.estimators.backlog import Backlog, settle, unlearned
from riskrace.lanes import WIDTH
from riskrace.learners.pair_step import DELAY, PAIRS, REGULARIZATION, SCALE, LinearState, score_and_train
from riskrace.records.batch import Features

# Columns of `ledger`, which has a row a key: the sum so far, the sum of scales at that time, and the weight since.
ADDED, SINCE, HELD = range(3)
# Row 0 is no feature's. It keeps the sum of scales, the sum of the examples' squared norms, and a setting: if it is
# not 0, the first step is that over the mean squared norm.
_SCALES, _SQUARES, RELATIVE_STEP = (0, SINCE), (0, ADDED), (0, HELD)


def summed_weights(ledger: Floats) -> Floats:
    """Over the pairs learned, the sum of the weights that scored each."""
    sums: Floats = ledger[:, ADDED] + ledger[:, HELD] * (ledger[_SCALES] - ledger[:, SINCE])
    return sums


@inlined
def _add(state: LinearState, ledger: Floats, key: int) -> None:
    ledger[key, ADDED] += ledger[key, HELD] * (ledger[_SCALES] - ledger[key, SINCE])
    ledger[key, SINCE], ledger[key, HELD] = ledger[_SCALES], state.number_weights[key, 0]


@inlined
def _fit_step(state: LinearState, ledger: Floats, numbers: Floats) -> None:
    """Suit the step to the examples so far, those of the coming pair included."""
    squares = ledger[_SQUARES]
    for number in numbers:
        squares += number * number
    ledger[_SQUARES], mean = squares, squares / (2 * state.levels[PAIRS, 0] + 2)
    state.settings[DELAY, 0] = mean / (ledger[RELATIVE_STEP] * state.settings[REGULARIZATION, 0])


@inlined
def _run_pairs(state: LinearState, ledger: Floats, rows: Features, labels: Labels, lanes: Floats) -> None:
    starts, keys, number_starts, number_keys, numbers = rows
    for first in range(0, len(lanes), 2):
        stop, scale = min(first + 2, len(lanes)), state.levels[SCALE, 0]
        pair = Features(starts[: stop - first + 1], keys, number_starts[first : stop + 1], number_keys, numbers)
        learns = first + 2 <= len(labels)
        if learns and ledger[RELATIVE_STEP]:
            _fit_step(state, ledger, numbers[number_starts[first] : number_starts[stop]])
        score_and_train(state, pair, labels[first:stop], lanes[first:stop])
        if not learns:
            continue
        ledger[_SCALES] += scale
        if state.levels[SCALE, 0] < scale:
            for cell in range(number_starts[first], number_starts[stop]):
                if state.number_weights[number_keys[cell], 0] != ledger[number_keys[cell], HELD]:
                    _add(state, ledger, number_keys[cell])
        else:  # the scale may have been folded into every weight
            for key in range(1, len(ledger)):
                _add(state, ledger, key)
                ledger[key, SINCE] = 0.0
            ledger[_SCALES] = 0.0


@kernel
def run(arrays: tuple[Any, ...], ledger: Floats, backlog: Backlog) -> None:
    """Score and learn what is new in `backlog`. `arrays` are a LinearState's, with a row for each of `ledger`."""
    starts, keys, values, labels = unlearned(backlog)
    lanes = np.empty((len(starts) - 1, WIDTH))
    rows = Features(np.zeros(3, np.int64), keys[:0], starts, keys, values)
    _run_pairs(LinearState(*arrays), ledger, rows, labels, lanes)
    settle(backlog, lanes[:, 0], len(labels))
