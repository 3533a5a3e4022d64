"""The examples that two races need to drop each loser among River's models: python -m benchmarks.race"""

from statistics import median

from river import linear_model, model_selection, naive_bayes, preprocessing
from river.compose import Select
from river.datasets import synth

from riskrace.estimators import BernsteinRaceClassifier

DELTA, SEEDS, LONGEST = 0.05, range(3), 200_000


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


def error(model, stream, count=10_000):
    mistakes = 0
    for x, y in stream.take(count):
        mistakes += model.predict_one(x) != y
        model.learn_one(x, y)
    return mistakes / count


def main():
    print(f"δ = {DELTA}; examples until a model is dropped, or {LONGEST:,} if it never is")
    for contest in (three_kinds, fewer_features):
        print(f"\n{contest.__name__:24} seed  error  Hoeffding  Bernstein  ratio")
        ratios = []
        for seed in SEEDS:
            models, _ = contest(seed)
            errors = {name: error(model, contest(seed)[1]) for name, model in models.items()}
            theirs = examples_to_drop(model_selection.HoeffdingRaceClassifier, *contest(seed))
            ours = examples_to_drop(BernsteinRaceClassifier, *contest(seed))
            for name, rate in errors.items():
                row = f"{name:24} {seed:4} {rate:6.1%}"
                if name in ours or name in theirs:
                    slow, fast = theirs.get(name, LONGEST), ours.get(name, LONGEST)
                    ratios.append(slow / fast)
                    row += f" {slow:10,} {fast:10,} {ratios[-1]:6.1f}"
                print(row, flush=True)
        print(f"ratio: median {median(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
