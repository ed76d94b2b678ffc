// Sends a request, or writes it as a curl command. A request is {method, url, headers}, with at most one of {text}, {file} and {parts}.
import { authorization, getJSON, throwIfGateway, UnreachableError } from "./http.js";

// A browser refuses to send a file that has changed since it was chosen, with the same error as for a server that is down.
async function checkReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
  }
}

function encode({ text, file, parts }) {
  if (text) return new Blob([text], { type: "application/json" });
  if (file) return new Blob([file], { type: "application/octet-stream" });
  if (!parts?.length) return null;
  const form = new FormData();
  for (const [name, value] of parts) form.append(name, value);
  return form;
}

// send returns the response with its whole body as a Blob. If the connection fails, it asks /healthz to tell whether the server is down.
export async function send(request, token, signal) {
  const files = [request.file, ...(request.parts ?? []).map(([, value]) => value)].filter((value) => value instanceof File);
  await Promise.all(files.map(checkReadable));
  for (const [name, value] of Object.entries(request.headers)) {
    if (!/^[\x20-\x7e]*$/.test(value)) throw new Error(`${name} is a header, which can hold only ASCII.`);
  }
  const headers = { ...request.headers, ...authorization(token) };
  const started = performance.now();
  let response, body;
  try {
    response = await fetch(request.url, { method: request.method, headers, body: encode(request), cache: "no-store", signal });
    body = await response.blob();
  } catch {
    signal.throwIfAborted();
    await getJSON("healthz").catch((error) => {
      if (error instanceof UnreachableError) throw error;
    });
    throw new Error(response
      ? "The reply was cut short, or is too large for this browser. Nothing of it is kept."
      : "The server is up, but the connection closed before a reply. The curl command may show why.");
  }
  throwIfGateway(response);
  return { response, body, milliseconds: performance.now() - started };
}

// quote makes a word safe for a POSIX shell.
const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// In curl's -F, a comma or a semicolon ends a file's name unless that is in double quotes.
const formFile = ({ name }) => (/[,;"\\]/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name);

// curl writes $LINALGD_TOKEN in place of the token, so that it is never on the screen. `output` names the file for a binary reply.
export function curl({ method, url, headers, text, file, parts = [] }, needsToken, output) {
  const implied = text || parts.length > 0 ? "POST" : file ? "PUT" : "GET";
  const lines = [
    `curl ${method === implied ? "" : `-X ${method} `}${quote(url.href)}`,
    needsToken && '-H "Authorization: Bearer $LINALGD_TOKEN"',
    ...Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    text && `--data-raw ${quote(text)}`,
    file && `${/[[\]{}]/.test(file.name) ? "--globoff " : ""}-T ${quote(file.name)}`,
    ...parts.map(([name, value]) =>
      (value instanceof File ? `-F ${quote(`${name}=@${formFile(value)}`)}` : `--form-string ${quote(`${name}=${value}`)}`)),
    output && `--fail-with-body -o ${quote(output)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
