"""The library against River, one example at a time and in batches: python -m benchmarks.estimators"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from river import datasets, feature_extraction, linear_model, neighbors, preprocessing

from riskrace import load_model
from riskrace.engine.engine import Engine
from riskrace.engine.spec import Policy
from riskrace.estimators import PegasosV, PegasosVK
from riskrace.records.reader import Reader
from riskrace.store.models import save_model

ROUNDS = 7


def compare(title, count, runs):
    """Time `runs` in turn, each on `count` examples. The first is River's."""
    seconds = dict.fromkeys(runs, np.inf)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.thread_time()
            run()
            seconds[name] = min(seconds[name], time.thread_time() - start)
    print(f"\n{title}")
    rivers = next(iter(seconds.values()))
    for name, spent in seconds.items():
        print(f"  {name:44} {1e6 * spent / count:8.2f} µs  {rivers / spent:6.2f} × River's speed", flush=True)


def one_at_a_time(kind, examples):
    def run():
        model = kind()
        for x, y in examples:
            model.predict_one(x)
            model.learn_one(x, y)

    return run


def in_batches(kind, batches, predict=True):
    def run():
        model = kind()
        for frame, labels in batches:
            if predict:
                model.predict_many(frame)
            model.learn_many(frame, labels)

    return run


def texts(count, words):
    """Labelled texts whose words follow Zipf's law, a little differently in each class."""
    rng = np.random.default_rng(0)
    labels = rng.random(count) < 0.3
    ranks = rng.zipf(1.3, (count, words)) % 20_000 + 3 * labels[:, None]
    return [" ".join(f"w{rank:x}" for rank in row) for row in ranks], labels.tolist()


def numbers():
    scaler, examples = preprocessing.StandardScaler(), []
    for x, y in list(datasets.Phishing()) * 16:
        scaler.learn_one(x)
        examples.append((scaler.transform_one(x), y))
    frame, labels = pd.DataFrame([x for x, _ in examples]), pd.Series([y for _, y in examples])

    def batches(size):
        return [(frame[at : at + size], labels[at : at + size]) for at in range(0, len(frame), size)]

    kinds = linear_model.LogisticRegression, PegasosV
    runs = {f"{kind.__name__}, one at a time": one_at_a_time(kind, examples) for kind in kinds}
    runs |= {f"{kind.__name__}, batches of 1,000": in_batches(kind, batches(1000)) for kind in kinds}
    compare("Predict and learn, 9 numbers", len(examples), runs)
    for size in (100, 1000, 10_000):
        runs = {kind.__name__: in_batches(kind, batches(size), predict=False) for kind in kinds}
        compare(f"learn_many alone, batches of {size:,}", len(examples), runs)
    bananas = list(datasets.Bananas().take(2000))
    nearest = lambda: neighbors.KNNClassifier(15, neighbors.LazySearch(window_size=512))  # noqa: E731
    runs = {"KNNClassifier, the last 512 examples": nearest, "PegasosVK": lambda: PegasosVK(width=0.3)}
    compare("Predict and learn, Bananas", len(bananas), {k: one_at_a_time(kind, bananas) for k, kind in runs.items()})


def text(count, words):
    documents, labels = texts(count, words)
    records = [{"text": document, "label": label} for document, label in zip(documents, labels, strict=True)]
    examples = [(feature_extraction.BagOfWords().transform_one(record["text"]), record["label"]) for record in records]
    runs = {kind.__name__: one_at_a_time(kind, examples) for kind in (linear_model.LogisticRegression, PegasosV)}
    compare(f"Predict and learn, bags of {words} words", count, runs)

    pipeline, engine = feature_extraction.TFIDF() | linear_model.LogisticRegression(), Engine(Policy())
    for document, label in zip(documents, labels, strict=True):
        pipeline.learn_one(document, label)
    engine.learn(Reader().records(records).batch)
    with tempfile.TemporaryDirectory() as folder:
        save_model(engine.freeze_leader(), Path(folder) / "model")
        model = load_model(Path(folder) / "model")
    records = [{"text": document} for document in documents]
    runs = {
        "TFIDF | LogisticRegression": lambda: [pipeline.predict_proba_one(document) for document in documents],
        "load_model(...).score": lambda: [model.score(record) for record in records],
        "load_model(...).score_many": lambda: model.score_many(records),
    }
    compare(f"Score texts of {words} words", count, runs)


if __name__ == "__main__":
    print(f"CPU time per example, best of {ROUNDS} rounds")
    numbers()
    text(3000, 16)
    text(500, 300)
