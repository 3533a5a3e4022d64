// Numbers as words. An interval's ends are rounded outwards, so that what is printed holds too.

/** For each loss: its column's title, its rate, what that is a share of, and its name within a sentence. */
const LOSSES = {
  error: { title: "Errors", rate: "error rate", unit: "example", name: "errors" },
  false_positive: {
    title: "False positives",
    rate: "false-positive rate",
    unit: "ham message",
    name: "false positives",
  },
  false_negative: { title: "False negatives", rate: "rate of missed spam", unit: "spam message", name: "missed spam" },
  ranking: { title: "Misranked pairs", rate: "rate of misranked pairs", unit: "ham–spam pair", name: "ranking" },
  cost: { title: "Weighted errors", rate: "weighted error rate", unit: "example", name: "weighted errors" },
};

const whole = (number) => number.toLocaleString("en");

const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

const signed = (number, places) => `${number > 0 ? "+" : number < 0 ? "−" : ""}${Math.abs(number).toFixed(places)}`;

/** A setting or an axis mark, which needs no rounding but that of floating point. */
const exactPercent = (rate) => `${Number((rate * 100).toPrecision(13))}%`;

/** With enough places for two digits of `size`, and at least one. */
function percent(rate, rounding = Math.round, size = rate) {
  if (rate === 0 || rate === 1) return exactPercent(rate);
  const places = Math.max(1, -1 - Math.floor(Math.log10(size)));
  return `${(rounding(rate * 10 ** (places + 2)) / 10 ** places).toFixed(places)}%`;
}

const lowerEnd = ({ lower, upper }) => percent(lower, Math.floor, upper);

const range = (interval) => `${lowerEnd(interval)} to ${percent(interval.upper, Math.ceil)}`;

const rangeOrNone = (interval) => (interval.count ? range(interval) : "none counted");

/** Round marks from 0, in at most five steps, the last of which is at or past `most`. */
function marksUpTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * [1, 2, 5, 10, 20].find((factor) => 5 * factor * power >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, place) => place * step);
}
