// Draws a snapshot, {status, history, events, problems?, lag?}, and again on a change of choice, width or theme.

let drawn = null;

function draw(snapshot) {
  drawn = snapshot;
  byId("content").hidden = !snapshot;
  document.title = snapshot ? `${snapshot.status.stream} · riskrace` : "riskrace";
  fill("stream-name", snapshot && say`Stream ${tag("b", named(snapshot.status.stream))}`);
  if (!snapshot) return;
  const { status, events, problems = [], lag } = snapshot;
  for (const part of document.querySelectorAll("[data-audited]")) part.hidden = !status.audits.answered;
  drawSummary(status);
  drawAdvice(status, problems);
  drawIntake(status, lag);
  if (!status.audits.answered) return;
  drawTiles(status);
  drawRace(status);
  drawEvents(status, events);
  drawRivals(status);
  drawLearners(status);
  drawChart(snapshot);
}

const redraw = () => draw(drawn);

for (const choice of document.querySelectorAll(".choice")) choice.addEventListener("change", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
new ResizeObserver(() => requestAnimationFrame(redraw)).observe(byId("chart"));
