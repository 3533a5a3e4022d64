// Risk over time: a line and a band for the leader and each rival, and a mark where hypotheses were pruned.

const LATEST_POINTS = 48;
const RIVAL_COLOURS = 4;
const SETTLING_SHARE = 0.1; // the first intervals are wide, so this much of the span does not set the scale

const chart = { plot: null, shape: null, points: [], models: [], prunes: [] };

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const rivalColour = (place) => `rival-${place % RIVAL_COLOURS}`;

function drawChart({ status, history, events }) {
  const loss = chosen("chart-loss");
  const rivals = Object.entries(status.rivals);
  const now = {
    examples: status.examples,
    leader: status.leader.recent,
    rivals: Object.fromEntries(rivals.map(([name, rival]) => [name, rival.recent])),
  };
  const points = [...history.filter((point) => point.examples < now.examples), now];
  chart.points = chosen("chart-span") === "latest" ? points.slice(-LATEST_POINTS) : points;
  chart.prunes = events.filter(({ event }) => event === "pruned").map(({ at }) => at);
  chart.models = [
    { name: "Leader", colour: "leader", at: (point) => point.leader[loss] },
    ...rivals.map(([name], place) => ({ name, colour: rivalColour(place), at: (point) => point.rivals[name]?.[loss] })),
  ];
  const column = (model, key) => chart.points.map(model.at).map((interval) => (interval?.count ? interval[key] : null));
  const data = [
    chart.points.map((point) => point.examples),
    ...chart.models.flatMap((model) => ["upper", "lower", "estimate"].map((key) => column(model, key))),
  ];
  const shape = [chart.models.length, byId("chart").clientWidth, cssValue("text")].join();
  if (shape === chart.shape) {
    chart.plot.setData(data);
  } else {
    chart.plot?.destroy();
    chart.plot = new uPlot(chartOptions(), data, byId("chart"));
    chart.shape = shape;
  }
  drawLegend(chart.plot.cursor.idx);
}

function chartOptions() {
  const axis = {
    stroke: cssValue("muted"),
    font: `12px ${cssValue("font")}`,
    ticks: { show: false },
    grid: { stroke: cssValue("line"), width: 1 },
  };
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });
  const count = (mark) => (Number.isInteger(mark) ? compact.format(mark) : "");
  const edge = { width: 0, points: { show: false } };
  const line = ({ colour }) => ({ stroke: cssValue(colour), width: 2, points: { show: () => !chart.points[1] } });
  return {
    width: byId("chart").clientWidth,
    height: byId("chart").clientHeight,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: { x: { time: false, range: chartWidth }, y: { range: chartHeight } },
    axes: [
      { ...axis, size: 30, space: 70, grid: { show: false }, values: (_, marks) => marks.map(count) },
      { ...axis, size: 52, values: (_, marks) => marks.map(exactPercent) },
    ],
    series: [{}, ...chart.models.flatMap((model) => [{ ...edge }, { ...edge }, line(model)])],
    bands: chart.models.map(({ colour }, place) => ({
      series: [3 * place + 1, 3 * place + 2],
      fill: `${cssValue(colour)}2e`,
    })),
    hooks: { draw: [markPrunes], setCursor: [(plot) => drawLegend(plot.cursor.idx)] },
  };
}

function chartWidth() {
  const [first, last] = [chart.points[0].examples, chart.points.at(-1).examples];
  return [first < last ? first : 0, last];
}

function chartHeight() {
  const [first, last] = chartWidth();
  const settled = chart.points.filter((point) => point.examples >= first + SETTLING_SHARE * (last - first));
  const intervals = chart.models.flatMap((model) => settled.map(model.at)).filter((interval) => interval?.count);
  return [0, marksUpTo(Math.max(0, ...intervals.map(({ upper }) => upper)) || 1).at(-1)];
}

function markPrunes(plot) {
  const { ctx, bbox, scales } = plot;
  const [floor, size] = [bbox.top + bbox.height, 4 * devicePixelRatio];
  ctx.save();
  ctx.fillStyle = cssValue("muted");
  for (const at of new Set(chart.prunes.filter((at) => at >= scales.x.min && at <= scales.x.max))) {
    ctx.fill(new Path2D(`M${plot.valToPos(at, "x", true) - size} ${floor}l${size} ${-2 * size}l${size} ${2 * size}z`));
  }
  ctx.restore();
}

/** The figures under the pointer, or else the newest. */
function drawLegend(place) {
  const point = chart.points[place] ?? chart.points.at(-1);
  const entry = ({ name, colour, at }) => {
    const key = styled(tag("i.key"), { colour: `var(--${colour})` });
    return tag("span", key, named(name), " ", tag("b", rangeOrNone(at(point) ?? {})));
  };
  const prunes = tag("span.muted", tag("i.key.prune"), "Prunes");
  fill("legend", tag("span.muted", `At ${counted(point.examples, "example")}`), chart.models.map(entry), prunes);
}
