"""`replay` with the whole default field, against one model of Vowpal Wabbit and one of River. Starting counts."""

import json
import random
import time
from itertools import islice

from river import feature_extraction, linear_model

from benchmarks.inputs import BODY, SHORT, corpus, labelled_texts, records_of, texts, write_numbers, write_texts
from benchmarks.measuring import costs, ratio_row, replay, wabbit


def river_rate(examples):
    """Examples per CPU-second, already in memory and with River already imported."""
    model, started = feature_extraction.TFIDF() | linear_model.LogisticRegression(), time.process_time()
    for text, spam in examples:
        model.predict_one(text)
        model.learn_one(text, spam)
    return len(examples) / (time.process_time() - started)


def text_rows(folder, name, examples, repeats=1):
    examples = list(examples)
    ours, theirs = write_texts(folder, examples, repeats)
    ours, theirs = costs(replay(ours), wabbit(theirs))
    yield ratio_row(f"{name}: Vowpal Wabbit", f"{ours}; against {theirs}", theirs.cpu / ours.cpu, 2)
    rate, river = len(examples) * repeats / ours.cpu, river_rate(list(islice(examples, 3000)))
    yield ratio_row(f"{name}: River", f"{rate:,.0f} per CPU-s; against {river:,.0f}", rate / river, 100)


def mail_rows(folder, path, repeats=5):
    records, plain = records_of(path), folder / "mails.jsonl"
    plain.write_text("".join(json.dumps(record | {"id": None}) + "\n" for record in records) * repeats)
    river = river_rate(labelled_texts(records)[::3])
    forms = ("in xz", path, len(records)), (f"uncompressed, {repeats} times over", plain, repeats * len(records))
    for name, file, count in forms:
        (cost,) = costs(replay(file))
        figures = f"{cost}, {count / cost.cpu:,.0f} per CPU-s; against {river:,.0f}"
        yield ratio_row(f"{len(records):,} raw mails, {name}: River", figures, count / cost.cpu / river, 10)


def rows(folder, seed):
    yield from text_rows(folder, "10,000 short texts", texts(10_000, SHORT, seed))
    yield from text_rows(folder, "1 million short texts", texts(1_000_000, SHORT, seed))
    yield from text_rows(folder, "5 million short texts", texts(5_000_000, SHORT, seed))
    yield from text_rows(folder, "200,000 bodies of 1.6 kB", texts(200_000, BODY, seed))
    if path := corpus("sms.jsonl"):
        messages = labelled_texts(records_of(path))
        yield from text_rows(folder, "SMS 180 times over, 1 million", messages, repeats=180)
    if path := corpus("newsgroups-train.jsonl.xz"):
        posts = [(each["text"], each["label"].startswith("sci.")) for each in records_of(path)]
        random.Random(seed).shuffle(posts)
        yield from text_rows(folder, "Newsgroups 18 times over, 200,000", posts, repeats=18)

    table, sparse, theirs = write_numbers(folder, 2_000_000, seed)
    *ours, theirs = costs(replay(table), replay(sparse), wabbit(theirs, "--loss_function", "logistic"))
    for name, cost in zip(("CSV", "svmlight"), ours, strict=True):
        yield ratio_row(
            f"2 million rows of 10 numbers, {name}: Vowpal Wabbit",
            f"{cost}; against {theirs}",
            theirs.cpu / cost.cpu,
            1,
        )

    if path := corpus("spamassassin.jsonl.xz"):
        yield from mail_rows(folder, path)
