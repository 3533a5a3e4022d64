import math

import numpy as np
import pytest
from scipy.stats import binom

from riskrace.bounds.selection import (
    held_out_bounds,
    localised_excess,
    margin_excess,
    rademacher_penalties,
    select,
    vc_penalties,
)
from riskrace.errors import InputError

DELTA, SAMPLES = 0.1, 300
CUTS = np.linspace(0, 1, 41)


def noisy_threshold(random, count, noise):
    """Each cut's mistakes and its true risk, when the label is x > 1/2 flipped with probability `noise`."""
    x = random.random(count)
    y = (x > 0.5) ^ (random.random(count) < noise)
    return (x > CUTS[:, None]) != y, noise + (1 - 2 * noise) * np.abs(CUTS - 0.5)


@pytest.mark.parametrize("count", [2, 30, 500])
def test_the_exact_chance_that_a_held_out_bound_misses_is_within_its_share_at_every_risk(count):
    mistakes = np.arange(count + 1)
    bounds = np.array([held_out_bounds([np.arange(count) < made] * 5, DELTA)[0] for made in mistakes])
    for risk in np.linspace(0.001, 0.999, 200):
        assert binom.pmf(mistakes, count, risk)[bounds < risk].sum() <= DELTA / 5


def test_the_held_out_bound_covers_the_luckiest_of_many_equal_models_where_a_lone_bound_does_not():
    random = np.random.default_rng(0)
    shared, alone = [], []
    for _ in range(40):
        losses = random.random((1000, 1000), np.float32) < 0.5
        luckiest = select(held_out_bounds(losses, 0.5))
        shared.append(luckiest.bound >= 0.5)
        alone.append(held_out_bounds(losses[[luckiest.model]], 0.5)[0] >= 0.5)
    assert np.mean(alone) < 0.5 < 0.9 <= np.mean(shared)


@pytest.mark.parametrize("penalty", ["vc", "rademacher"])
def test_penalised_training_error_covers_the_risk_of_histograms_that_overfit(penalty):
    random, count, cells = np.random.default_rng(1), 1024, 2 ** np.arange(1, 10)
    held, unpenalised, chosen = [], [], []
    for _ in range(SAMPLES):
        x = random.random(count)
        y = (x * 4 % 2 > 1) ^ (random.random(count) < 0.2)
        errors, risks, complexities = [], [], []
        for size in cells:
            cell = (x * size).astype(int)
            examples = np.bincount(cell, minlength=size)
            votes = 2 * np.bincount(cell, y, size) > examples
            errors.append(np.mean(votes[cell] != y))
            risks.append(0.2 + 0.6 * np.mean(np.repeat(votes, 512 // size) != (np.arange(512) // 128 % 2)))
            complexities.append(np.sqrt(examples).sum() / (2 * count))  # E|Σ signs| ≤ √examples in each cell
        added = (
            vc_penalties(cells, count, DELTA) if penalty == "vc" else rademacher_penalties(complexities, count, DELTA)
        )
        selection = select(errors + added)
        held.append((selection.bounds >= risks).all())
        unpenalised.append(min(errors) >= risks[np.argmin(errors)])
        chosen.append(cells[selection.model])
    assert np.mean(held) >= 1 - DELTA > np.mean(unpenalised)
    assert set(chosen) == {4}


@pytest.mark.parametrize(("count", "noise"), [(50, 0.3), (1000, 0.4), (1000, 0.05)])
def test_both_localised_bounds_cover_the_excess_risk(count, noise):
    random, held = np.random.default_rng(2), []
    for _ in range(SAMPLES):
        losses, risks = noisy_threshold(random, count, noise)
        chosen, bound = localised_excess(losses, DELTA)
        excess = risks[chosen] - risks.min()
        held.append([excess <= bound, excess <= margin_excess(count, len(CUTS), 1 - 2 * noise, DELTA)])
    assert (np.mean(held, axis=0) >= 1 - DELTA).all()


def test_the_localised_bound_is_far_below_the_global_one_when_the_models_are_alike():
    losses, risks = noisy_threshold(np.random.default_rng(3), 20_000, 0.3)
    assert localised_excess(losses)[1] < (select(held_out_bounds(losses)).bound - risks.min()) / 2
    assert localised_excess(losses[:1]) == (0, 0)


def test_the_margin_bound_solves_its_equation():
    excess, level = margin_excess(5000, 40, 0.5), math.log(40 / 0.05)
    assert excess == pytest.approx(math.sqrt(2 * level * excess / (0.5 * 5000)) + 2 * level / (3 * 5000))


def test_a_bound_no_better_than_guessing_is_called_vacuous():
    assert select(0.01 + vc_penalties([2000], 1000))[1:] == (1, [1], True)
    assert select([0.3, 0.2], baseline=0.13).vacuous
    assert not select([0.3, 0.2]).vacuous
    assert select(held_out_bounds(np.zeros((3, 0)))).vacuous


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: held_out_bounds([[0, 1.5]]), "between 0 and 1"),
        (lambda: held_out_bounds([[0, np.nan]]), "between 0 and 1"),
        (lambda: held_out_bounds([0, 1]), "a row a model"),
        (lambda: held_out_bounds([[0, 1]], delta=1), "delta"),
        (lambda: vc_penalties([1, 2], 10, code_lengths=[0.1, 0.1]), "add up to at most 1"),
        (lambda: vc_penalties([0], 10), "dimensions"),
        (lambda: rademacher_penalties([-0.1], 10), "complexities"),
        (lambda: margin_excess(10, 2, 0), "margin"),
        (lambda: select([0.1, np.nan]), "bounds"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
