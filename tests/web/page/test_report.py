"""The report, and through it the words that the page has for each state of a stream."""

import json

import pytest
from playwright.sync_api import expect

from riskrace.engine.engine import Engine
from riskrace.engine.events import Scanned, TimePassed
from riskrace.engine.spec import Policy
from riskrace.records.decoded import Purpose
from riskrace.records.reader import Reader
from riskrace.web.page import report
from tests.daemons import ndjson, riskrace
from tests.web.page.streams import MARKUP, assert_rounded_outwards, records

READER = Reader(Policy().hash_bits)


def trained(*parts, **settings):
    engine = Engine(Policy(**settings))
    for part in parts:
        engine.learn(READER.records(list(part)).batch)
    return engine


@pytest.fixture
def show(page, tmp_path):
    """Opens an engine's report, and returns its status."""

    def show(engine):
        view = engine.view("default", engine.freeze_leader())
        (tmp_path / "report.html").write_bytes(report(view))
        page.goto((tmp_path / "report.html").as_uri())
        return view.status

    return show


def test_replay_writes_one_file_that_needs_no_other_and_keeps_markup_as_text(page, tmp_path):
    out, given = tmp_path / "out.html", ndjson(records(600, rival=MARKUP, misses=0.3))
    result = riskrace("replay", "-", "--report", out, "--json", "--stream", MARKUP, input=given)
    page.goto(out.as_uri())
    assert_rounded_outwards(page.inner_text("#summary h1"), json.loads(result.stdout)["best"]["recent"]["error"])
    assert MARKUP in page.inner_text("#stream-name") and MARKUP in page.inner_text("#rivals")
    assert page.inner_text("#connection") == "Report at 600 examples"
    assert page.locator("#chart canvas").is_visible()
    assert page.locator("img, form, button").count() == 0
    assert page.requested == [out.as_uri()]


def test_a_failed_replay_overwrites_neither_its_input_nor_an_older_report(tmp_path):
    unusable, older = tmp_path / "in.jsonl", tmp_path / "older.html"
    unusable.write_text('{"text": "no label"}\n')
    older.write_text("older")
    for out, cause in (unusable, "would overwrite the input"), (older, "no usable record"):
        result = riskrace("replay", unusable, "--report", out)
        assert result.returncode == 2 and cause in result.stderr
    assert {file.read_text() for file in tmp_path.iterdir()} == {'{"text": "no label"}\n', "older"}


def test_every_interval_of_the_race_and_the_rivals_is_rounded_outwards(page, show):
    status = show(trained(records(60_000, rival="rspamd", misses=0.3)))
    for place, hypothesis in enumerate(status["hypotheses"]):
        _, *cells = page.locator("#race tbody tr").nth(place).locator("td").all_inner_texts()
        for cell, loss in zip(cells, ("error", "false_positive"), strict=True):
            assert_rounded_outwards(cell, hypothesis["recent"][loss])
    losses = ("error", "false_positive", "false_negative", "ranking")
    intervals = [model[loss] for model in (status["leader"], status["rivals"]["rspamd"]) for loss in losses]
    for cell, interval in zip(page.locator("#rivals td:not(:last-child)").all_inner_texts(), intervals, strict=True):
        assert_rounded_outwards(cell, interval)


def test_pointing_at_the_chart_shows_the_interval_as_it_stood_then(page, show):
    engine = trained(records(1000), records(1000, swapped=True))
    show(engine)
    page.locator("#chart").hover()
    expect(page.locator("#legend")).not_to_contain_text("At 2,000 examples")
    legend, past = page.inner_text("#legend"), engine.view("default", engine.freeze_leader()).past
    (point,) = (point for point in past if legend.startswith(f"At {point['examples']:,} examples"))
    assert 800 < point["examples"] < 1200
    assert_rounded_outwards(legend, point["leader"]["error"])


def test_a_bar_is_drawn_where_its_axis_says(page, show):
    interval = show(trained(records(3000)))["best"]["recent"]["error"]
    most = float(page.locator(".axis span").last.inner_text().removesuffix("%")) / 100
    axis, bar = page.locator(".axis").bounding_box(), page.locator(".interval").first.bounding_box()
    assert bar["x"] == pytest.approx(axis["x"] + axis["width"] * interval["lower"] / most, abs=1.5)
    assert bar["x"] + bar["width"] == pytest.approx(axis["x"] + axis["width"] * interval["upper"] / most, abs=1.5)


@pytest.mark.parametrize(
    ("flags", "misses", "finding", "advice"),
    [
        (0.2, 0.2, "fewer errors than R, and fewer false positives.", "Consider the leader"),
        (0.02, 0.3, "fewer errors than R; on false positives it is too early to tell.", "Keep R for now"),
        (0.0, 0.3, "fewer errors than R, but more false positives.", "Do not replace R"),
        (0.0, 0.0, "more errors than R, and more false positives.", "Do not replace R"),
        (0.0, 0.045, "makes fewer errors, but the leader has had more false positives.", "Do not replace R"),
        (0.02, 0.02, "whether the leader or R makes fewer errors, or fewer false positives.", "Keep R for now"),
    ],
)
def test_a_verdict_on_errors_never_comes_without_that_on_false_positives(page, show, flags, misses, finding, advice):
    show(trained(records(3000, rival="R", flags=flags, misses=misses)))
    assert page.inner_text(".finding").endswith(finding)
    assert advice in page.inner_text("#advice")


def test_a_rival_that_gives_only_scores_is_compared_on_ranking_alone(page, show):
    show(trained(record | {"rivals": {"R": {"score": 1}}} for record in records(1000)))
    assert "ranked better than R; false positives cannot be compared" in page.inner_text(".finding")
    assert page.locator("#rivals .badge").count() == 1


def test_without_audit_labels_nothing_is_proved_and_no_rate_is_shown(page, show):
    show(trained(records(300, source="complaint")))
    assert page.inner_text("#summary h1") == "Nothing is proved yet."
    assert "Send audit labels" in page.inner_text("#advice")
    assert "%" not in page.inner_text("body")


def test_the_page_says_when_models_were_judged_and_that_unanswered_audits_widen_the_intervals(page, show):
    engine = trained(records(200))
    show(engine)
    assert "judged at label time" in page.inner_text("#summary") and "no forecast" in page.inner_text("#summary")
    scanned = [record | {"id": str(number)} for number, record in enumerate(records(100, seed=1))]
    decoded = READER.records(scanned, Purpose.scan)
    engine.apply(Scanned(decoded.batch, decoded.references, time=0.0, audit_rate=1.0))
    engine.learn(READER.records(scanned[:93]).batch)
    engine.apply(TimePassed(engine.policy.audit_deadline + 1))
    show(engine)
    summary = page.inner_text("#summary")
    assert "at scan time" in summary and "label time" not in summary
    assert "wider for 7 unanswered audits" in summary


def test_drift_is_told_and_holds_back_the_advice_to_change_filters(page, show):
    noise = (record | {"text": "nothing to go by"} for record in records(400, rival="R", flags=0.5, misses=0.5))
    status = show(trained(records(5000, rival="R", flags=0.5, misses=0.5), noise, window=200))
    assert status["drift"] and status["rivals"]["R"]["verdicts"]["false_positive"] == "leader_better"
    assert "The stream has drifted" in page.inner_text("#advice") and "Keep R for now" in page.inner_text("#advice")


def test_under_a_budget_the_page_says_what_is_held_to_it(page, show):
    show(trained(records(60), fp_budget=0.05))
    assert "nothing holds it to the false-positive budget of 5%" in page.inner_text("#summary")

    status = show(trained(records(4000), fp_budget=0.05))
    assert "rate of missed spam" in page.inner_text("#summary h1")
    assert_rounded_outwards(page.inner_text("#summary h1"), status["best"]["recent"]["false_negative"])
    assert "certified for the false-positive budget of 5%" in page.inner_text("#summary")

    show(trained(records(4000), records(1000, swapped=True), fp_budget=0.05))
    page.get_by_label("All events").check()
    assert "were proved over the budget of 5%" in page.inner_text("#events")

    show(trained(records(3000), fp_budget=0.0001))
    assert page.inner_text("#advice").startswith("Act now\n\nThe false-positive budget is proved exceeded")


@pytest.mark.parametrize(
    ("settings", "rate", "evidence"),
    [
        ({"loss": "ranking"}, "rate of misranked pairs", "the evidence needed"),
        ({"fp_cost": 5.0}, "weighted error rate", "the evidence needed"),
        ({"rule": "intervals"}, "error rate", "lay above the other’s"),
    ],
)
def test_the_page_names_the_loss_and_the_rule_of_the_race(page, show, settings, rate, evidence):
    status = show(trained(records(500), records(4000, swapped=True), **settings))
    assert f"recent {rate} was" in page.inner_text("#summary h1")
    assert_rounded_outwards(page.inner_text("#summary h1"), status["best"]["recent"][status["race"]["loss"]])
    assert evidence in page.inner_text("#events")
