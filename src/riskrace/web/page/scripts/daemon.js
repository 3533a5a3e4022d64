// Requests to the daemon. Routes are relative, so the page also works under a proxy's path.

const PATIENCE_MS = 10_000;
const TOKEN_KEY = "riskrace-token";

/** The daemon answered with a problem. */
class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** No answer came, or not the daemon's. */
class Silence extends Error {}

/** The route's JSON. Empty values of `query` are left out. */
async function ask(route, query = {}, { headers, ...request } = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  let response, body;
  try {
    response = await fetch(`v1/${route}?${search}`, {
      ...request,
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    body = await response.json();
  } catch {
    throw new Silence("The daemon does not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, body.detail);
  return body;
}
