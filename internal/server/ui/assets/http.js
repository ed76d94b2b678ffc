// Talking to the server, and telling its errors from a lost connection.

// Every path is relative to the page, so that the pages work under a proxy's path prefix.
export const base = new URL(".", location.href);

const timeoutMilliseconds = 10000;

// A ProblemError wraps an error reply from the server (an RFC 9457 problem).
export class ProblemError extends Error {
  constructor(problem) {
    super(`The server refused: ${problem.detail}.`);
    this.status = problem.status;
  }
}

export class UnreachableError extends Error {
  constructor(cause) {
    super(`The server at ${base} cannot be reached${cause ? `: ${cause}` : ""}.`);
  }
}

export const mediaType = (response) => (response.headers.get("Content-Type") ?? "").split(";")[0].trim();
export const isProblem = (response) => mediaType(response) === "application/problem+json";
export const authorization = (token) => (token ? { Authorization: `Bearer ${token}` } : {});

// throwIfGateway detects a proxy that answers for a stopped server: a 502, 503 or 504 that is not a problem document.
export function throwIfGateway(response) {
  if ([502, 503, 504].includes(response.status) && !isProblem(response)) {
    throw new UnreachableError(`a proxy answered ${response.status}`);
  }
}

// requestJSON throws a ProblemError if the server refuses, and an UnreachableError for any other failure.
export async function requestJSON(method, path, token) {
  const throwUnreachable = (error) => {
    throw new UnreachableError(error.name === "TimeoutError" ? `no answer in ${timeoutMilliseconds / 1000} s` : "");
  };
  const options = { method, headers: authorization(token), cache: "no-store", signal: AbortSignal.timeout(timeoutMilliseconds) };
  const response = await fetch(new URL(path, base), options).catch(throwUnreachable);
  if (isProblem(response)) throw new ProblemError(await response.json().catch(throwUnreachable));
  if (!response.ok) throw new UnreachableError(`a proxy answered ${response.status}`);
  return response.status === 204 ? null : response.json().catch(throwUnreachable);
}

export const getJSON = (path, token) => requestJSON("GET", path, token);
