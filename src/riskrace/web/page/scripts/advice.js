// Whether to act. Whatever is said of a model rests on a bound or a verdict, never on an estimate.

const TONES = { act: "Act now", watch: "Keep watch", start: "Next step", calm: "No action needed" }; // gravest first
const WORRYING_REJECTED_SHARE = 0.01;

/** The gravest tone names the panel. */
function drawAdvice(status, problems) {
  const order = Object.keys(TONES);
  const found = nodesOf([
    problems.map((problem) => advise("act", "The daemon reports a problem.", named(problem))),
    onIntake(status),
    onBudget(status),
    status.drift &&
      advise(
        "watch",
        "The stream has drifted.",
        "The leader’s recent error rate is proved above its rate over the whole stream. The learners keep " +
          "adapting, but a model that you saved earlier cannot.",
      ),
    Object.entries(status.rivals).map(([name, rival]) => rival.error.count > 0 && onRival(named(name), rival, status)),
  ]);
  const calm = advise("calm", "No warning stands.", "No recent drift is proved, and no fault is reported.");
  const items = found.every(({ tone }) => tone === "calm") ? [calm, ...found] : found;
  items.sort((one, other) => order.indexOf(one.tone) - order.indexOf(other.tone));
  byId("advice").dataset.tone = items[0].tone;
  fill(
    "advice",
    tag("h2", TONES[items[0].tone]),
    items.map(({ title, text }) => tag("p", tag("b", title), " ", text)),
  );
}

const advise = (tone, title, text) => ({ tone, title, text });

function onIntake({ examples, rejected, audits, scans, best }) {
  const record = tag("code", '{"text": "…", "label": "spam"}');
  return [
    rejected > WORRYING_REJECTED_SHARE * (examples + rejected) &&
      advise(
        "watch",
        "Check the input.",
        `${counted(rejected, "record")} could not be used. Intake lists the reasons.`,
      ),
    !examples &&
      advise(
        "start",
        "Send labelled examples.",
        say`Post records such as ${record} to ${tag("code", "/v1/examples")}.`,
      ),
    examples > 0 &&
      !audits.answered &&
      advise("act", "Send audit labels.", [
        "Only a fair sample of the traffic counts in the bounds. Other labels just train.",
        scans.awaiting_audit > 0 && say` ${tag("code", "/v1/audit")} lists the scans that await one.`,
      ]),
    audits.answered > 0 && !best && advise("start", "Wait for more audits.", "There are too few to name a best yet."),
    audits.unanswered > 0 &&
      advise("watch", "Answer audits before their deadline.", [
        "Each one that is missed widens the intervals. ",
        "So does the audit of a message that was learned first, or whose scan was not drawn.",
      ]),
  ];
}

/** About whichever model scores by default. */
function onBudget({ fp_budget, best, leader }) {
  const interval = (best ?? leader).recent.false_positive;
  if (!fp_budget || interval.lower <= fp_budget) return null;
  const owner = best ? `hypothesis ${best.id}` : "the leader";
  return advise(
    "act",
    "The false-positive budget is proved exceeded.",
    `The recent rate of ${owner} was ${range(interval)}, against a budget of ${exactPercent(fp_budget)}.`,
  );
}

/** Verdicts cover the whole stream, so after a drift they are no ground for a change. */
function onRival(name, { verdicts: { error, false_positive } }, { drift, judged_at, fp_budget }) {
  const stay = say`Do not replace ${name} with the leader.`;
  const keep = say`Keep ${name} for now.`;
  if (false_positive === "rival_better") return advise("watch", stay, "That rival has had fewer false positives.");
  if (error === "rival_better") {
    const rest = false_positive === "undecided" ? "; false positives are undecided" : ", though more false positives";
    return advise("watch", stay, `That rival has made fewer errors${rest}.`);
  }
  if (error !== "leader_better" || false_positive !== "leader_better") {
    return advise("calm", keep, "The leader is not proved better on both errors and false positives.");
  }
  if (drift) return advise("calm", keep, "The verdicts cover the whole stream, not just the time since the drift.");
  return advise("start", say`Consider the leader in place of ${name}.`, [
    "So far it is proved better on both errors and false positives.",
    fp_budget && " It is not held to the budget.",
    judged_at === "label" && " If your labels come late, first have it judged at scan time.",
  ]);
}
