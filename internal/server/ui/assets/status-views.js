// Renders the sections of the status page from the JSON of /v1/status and /v1/jobs. A node is one replica.
import { code, make, stateBadge } from "./dom.js";
import * as format from "./format.js";

const sum = (values) => values.reduce((a, b) => a + b, 0);
const nodeAndDevice = (node, device) => [node, device].filter(Boolean).join(" / ");

function bars(values, tone) {
  const chart = make("div", `bars ${tone}`);
  const largest = Math.max(...values) || 1;
  for (const value of values) {
    chart.appendChild(make("i", "")).style.height = `${(100 * value) / largest}%`;
  }
  return chart;
}

export function throughput(nodes) {
  const sumOverNodes = (field) => nodes[0].seconds.map((_, i) => sum(nodes.map((node) => node.seconds[i][field])));
  const meanOfLast10 = (values) => sum(values.slice(-10)) / 10;
  const [succeeded, failed, flops] = ["succeeded", "failed", "flops"].map(sumOverNodes);
  const card = (title, figure, note, values, tone) =>
    make("article", "card", make("h3", "", title), make("p", "figure", figure, make("small", "", note)), bars(values, tone));
  return [
    card("Succeeded", String(sum(succeeded)), `${format.number(meanOfLast10(succeeded))} jobs/s now`, succeeded, "accent"),
    card("Throughput", format.flops(meanOfLast10(flops)), "over 10 s", flops, "accent"),
    card("Failed", String(sum(failed)), "", failed, "bad"),
  ];
}

function meter(label, text, ...fractions) {
  const bar = make("div", "meter");
  for (const fraction of fractions) {
    bar.appendChild(make("i", "")).style.width = `${100 * fraction}%`;
  }
  return [make("dt", "", label), make("dd", "", bar), make("dd", "value", text)];
}

function cardMeters(card = {}) {
  const known = (...values) => values.every((value) => value !== undefined);
  const { utilization, power_watts: power, power_limit_watts: limit } = card;
  const { temperature_celsius: temperature, slowdown_temperature_celsius: slowdown } = card;
  return [
    known(utilization) ? meter("Utilization", `${Math.round(100 * utilization)}%`, utilization) : [],
    known(power, limit) ? meter("Power", `${Math.round(power)} of ${Math.round(limit)} W`, power / limit) : [],
    known(temperature) ? meter("Temperature", `${temperature} °C`, temperature / (slowdown ?? 100)) : [],
  ].flat();
}

function device(node, d) {
  const streams = Array.from({ length: d.streams }, (_, i) => make("i", i < d.busy_streams ? "busy" : ""));
  const [used, cached, limit] = [d.memory_used_bytes, d.memory_cached_bytes, d.memory_limit_bytes];
  const faults = [
    d.restarts ? `Restarts: ${d.restarts}.` : "",
    d.card?.ecc_uncorrected ? `Uncorrected ECC errors: ${d.card.ecc_uncorrected}.` : "",
    d.card?.xids ? `Xid events: ${Object.keys(d.card.xids).join(", ")}.` : "",
    d.last_error ? `Last error: ${d.last_error}` : "",
  ].filter(Boolean).join(" ");
  return make("article", "card device",
    make("h3", "", nodeAndDevice(node.node, d.name), stateBadge(node.state === "stopping" ? node.state : d.state)),
    make("p", "quiet", d.model),
    make("dl", "",
      make("dt", "", "Streams"), make("dd", "streams", streams),
      make("dd", "value", `${d.busy_streams} of ${d.streams}, ${d.queued} queued`),
      ...meter("Memory", `${format.bytes(used + cached)} of ${format.bytes(limit)}`, used / (limit || 1), cached / (limit || 1)),
      ...cardMeters(d.card)),
    faults && make("p", "fault", faults));
}

const deviceWithoutData = (name, state, note) =>
  make("article", "card device", make("h3", "", name, stateBadge(state)), make("p", "quiet", note));

export function devices({ nodes, unavailable = [] }) {
  const missing = unavailable.map((name) => deviceWithoutData(name, "unavailable", "This replica does not answer."));
  return [...nodes.flatMap((node) => node.devices.map((d) => device(node, d))), ...missing];
}

export function unknownDevices({ nodes }) {
  return nodes.flatMap((node) => node.devices.map((d) => deviceWithoutData(nodeAndDevice(node.node, d.name), "unknown", d.model)));
}

// Each cell has its heading as its class. On a narrow screen, the style sheet uses that to lay a row out as a few lines.
function table(headings, rows) {
  if (rows.length === 0) return [make("p", "quiet", "None.")];
  const row = (tag, cells) => make("tr", "", cells.map((cell, i) => make(tag, headings[i].toLowerCase(), cell)));
  return [make("table", "", make("thead", "", row("th", headings)), make("tbody", "", rows.map((cells) => row("td", cells))))];
}

export function errors(failures) {
  const cause = ({ detail, cuda, hint }) =>
    make("div", "", detail, cuda && code(`${cuda.call}: ${cuda.status}`), hint && make("span", "quiet", hint));
  const badge = (p) => make("span", `badge ${p.status >= 500 ? "bad" : "warn"}`, p.code);
  return table(["Time", "Job", "Where", "Code", "Cause"], failures.map(({ at, problem: p }) =>
    [format.time(at), code(p.job), nodeAndDevice(p.node, p.device), badge(p), cause(p)]));
}

export const hasEnded = (job) => job.state !== "queued" && job.state !== "running";

// An unfinished job lists its operations in `ops`. A finished one has the successful ones in `steps`, and a failed one in `error`.
function operations(job) {
  const names = [...new Set(job.ops ?? [...job.steps.map((step) => step.op), job.error?.op])].filter(Boolean);
  return names.join(", ") + (job.state === "succeeded" && job.steps.length > names.length ? ` (${job.steps.length} steps)` : "");
}

export function jobs(items) {
  const timing = ({ state, timing: t }) =>
    [t.queue_ms, t.to_device_ms + t.to_host_ms, t.compute_ms].map((ms) => (state === "succeeded" ? format.millis(ms) : ""));
  return table(["Time", "Job", "Where", "State", "Operations", "Queue", "Copies", "Compute"], items.map((job) =>
    [format.time(job.created_at), code(job.id), nodeAndDevice(job.node, job.device), stateBadge(job.state),
      operations(job), ...timing(job)]));
}
