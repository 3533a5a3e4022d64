// The rivals, the field and the intake.

const COMPARED = ["error", "false_positive", "false_negative", "ranking"];
const VERDICTS = { leader_better: "Leader better", rival_better: "Rival better", undecided: "Too early to tell" };

function drawRivals({ leader, rivals }) {
  const row = (name, colour, model, remark) => [
    [styled(tag("i.key"), { colour: `var(--${colour})` }), name, remark],
    ...COMPARED.map((loss) => [
      tag("span", rangeOrNone(model[loss])),
      model.verdicts &&
        model[loss].count > 0 &&
        tag(`span.badge.${model.verdicts[loss]}`, VERDICTS[model.verdicts[loss]]),
    ]),
    model.auc.estimate?.toFixed(4) ?? "none counted",
  ];
  const rows = Object.entries(rivals).map(([name, rival], place) => row(named(name), rivalColour(place), rival));
  const leading = row("Leader", "leader", leader, tag("span.muted", " now ", named(leader.learner)));
  const note = rows.length
    ? "A verdict compares the two on the same examples, so it can be proved while their intervals overlap."
    : say`No rival yet. To compare your filter, send its verdict with each record, under ${tag("code", "rivals")}.`;
  fill(
    "rivals",
    table("table.stacking", ["Model", ...COMPARED.map((loss) => LOSSES[loss].title), "AUC"], [leading, ...rows]),
    tag("p.note", note, " AUC is an estimate over the latest audits, not a bound."),
  );
}

function drawLearners({ learners, leader }) {
  const row = ({ name, error, recent }) => [
    [named(name), name === leader.learner && tag("span.badge", "leader")],
    ...[recent.error, recent.false_positive, recent.false_negative, error].map(rangeOrNone),
  ];
  const headings = ["Learner", "Recent errors", "Recent false positives", "Recent false negatives", "All errors"];
  fill("learners", table("table.stacking", headings, learners.map(row)));
}

/** A report has no `lag`. */
function drawIntake({ examples, audits, scans, repeats, reversals, rejected, rejected_by_reason }, lag) {
  const fact = (name, value, selector = "div") => tag(selector, tag("dt", name), tag("dd", whole(value)));
  fill(
    "intake",
    fact("Examples", examples),
    fact("Audits counted", audits.answered),
    scans.total > 0 && [
      fact("Audits awaiting a label", scans.awaiting_audit),
      fact("Audits unanswered", audits.unanswered),
      fact("Scans", scans.total),
    ],
    repeats > 0 && fact("Repeats, skipped", repeats),
    reversals > 0 && fact("Labels reversed", reversals),
    lag !== undefined && fact("Lag: Kafka records not yet read", lag),
    fact("Rejected records", rejected),
    Object.entries(rejected_by_reason).map(([reason, count]) => fact(reason.replaceAll("_", " "), count, "div.part")),
  );
}
