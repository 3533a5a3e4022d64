import heapq
import random
from dataclasses import replace

import numpy as np
import pytest

from riskrace.engine.events import Labelled, Scanned, TimePassed
from riskrace.learners.recipes import Adaptive
from riskrace.records.decoded import Purpose
from tests.streams import READER, batch_of, message, messages, new_engine, restarted, state_bytes, status_of, view_of

DAY = 86_400


def scanned(records, time=0.0, rate=1.0):
    decoded = READER.records(records, Purpose.scan)
    return Scanned(decoded.batch, decoded.references, float(time), rate)


def labelled(id, label, source="audit"):
    return Labelled(batch_of([{"id": id, "label": label, "source": source}], Purpose.label), {})


def with_ids(records, prefix="m"):
    return [record | {"id": f"{prefix}{number}"} for number, record in enumerate(records)]


def judged(engine):
    return status_of(engine)["leader"]["error"]["count"]


def test_audits_count_in_scan_order_and_once():
    engine = new_engine()
    engine.apply(scanned(with_ids(messages(3))))
    counts = []
    for id, label in (("m2", "ham"), ("m1", "ham"), ("m0", "ham"), ("m0", "ham"), ("m0", "spam")):
        engine.apply(labelled(id, label))
        counts.append(judged(engine))
    status = status_of(engine)
    assert counts == [0, 0, 3, 3, 3]
    assert [status[key] for key in ("judged_at", "examples", "repeats", "reversals")] == ["scan", 4, 1, 1]


def test_a_scan_that_was_not_drawn_never_counts():
    engine = new_engine()
    engine.apply(scanned(with_ids(messages(1)), rate=0))
    engine.learn(batch_of(with_ids(messages(1))))
    assert (status_of(engine)["examples"], judged(engine), status_of(engine)["scans"]["joined"]) == (1, 0, 1)


def test_a_complaint_does_not_answer_an_audit_and_the_answer_does_not_train_again():
    engine = new_engine()
    engine.apply(scanned(with_ids(messages(1))))
    engine.apply(labelled("m0", "spam", "complaint"))
    assert (judged(engine), len(list(engine.open_audits()))) == (0, 1)
    engine.apply(labelled("m0", "spam"))
    assert (judged(engine), len(list(engine.open_audits())), engine.examples) == (1, 0, 1)


@pytest.mark.parametrize("joined_first", [True, False])
def test_a_stamped_complaint_counts_once_though_its_scan_expires(joined_first):
    engine = new_engine()
    engine.apply(scanned([{"id": "m0", "mail": "Subject: offer\n\nBuy\n"}], rate=0))
    stored = batch_of([{"mail": "X-Riskrace-Id: m0\nSubject: offer\n\nBuy\nA footer\n", "label": 1}], Purpose.label)
    complaint = replace(stored, ids=stored.digests)
    if joined_first:
        engine.learn(complaint)
    engine.apply(TimePassed(1000.0 * DAY))
    engine.learn(complaint)
    engine.learn(complaint)
    assert (engine.examples, status_of(engine)["scans"]["joined"]) == (1, joined_first)


def test_a_bare_label_with_no_scan_is_rejected():
    engine = new_engine()
    engine.apply(labelled("nobody", "spam"))
    assert status_of(engine)["rejected_by_reason"] == {"unknown_scan": 1}


def test_the_share_drawn_follows_the_rate_and_not_the_content():
    draws = [
        [answer.audit for answer in new_engine().apply(scanned(with_ids(messages(2000, seed)), rate=0.1))]
        for seed in (0, 1)
    ]
    assert draws[0] == draws[1]
    assert 160 < sum(draws[0]) < 240


def test_scan_time_figures_replace_label_time_ones():
    engine = new_engine()
    engine.learn(batch_of(messages(500)))
    engine.apply(scanned(with_ids(messages(1, seed=1))))
    engine.apply(labelled("m0", "ham"))
    engine.learn(batch_of(messages(500, seed=2)))
    status = status_of(engine)
    assert {model["error"]["count"] for model in (status["leader"], *status["learners"], *status["hypotheses"])} == {1}


def test_audits_with_no_scan_still_choose_the_leader_once_figures_are_from_scan_time():
    engine = new_engine(learners=(Adaptive(name="idle", step=1e-9, damping=1e6), Adaptive(name="keen")))
    engine.apply(scanned(with_ids(messages(1))))
    engine.apply(labelled("m0", "ham"))
    engine.learn(batch_of(messages(500)))
    status = status_of(engine)
    assert (judged(engine), status["scans"]["unscanned_audits"], status["leader"]["learner"]) == (1, 500, "keen")


def test_an_unanswered_scan_leaves_label_time_figures_alone_and_counts_once_another_is_answered():
    engine, records = new_engine(), with_ids(messages(4))
    engine.learn(batch_of(messages(100)))
    engine.apply(scanned(records[:3]))
    engine.apply(TimePassed(4 * DAY))
    engine.learn(batch_of(messages(100, seed=1)))
    assert (status_of(engine)["judged_at"], judged(engine)) == ("label", 200)
    engine = restarted(engine)
    engine.apply(scanned(records[3:], time=4 * DAY))
    engine.apply(labelled("m3", "ham"))
    status = status_of(engine)
    assert (status["judged_at"], status["audits"]) == ("scan", {"answered": 1, "unanswered": 3})


def test_a_threshold_in_the_making_starts_again_on_scanned_ham():
    engine = new_engine(fp_budget=0.1)
    engine.learn(batch_of(messages(3000)))
    for seed in range(1, 9):
        records = with_ids(messages(25, seed, spam_share=0), prefix=f"{seed}-")
        engine.apply(scanned(records))
        engine.learn(batch_of(records))
    certified = [event["evidence"] for event in view_of(engine).events if event["at"] > 3000]
    hams = [evidence["hams"] for evidence in certified if evidence.get("reason") == "certified"]
    assert hams
    assert max(hams) <= 200


def test_a_scan_never_judges_a_hypothesis_frozen_after_it():
    engine, records = new_engine(), with_ids(messages(400))
    engine.apply(scanned(records))
    engine.learn(batch_of(records))
    status = status_of(engine)
    assert status["hypotheses"]
    assert {each["error"]["count"] for each in status["hypotheses"]} == {0}
    assert status["leader"]["false_negative"]["estimate"] == 1  # at scan time it had learned nothing


def test_an_uncorrected_scan_trains_with_the_incumbents_verdict():
    engine = new_engine(incumbent="old")
    rivals = [{"old": {"spam": True}}, {"old": {"spam": False}}, {"old": {"spam": False}}, {"other": {"spam": True}}]
    engine.apply(scanned(with_ids([{"text": "hello", "rivals": each} for each in rivals]), rate=0))
    engine.apply(labelled("m2", "spam", "complaint"))
    assert engine.next_deadline == DAY
    engine.apply(TimePassed(DAY))
    assert view_of(engine).counted.tolist() == [[0, 0], [0, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize("reported", ["m0", "m2"])
def test_one_complaint_corrects_every_scan_of_the_same_mail(reported):
    engine, record = new_engine(), {"mail": "Subject: offer\n\nBuy\n", "rivals": {"old": {"spam": False}}}
    engine.apply(scanned(with_ids([record] * 3), rate=0))
    engine.apply(labelled(reported, "spam", "complaint"))
    engine.apply(TimePassed(DAY))
    assert view_of(engine).counted.sum(axis=0).tolist() == [0, 1]


@pytest.mark.parametrize("limit", [{"max_scans": 20}, {"max_scan_bytes": 8_000}])
def test_scans_stay_within_their_limits_and_audits_crowded_out_count_as_unanswered(limit):
    engine = new_engine(**limit)
    engine.apply(scanned(with_ids(messages(200))))
    status = status_of(engine)
    assert status["scans"]["held"] <= 20
    assert status["audits"]["unanswered"] + status["scans"]["awaiting_audit"] == 200
    engine.apply(TimePassed(100 * DAY))
    assert (status_of(engine)["scans"]["held"], engine.next_deadline) == (0, np.inf)


def operator(seed, count, audit_rate, engine, restart_share=0.0):
    """Mail through a filter that errs on 8%. Users report only its mistakes. Auditors answer later, and less
    often, when the leader was wrong. Returns the engine, and (spam, leader flagged, filter flagged) by message."""
    chance, restarts, due, truth = random.Random(seed), random.Random(0), [], []
    for now in range(count):
        spam = chance.random() < 0.4
        flagged = spam != (chance.random() < 0.08)
        record = {"id": now, "text": message(chance, spam, strays=0.03), "rivals": {"filter": {"spam": flagged}}}
        (answer,) = engine.apply(scanned([record], now, audit_rate))
        truth.append((spam, answer.score > 0, flagged))
        wrong = (answer.score > 0) != spam
        if flagged != spam and chance.random() < 0.7:
            heapq.heappush(due, (now + chance.randint(1, 150), now, spam, "complaint"))
        if answer.audit and chance.random() < (0.5 if wrong else 0.97):
            heapq.heappush(due, (now + chance.randint(1, 250 if wrong else 50), now, spam, "audit"))
        while due and due[0][0] <= now:
            engine.apply(labelled(*heapq.heappop(due)[1:]))
        if now % 50 == 0:
            engine.apply(TimePassed(now))
        if restarts.random() < restart_share:
            engine = restarted(engine)
    return engine, np.array(truth)


@pytest.mark.parametrize(("seed", "count", "audit_rate"), [(0, 15_000, 0.02), (1, 4000, 0.5)])
def test_bounds_cover_the_true_rates_under_biased_feedback(seed, count, audit_rate):
    engine, truth = operator(seed, count, audit_rate, new_engine(auto_after=200, audit_deadline=300))
    status, spam = status_of(engine), truth[:, 0]
    assert status["audits"]["unanswered"] > 0
    for model, flagged in ((status["leader"], truth[:, 1]), (status["rivals"]["filter"], truth[:, 2])):
        rates = {"error": flagged != spam, "false_positive": flagged[~spam], "false_negative": ~flagged[spam]}
        for loss, losses in rates.items():
            assert model[loss]["lower"] <= losses.mean() <= model[loss]["upper"] < 0.5
    spam, flagged = truth[count // 2 :, :2].T
    assert flagged[~spam].mean() < 0.02
    assert flagged[spam].mean() > 0.9


def test_restarts_among_scans_change_nothing():
    settings = {"auto_after": 100, "audit_deadline": 150, "max_scan_age": 400, "max_scans": 120}
    unbroken, _ = operator(0, 800, 0.6, new_engine(**settings))
    broken, _ = operator(0, 800, 0.6, new_engine(**settings), restart_share=0.03)
    assert state_bytes(broken.state()) == state_bytes(unbroken.state())
