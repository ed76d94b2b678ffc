// Renders the status page's cards from the JSON of /v1/status. A node is one replica.
import { make, stateBadge } from "./dom.js";
import * as format from "./format.js";

export const sum = (values) => values.reduce((a, b) => a + b, 0);
export const nodeAndDevice = (node, device) => [node, device].filter(Boolean).join(" / ");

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
