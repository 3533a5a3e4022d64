// What happened in the race, each with its evidence.

const MOST_EVENTS = 50;
const OVERWHELMING = 1_000; // times the evidence needed

const ENTRY_REASONS = {
  schedule: "Frozen on schedule.",
  drift: "Frozen because of drift.",
  race_is_behind: "Frozen because the whole race had fallen behind the leader.",
  uploaded: "Entered from a model file.",
};

/** For each kind of event: what happened, and why. */
const TELLINGS = {
  pruned: (evidence) => [
    `pruned by ${evidence.by}`,
    evidence.rule === "paired"
      ? pairedEvidence(evidence)
      : `Its interval, ${range(evidence.interval)}, lay above the other’s, ${range(evidence.other)}.`,
  ],
  retired: () => ["retired", "Dropped to make room, which proves nothing."],
  over_budget: ({ false_positive, budget }) => [
    "dropped",
    `Its false positives, ${range(false_positive)}, were proved over the budget of ${exactPercent(budget)}.`,
  ],
  calibrating: ({ reason }) => ["awaits a threshold", ENTRY_REASONS[reason]],
  entered: ({ reason, candidate, hams }) => [
    "entered",
    ENTRY_REASONS[reason] ?? `It is ${candidate} with a threshold certified on ${counted(hams, "ham message")}.`,
  ],
};

function pairedEvidence({ lost, won, log_evidence, log_needed }) {
  const times = Math.min(Math.exp(log_evidence - log_needed), OVERWHELMING);
  const factor = times < 10 ? (Math.floor(times * 10) / 10).toFixed(1) : whole(Math.floor(times));
  const strength = `${times === OVERWHELMING ? ">" : ""}${factor}×`;
  return `Lost ${whole(lost)} disagreements, won ${whole(won)}: ${strength} the evidence needed.`;
}

function drawEvents({ race, audits }, events) {
  const all = chosen("events-kind") === "all";
  const shown = events
    .filter(({ event }) => all || event === "pruned")
    .slice(-MOST_EVENTS)
    .reverse();
  const item = ({ event, id, at, evidence }) => {
    const [what, why] = TELLINGS[event](evidence);
    return tag("li", tag("b", `Hypothesis ${id} ${what}`), tag("span.muted", `at ${whole(at)}`), tag("p", why));
  };
  const none = all
    ? "No hypothesis has entered yet."
    : `No hypothesis has been pruned ${race.pruned ? "lately" : "yet"}.`;
  fill("events", shown.length ? shown.map(item) : tag("li.empty", none));
  fill(
    "events-note",
    `A prune proves a hypothesis worse so far on ${LOSSES[race.loss].name}. It gives no verdict on false positives.`,
    audits.unanswered > 0 && " Unanswered audits count as its wins.",
  );
}
