"""The status document and other results, for people."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from riskrace.cli.logs import printable

Json = dict[str, Any]

_RATES = {"error": "error", "false_positive": "false positives", "false_negative": "false negatives"}
_VERDICTS = {"leader_better": "the leader is better", "rival_better": "the rival is better", "undecided": "undecided"}
_SHOWN_LEARNERS = 5
_LONGEST_TERM = 60


def show_status(status: Json) -> None:
    console, leader, race = _console(), status["leader"], status["race"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in status["rejected_by_reason"].items())
    counts = f"{_some(status['examples'], 'example')}, {status['rejected']:,} rejected"
    if reasons:
        counts += f" ({reasons})"
    repeats = f", {_some(status['repeats'], 'repeat')}" if status["repeats"] else ""
    console.print(f"Stream {printable(status['stream'])}: {counts}{repeats}", style="bold")
    if status["note"]:
        console.print(f"{status['note']} Scoring follows {leader['learner']}.")
        return
    error, moment = leader["error"], "at scan time" if status["judged_at"] == "scan" else "just before each label"
    mistakes = _some(round(error["estimate"] * error["count"]), "mistake")
    console.print(f"The leader, now {leader['learner']}, made {mistakes} in {_some(error['count'], 'audit')}.")
    console.print(f"Judged {moment}. Each interval holds with {status['confidence'] * 100:.6g}% confidence.")
    if unanswered := status["audits"]["unanswered"]:
        console.print(f"{unanswered:,} unanswered audits widen the intervals.")
    if unscanned := status["scans"]["unscanned_audits"]:
        console.print(f"{unscanned:,} audit labels had no scan. They train, but count in no figure.", style="yellow")
    if status["drift"]:
        console.print("Drift: the leader's recent error is proved to be above its error over all time.", style="yellow")
    rivals = [(printable(name), rival) for name, rival in status["rivals"].items()]
    recent = [("  recently", leader["recent"])] if leader["recent"]["error"]["count"] < error["count"] else []
    console.print(_rates_table([("leader", leader), *recent, *rivals]))
    for name, rival in rivals:
        verdicts = (f"{loss.replace('_', ' ')}: {_VERDICTS[verdict]}" for loss, verdict in rival["verdicts"].items())
        console.print(f"Against {name}", *verdicts, sep="\n  ", end="\n\n")
    console.print(f"Race: {race['alive']} alive, {race['pruned']:,} pruned, {race['retired']:,} retired", style="bold")
    if status["fp_budget"]:
        console.print(f"{race['calibrating']} more await a threshold for the {status['fp_budget'] * 100:g}% budget.")
    if status["hypotheses"]:
        console.print(_race_table(status))
    learners = sorted(status["learners"], key=lambda learner: learner["error"]["estimate"])
    table = _table(f"best {min(_SHOWN_LEARNERS, len(learners))} of {len(learners)} learners", "error", "recent error")
    for learner in learners[:_SHOWN_LEARNERS]:
        table.add_row(learner["name"], _interval(learner["error"]), _interval(learner["recent"]["error"]))
    console.print(table)


def show_best(answer: Json) -> None:
    console, best, rows = _console(), answer["best"], [("leader", answer["leader"]["recent"])]
    if best:
        frozen = f"{printable(best['learner'])}, frozen at example {best['frozen_at']:,}"
        console.print(f"Hypothesis {best['id']} is best: {frozen}", style="bold")
        rows.insert(0, (f"hypothesis {best['id']}", best["recent"]))
    else:
        console.print("No hypothesis has been judged yet.")
    console.print(_rates_table(rows, "recently"))


def show_distilled(report: Json) -> None:
    console, terms, error = _console(), _table("weight", "term"), report["error"]
    for each in report["terms"]:
        term = f'"{printable(each["term"][:_LONGEST_TERM])}"' + "..." * (len(each["term"]) > _LONGEST_TERM)
        terms.add_row(f"{each['weight']:+7.2f}", term + ", a number" * each["number"])
    terms.add_row(f"{report['intercept']:+7.2f}", "the intercept")
    risks = _table("held out", "mistakes", "risk at most")
    for loss, name in (_RATES | {"novel_error": "error, leaving out copies of fitted examples"}).items():
        if (risk := report[loss]) != error or loss != "novel_error":
            risks.add_row(name, f"{risk['mistakes']:,} in {risk['count']:,}", f"{_percent(risk['upper'], math.ceil)}%")
    console.print(terms)
    console.print(f"Wrote a model of size {len(report['terms']):,} to {printable(report['file'])}", style="bold")
    console.print(
        f"Fitted on {report['fitted']:,} examples, with {error['count']:,} held out at random, "
        f"{report['rejected']:,} rejected and {report['repeats']:,} repeats."
    )
    console.print(risks)
    console.print(
        f"Each bound holds with {report['confidence'] * 100:.6g}% confidence, allowing for the choice of size, if the\n"
        "audits are independent draws from one distribution and the mail comes from it too.\n"
        "Later mail can fare far worse: use `riskrace enter` to have it judge the model."
    )
    if report["vacuous"]:
        console.print(
            "The bound on error is vacuous: always guessing the commoner label would meet it.", style="yellow"
        )


def _rates_table(rows: Iterable[tuple[str, Json]], title: str = "") -> Table:
    table = _table(title, *_RATES.values(), "AUC")
    for name, figures in rows:
        auc = figures.get("auc", {}).get("estimate")
        table.add_row(name, *(_interval(figures[loss], "\n") for loss in _RATES), "" if auc is None else f"{auc:.4f}")
    if not any(table.columns[-1].cells):
        table.columns.pop()
    return table


def _race_table(status: Json) -> Table:
    loss = status["race"]["loss"]
    table = _table("id", "learner", "frozen at", "audits", f"recent {_RATES.get(loss, loss)}")
    for each in status["hypotheses"]:
        name = f"{each['id']} best" if status["best"] and each["id"] == status["best"]["id"] else str(each["id"])
        figures = f"{each['frozen_at']:,}", f"{each['error']['count']:,}", _interval(each["recent"][loss])
        table.add_row(name, printable(each["learner"]), *figures)
    return table


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _interval(interval: Json, gap: str = " ") -> str:
    """The ends are rounded outwards, so that what is printed holds too."""
    if interval["estimate"] is None:
        return "none counted"
    lower, upper = _percent(interval["lower"], math.floor), _percent(interval["upper"], math.ceil)
    return f"{_percent(interval['estimate'], round)}%{gap}({lower} to {upper}%)"


def _percent(rate: float, rounding: Callable[[float], int]) -> str:
    places = 3 if 0 < rate < 0.001 else 2
    return f"{rounding(rate * 100 * 10**places) / 10**places:.{places}f}"
