// The living hypotheses, as intervals side by side.

const WIDEST_IN_SCALE = 2.5; // times the best's upper bound: a newcomer's wide interval must not squeeze the rest

function drawRace({ race, hypotheses, best }) {
  const counts = { alive: race.alive, pruned: race.pruned, retired: race.retired };
  Object.assign(counts, { "over budget": race.over_budget, "awaiting a threshold": race.calibrating });
  const known = Object.entries(counts).filter(([, count]) => count !== undefined);
  fill("race-counts", known.map(([word, count]) => `${whole(count)} ${word}`).join(" · "));
  if (!best) {
    fill("race", tag("p.empty", `No hypothesis has been judged on ${LOSSES[race.loss].name} yet.`));
    return;
  }
  const marks = raceMarks(hypotheses.map((each) => each.recent[race.loss]).filter(({ count }) => count));
  const row = (each) => {
    const interval = each.recent[race.loss];
    return [
      [
        tag("b", each.id),
        " ",
        tag("span.muted", named(each.learner)),
        each.id === best.id && tag("span.badge", "best"),
      ],
      interval.count > 0 && intervalBar(interval, marks),
      rangeOrNone(interval),
      rangeOrNone(each.recent.false_positive),
    ];
  };
  const headings = ["Hypothesis", "", LOSSES[race.loss].title, "False positives"];
  const standings = table("table.standings", headings, hypotheses.map(row));
  const axis = tag(
    "div.axis",
    marks.map((mark) => styled(tag("span", exactPercent(mark)), { at: mark / marks.at(-1) })),
  );
  standings.tHead.rows[0].cells[1].append(axis);
  fill(
    "race",
    styled(standings, { steps: marks.length - 1 }),
    tag(
      "p.note",
      `Each bar is the interval on a hypothesis’s recent ${LOSSES[race.loss].rate}, and its dot the rate seen. `,
      "The lowest upper end is best. None of these has been proved worse than another.",
    ),
  );
}

/** The first interval is the best's. */
function raceMarks(intervals) {
  const highest = (key) => Math.max(...intervals.map((interval) => interval[key]));
  return marksUpTo(Math.min(highest("upper"), Math.max(WIDEST_IN_SCALE * intervals[0].upper, highest("estimate"))));
}

/** A bar that runs past the scale fades out. */
function intervalBar({ lower, estimate, upper }, marks) {
  const place = (rate) => Math.min(rate / marks.at(-1), 1);
  const bar = tag(upper > marks.at(-1) ? "i.interval.cut" : "i.interval");
  return styled(tag("div.track", bar, tag("i.dot")), { from: place(lower), to: place(upper), at: place(estimate) });
}
