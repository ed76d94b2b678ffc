// Every path is relative to the page, so that the pages work under a proxy's path prefix.
export const base = new URL(".", location.href);

const patience = 10000;

// A Refusal is a problem that the server answered with.
export class Refusal extends Error {
  constructor(problem) {
    super(`The server refused: ${problem.detail}.`);
    this.status = problem.status;
  }
}

export class Unreachable extends Error {
  constructor(cause) {
    super(`The server at ${base} cannot be reached${cause ? `: ${cause}` : ""}.`);
  }
}

export const mediaType = (response) => (response.headers.get("Content-Type") ?? "").split(";")[0].trim();
export const isProblem = (response) => mediaType(response) === "application/problem+json";
export const authorization = (token) => (token ? { Authorization: `Bearer ${token}` } : {});

// throwIfGateway recognises a proxy that answers for a stopped server. The server's own errors are all problems.
export function throwIfGateway(response) {
  if ([502, 503, 504].includes(response.status) && !isProblem(response)) throw new Unreachable(`a proxy answered ${response.status}`);
}

// getJSON throws a Refusal, or else Unreachable.
export async function getJSON(path, token) {
  const lost = (error) => {
    throw new Unreachable(error.name === "TimeoutError" ? `no answer in ${patience / 1000} s` : "");
  };
  const options = { headers: authorization(token), cache: "no-store", signal: AbortSignal.timeout(patience) };
  const response = await fetch(new URL(path, base), options).catch(lost);
  if (isProblem(response)) throw new Refusal(await response.json().catch(lost));
  if (!response.ok) throw new Unreachable(`a proxy answered ${response.status}`);
  return response.json().catch(lost);
}
