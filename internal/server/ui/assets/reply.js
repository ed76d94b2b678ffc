// A reply as elements: what went wrong or needs care first, then the values, then the body and the headers as they came.
import { code, fold, make, stateBadge } from "./dom.js";
import * as format from "./format.js";
import { isProblem, mediaType } from "./http.js";
import { parseExactly, pretty } from "./json.js";

const maxParsedBytes = 2 << 20, maxShownCharacters = 50000, maxRows = 12, maxColumns = 8, maxMembers = 3;

const extensions = {
  "application/json": "json", "application/x-npy": "npy", "application/x-npz": "npz", "application/yaml": "yaml",
  "text/csv": "csv", "text/x-matrix-market": "mtx", "text/html": "html", "text/plain": "txt", "image/svg+xml": "svg",
};

export const failure = (title, ...children) => make("div", "message bad", make("h4", "", title), children);

function problemView(p) {
  return failure([p.title, make("a", { href: "#errors" }, code(p.code))],
    make("p", "", p.detail), p.cuda && make("p", "", code(`${p.cuda.call}: ${p.cuda.status}`)), p.hint && make("p", "quiet", p.hint));
}

const warningView = (w) => make("div", "message warn", make("h4", "", "Warning", code(w.code)), make("p", "", w.detail));

// arrayView shows the top left corner of an array. A vector is a column, and a batch is its first members.
function arrayView(name, { dtype, shape, data, imag }) {
  const sizes = shape.map(Number), at = (values, index) => index.reduce((inner, i) => inner[i], values);
  const first = (count, most) => Array.from({ length: Math.min(count, most) }, (_, i) => i);
  const entry = (index) => `${at(data, index)}${imag ? `${at(imag, index)}j`.replace(/^(?!-)/, "+") : ""}`;
  const [rows = 1, columns = 1] = sizes.slice(-2), members = sizes.length > 2 ? first(sizes[0], maxMembers).map((k) => [k]) : [[]];
  const grid = (member) => make("table", "matrix", first(rows, maxRows).map((i) =>
    make("tr", "", first(columns, maxColumns).map((j) => make("td", "", entry([...member, i, j].slice(0, sizes.length)))))));
  const isCut = rows > maxRows || columns > maxColumns || (sizes.length > 2 && sizes[0] > maxMembers);
  return make("div", "output",
    make("h4", "", name && code(name), make("small", "", `${sizes.join("×")} ${dtype}${isCut ? ", of which this is the start" : ""}`)),
    make("div", { className: "grids", tabIndex: 0 }, members.map(grid)));
}

// routeLinks links to the routes at or under a matrix's or a job's path, with its id filled in.
function routeLinks(spec, path) {
  const [, parent, id] = path.match(/^(.*)\/([^/]*)$/);
  const routes = spec.routes.filter((route) => route.path.startsWith(`${parent}/{id}`));
  return make("div", "links", code(id),
    routes.map((route) => make("a", { href: `#${route.id}?${new URLSearchParams({ id })}` }, route.summary)));
}

function outputView(spec, name, output) {
  if ("data" in output) return arrayView(name, output);
  return make("div", "output",
    make("h4", "", code(name), make("small", "", `${output.shape.join("×")} ${output.dtype}, stored`)),
    routeLinks(spec, `/v1/matrices/${output.id}`));
}

function textView(text) {
  const rest = text.length > maxShownCharacters && make("p", "help", "This is the start. The download has all of it.");
  return [make("pre", { tabIndex: 0 }, text.slice(0, maxShownCharacters)), rest];
}

// A result's values come last, so one that is too large to parse still gives its job, and with that its warnings.
const jobAtStart = (text) => text.match(/^(\{"id":.*?),"outputs":/)?.[1].concat("}");

// replyView gives the elements, the problem if there is one, and the file's name if the body is binary. The caller revokes `url`.
export async function replyView(spec, { response, body, milliseconds }, stem) {
  const type = mediaType(response), isJSON = type.endsWith("json") && response.status !== 206;
  const isText = isJSON || /^text\/|yaml|xml|-text$/.test(type), isParsed = isJSON && body.size > 0 && body.size <= maxParsedBytes;
  const text = isText ? await body.slice(0, maxParsedBytes).text() : "";
  const value = isParsed ? parseExactly(text) : undefined;

  // A reply that is not JSON has its job in a header.
  const job = response.headers.get("Linalgd-Job") ?? (isJSON && !isParsed && jobAtStart(text));
  const record = job ? parseExactly(job) : value ?? {};
  const problem = isProblem(response) ? value : record.error;
  const outputs = Object.entries(record.outputs ?? {}).map(([name, output]) => outputView(spec, name, output));
  if (record.data !== undefined) outputs.push(arrayView("", record));

  const filename = `${stem}.${(response.status !== 206 && extensions[type]) || "bin"}`;
  const url = response.ok && body.size > 0 ? URL.createObjectURL(body) : undefined;
  const download = url && make("a", { className: `download button ${isText ? "" : "primary"}`, href: url, download: filename },
    `Download ${filename}`);
  const location = response.headers.get("Location");
  const raw = text && fold("body", "Body", textView(isParsed ? pretty(value) : text));
  if (raw) raw.open = !problem && outputs.length === 0 && body.size <= maxParsedBytes;

  const elements = [
    make("p", "status",
      make("span", `badge ${response.ok ? "good" : "bad"}`, `${response.status} ${response.statusText}`.trim()),
      record.attempts !== undefined && stateBadge(record.state),
      make("small", "", [format.millis(milliseconds), format.bytes(body.size), record.device].filter(Boolean).join(" · "))),
    problem && problemView(problem),
    (record.warnings ?? []).map(warningView),
    isText && body.size > maxParsedBytes && make("p", "quiet", "This reply is too large to show in full."),
    outputs,
    location && routeLinks(spec, location),
    download,
    raw,
    job && fold("", "Job", textView(pretty(record))),
    fold("", "Headers", textView([...response.headers].map(([name, text]) => `${name}: ${text}`).join("\n"))),
  ];
  return { elements, problem, url, binaryName: url && !isText ? filename : undefined };
}
