// Keeps the page up to date, and says so when it is not.

const POLL_MS = 2_000;

const live = { turn: 0, timer: null, heardAt: null };

const connectionState = () => document.body.dataset.connection;

const wantedStream = () => new URLSearchParams(location.search).get("stream");

/** An answer that is still on its way will be dropped. */
function stopPolling() {
  clearTimeout(live.timer);
  return ++live.turn;
}

/** Asks now, and again after each answer. */
async function poll() {
  const turn = stopPolling();
  const [outcome] = await Promise.allSettled([fetchSnapshot()]);
  if (turn !== live.turn) return;
  if (outcome.reason?.status === 401) return askForToken();
  if (!document.hidden) live.timer = setTimeout(poll, POLL_MS);
  byId("unlock").hidden = true;
  if (outcome.reason) return showTrouble(outcome.reason);
  live.heardAt = new Date();
  showConnection("Live");
  draw(outcome.value);
}

async function fetchSnapshot() {
  const { streams, elsewhere, problem } = await ask("streams");
  const stream = wantedStream() ?? streams[0]?.name;
  drawChooser(
    streams.map(({ name }) => name),
    elsewhere,
    stream,
  );
  const [status, { history }, { events }] = await Promise.all(
    ["status", "history", "race/events"].map((route) => ask(route, { stream })),
  );
  const held = streams.find(({ name }) => name === status.stream);
  return { status, history, events, lag: held?.lag, problems: nodesOf([problem, held?.problems]) };
}

function drawChooser(held, elsewhere, stream) {
  const names = new Set(nodesOf([held, elsewhere, stream]));
  const option = (name) => new Option(elsewhere.includes(name) ? `${name} (on another daemon)` : name, name);
  fill("stream", [...names].map(option));
  if (byId("stream").value !== stream) byId("stream").value = stream;
  byId("stream-chooser").hidden = names.size < 2;
  byId("stream-name").hidden = names.size >= 2;
}

function showConnection(state, trouble) {
  document.body.dataset.connection = state;
  fill("connection", state);
  fill("pause", state === "Paused" ? "Resume" : "Pause");
  byId("pause").hidden = !["Live", "Paused"].includes(state);
  fill("banner", trouble);
  byId("banner").hidden = !trouble;
}

function showTrouble(error) {
  const stale = drawn && ` These figures are from ${live.heardAt.toLocaleString()}.`;
  const state = error instanceof Silence ? "Disconnected" : "Unavailable";
  showConnection(state, [error.message, stale, " The page keeps trying."]);
}

function askForToken() {
  draw(null);
  clearScore();
  showConnection("Locked");
  byId("token-refused").hidden = !sessionStorage.getItem(TOKEN_KEY);
  sessionStorage.removeItem(TOKEN_KEY);
  byId("stream-chooser").hidden = true;
  byId("unlock").hidden = false;
  byId("token").focus();
}

byId("unlock").addEventListener("submit", (submission) => {
  submission.preventDefault();
  sessionStorage.setItem(TOKEN_KEY, byId("token").value.trim());
  byId("token").value = "";
  poll();
});

byId("stream").addEventListener("change", () => {
  history.replaceState(null, "", `?${new URLSearchParams({ stream: byId("stream").value })}`);
  draw(null);
  clearScore();
  poll();
});

byId("pause").addEventListener("click", () => {
  if (connectionState() === "Paused") return poll();
  stopPolling();
  showConnection("Paused");
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !["Paused", "Locked"].includes(connectionState())) poll();
});

showConnection("Connecting");
poll();
