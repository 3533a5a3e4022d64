// The box that scores a message and explains the score.

let newestScoring = 0;

/** An answer that a later question has overtaken is dropped. */
function clearScore() {
  fill("score");
  return ++newestScoring;
}

async function scoreMessage(submission) {
  submission.preventDefault();
  const turn = clearScore();
  const query = { explain: 1, stream: drawn.status.stream, model: byId("message-model").value };
  let shown;
  try {
    shown = explanation(await ask("score", query, scoringRequest(byId("message-kind").value, byId("message").value)));
  } catch (error) {
    shown = tag("p.fault", error.message);
  }
  if (turn === newestScoring) fill("score", shown);
}

function scoringRequest(kind, message) {
  if (kind === "mail") return { method: "POST", body: message, headers: { "Content-Type": "message/rfc822" } };
  return { method: "POST", body: JSON.stringify(kind === "record" ? JSON.parse(message) : { text: message }) };
}

function explanation({ score, spam, model, learner, terms }) {
  const heaviest = Math.max(...terms.map(({ weight }) => Math.abs(weight)));
  const row = ({ term, weight }) => [
    tag("code", named(term)),
    styled(tag(`div.pull.${weight > 0 ? "spam" : "ham"}`), { size: Math.abs(weight) / heaviest }),
    signed(weight, 3),
  ];
  const scorer = model === "leader" ? "the leader" : `hypothesis ${model}`;
  return [
    tag(
      "p.scored",
      spam ? tag("b.spam", "Spam") : tag("b.ham", "Ham"),
      say` Scored ${signed(score, 3)} by ${scorer}, ${named(learner)}. Above 0 is spam; it is not a probability.`,
    ),
    terms.length
      ? table("table.terms", ["Weightiest terms", "Towards ham or spam", "Weight"], terms.map(row))
      : tag("p.note", "The model has no weight for any term of this message."),
  ];
}

byId("score-form").addEventListener("submit", scoreMessage);
