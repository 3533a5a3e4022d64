// The opening sentences and the tiles: which model is best, and how sure that is.

const MOST_RIVALS_TOLD = 3;

function drawSummary(status) {
  const [headline, ...sentences] = status.audits.answered ? findings(status) : nothingProved(status);
  fill(
    "summary",
    tag("h1", headline),
    sentences.map((sentence) => tag("p.finding", sentence)),
    tag("p.note", caveats(status).join(" ")),
  );
}

function nothingProved({ examples }) {
  if (!examples) return ["No data yet, so nothing is proved.", "This stream has not had a labelled example."];
  return [
    "Nothing is proved yet.",
    `The learners have trained on ${counted(examples, "example")}, but no audit label has been counted.`,
  ];
}

function findings({ best, leader, race, rivals }) {
  const was = (model, loss) => say`recent ${LOSSES[loss].rate} was ${tag("strong", range(model.recent[loss]))}.`;
  const headline = best
    ? say`Hypothesis ${best.id} is the best frozen model. Its ${was(best, race.loss)}`
    : say`No hypothesis is best yet. The leader’s ${was(leader, "error")}`;
  const told = Object.entries(rivals).slice(0, MOST_RIVALS_TOLD);
  const untold = Object.keys(rivals).length - told.length;
  const sentences = told.map(([name, rival]) => comparison(named(name), rival));
  return [headline, ...sentences, ...(untold ? [`The table below has ${counted(untold, "more rival")}.`] : [])];
}

/** No model is called better without the verdict on false positives in the same sentence. */
function comparison(name, { error, ranking, verdicts }) {
  if (!error.count && !ranking.count) return say`${name} has not been judged on an audit yet.`;
  if (!error.count) {
    const ranked = {
      leader_better: say`The leader has ranked better than ${name}`,
      rival_better: say`The leader has ranked worse than ${name}`,
      undecided: say`It is too early to tell whether the leader or ${name} ranks better`,
    };
    return say`${ranked[verdicts.ranking]}; false positives cannot be compared, as that rival gives only scores.`;
  }
  const errors = {
    leader_better: say`The leader has made fewer errors than ${name}`,
    rival_better: say`The leader has made more errors than ${name}`,
    undecided: say`It is too early to tell whether the leader or ${name} makes fewer errors`,
  };
  const open = verdicts.error === "undecided";
  const joint = open ? "but the leader has had" : verdicts.error === verdicts.false_positive ? "and" : "but";
  const falsePositives = {
    leader_better: `, ${joint} fewer false positives`,
    rival_better: `, ${joint} more false positives`,
    undecided: open ? ", or fewer false positives" : "; on false positives it is too early to tell",
  };
  return say`${errors[verdicts.error]}${falsePositives[verdicts.false_positive]}.`;
}

function caveats({ audits, confidence, judged_at, fp_budget, best, scans }) {
  const budget = fp_budget && `the false-positive budget of ${exactPercent(fp_budget)}`;
  return nodesOf([
    audits.answered > 0 && [
      "The leader is the learner now in front, and keeps training.",
      `Each interval holds with ${exactPercent(confidence)} confidence, however often you look.`,
      "It describes the past, and is no forecast.",
      judged_at === "label"
        ? "Models were judged at label time, as if feedback were instant, which can flatter them."
        : "Models were judged on what they said at scan time.",
    ],
    audits.unanswered > 0 &&
      `The intervals are wider for ${counted(audits.unanswered, "unanswered audit")}, counted as the worst case.`,
    scans.unscanned_audits > 0 &&
      `These figures leave out ${counted(scans.unscanned_audits, "audit label")} that had no scan.`,
    budget &&
      (best
        ? `Each hypothesis has a threshold certified for ${budget}, with the same confidence, ` +
          "for as long as ham stays as it was then. The leader has none."
        : `Until a certified hypothesis is best, the leader scores, and nothing holds it to ${budget}.`),
  ]);
}

function drawTiles({ best, leader, drift, fp_budget }) {
  const tile = (title, figure, more) => tag("div.panel", tag("dt", title), tag("dd.figure", figure), tag("dd", more));
  const rate = (title, model, loss, remark = "") => {
    const { count, estimate } = model.recent[loss];
    const seen = `${whole(Math.round(estimate * count))} in ${counted(count, LOSSES[loss].unit)}${remark}`;
    return tile(title, rangeOrNone(model.recent[loss]), count > 0 && seen);
  };
  const [owner, model] = best ? [`Hypothesis ${best.id}`, best] : ["Leader", leader];
  const allTime = `Leader’s errors in all: ${range(leader.error)}`;
  const budget = fp_budget ? `; budget ${exactPercent(fp_budget)}` : "";
  fill(
    "tiles",
    rate(`${owner}: recent false positives`, model, "false_positive", budget),
    rate(`${owner}: recent false negatives`, model, "false_negative"),
    rate("Leader: recent errors", leader, "error"),
    tile("Recent drift", drift ? tag("span.watch", "Proved") : "None proved", allTime),
  );
}
