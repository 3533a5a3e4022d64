"""The examples that two races need to drop each loser among River's models."""

from river import linear_model, model_selection, naive_bayes, preprocessing
from river.compose import Select
from river.datasets import synth

from benchmarks.measuring import Row, ratio_row, river_mistakes
from riskrace.estimators import BernsteinRaceClassifier

DELTA, RUNS, LONGEST = 0.05, 3, 200_000
SAMPLE = 10_000  # examples on which a model's error is measured


def logistic(*features):
    return Select(*features) | preprocessing.StandardScaler() | linear_model.LogisticRegression()


def three_kinds(seed):
    models = {
        "logistic": logistic(0, 1, 2),
        "naive Bayes": naive_bayes.GaussianNB(),
        "passive-aggressive": preprocessing.StandardScaler() | linear_model.PAClassifier(C=0.1),
    }
    return models, synth.SEA(noise=0.05, seed=seed)


def fewer_features(seed):
    models = {f"logistic on {count} of 20": logistic(*range(count)) for count in (20, 16)}
    return models, synth.Hyperplane(seed=seed, n_features=20, n_drift_features=0, noise_percentage=0.05)


def examples_to_drop(kind, models, stream):
    """For each model that the race drops, after how many examples."""
    race, dropped = kind(list(models.values()), delta=DELTA), {}
    for seen, (x, y) in enumerate(stream.take(LONGEST), 1):
        race.learn_one(x, y)
        living = set(map(id, race.active_models))
        dropped = {name: seen for name, model in models.items() if id(model) not in living} | dropped
        if len(living) == 1:
            break
    return dropped


def losers(contest, seed):
    """For each model that either race drops: its extra error, and the examples that River's race and ours need."""
    models, _ = contest(seed)
    errors = {name: river_mistakes(model, contest(seed)[1].take(SAMPLE)) / SAMPLE for name, model in models.items()}
    theirs = examples_to_drop(model_selection.HoeffdingRaceClassifier, *contest(seed))
    ours = examples_to_drop(BernsteinRaceClassifier, *contest(seed))
    for name in theirs | ours:
        yield errors[name] - min(errors.values()), theirs.get(name, LONGEST), ours.get(name, LONGEST)


def summary(contest, seed):
    """The figures of several runs in words, and the least of the ratios."""
    results = [loser for run in range(RUNS) for loser in losers(contest, seed + run)]
    extra, theirs, ours = zip(*results, strict=True)
    figures = (
        f"{min(ours):,} to {max(ours):,} examples; against {min(theirs):,} to {max(theirs):,}; "
        f"losers {100 * min(extra):.0f} to {100 * max(extra):.0f} points behind"
    )
    return figures, min(slow / fast for _, slow, fast in results)


def rows(_, seed):
    measure = "`BernsteinRaceClassifier`, {}: `HoeffdingRaceClassifier`"
    yield ratio_row(measure.format("three kinds of model on SEA"), *summary(three_kinds, seed), 10)
    figures, ratio = summary(fewer_features, seed)
    yield Row(measure.format("20 features and 16 on Hyperplane"), figures, f"{ratio:.3g}×")
