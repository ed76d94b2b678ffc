// The status page: asks the server once a second, and draws its answer.
import { byID, setText } from "./dom.js";
import * as format from "./format.js";
import { getJSON } from "./http.js";
import { session } from "./session.js";
import * as views from "./status-views.js";

const refreshMilliseconds = 1000;
const shownErrors = 10, shownJobs = 8;
const main = document.querySelector("main");
const sections = [...main.querySelectorAll("div[id]")];

// The server's last answer, and when it came.
let last = null;

function isSelected(section) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(section, true);
}

// Redrawing a section would clear text that the reader has selected to copy. So that section is not redrawn, and is marked as paused.
function markPaused() {
  for (const section of sections) section.classList.toggle("paused", isSelected(section));
  byID("paused").hidden = !sections.some(isSelected);
}

function draw(id, children) {
  const section = byID(id);
  const same = children.length === section.children.length && children.every((child, i) => child.isEqualNode(section.children[i]));
  if (!same && !isSelected(section)) section.replaceChildren(...children);
}

function showHealth(text, tone) {
  setText(byID("health"), text);
  byID("health").className = `badge ${tone}`;
}

function show({ status, jobs }) {
  const { nodes, unavailable = [] } = status;
  nodes.sort((a, b) => (a.node ?? "").localeCompare(b.node ?? "", "en", { numeric: true }));
  const devices = nodes.flatMap((node) => node.devices);
  const healthy = nodes.flatMap((node) => node.devices.filter((d) => d.state === "healthy" && node.state !== "stopping")).length;
  const missing = unavailable.length ? `; no answer from ${unavailable.join(", ")}` : "";
  showHealth(`${healthy} of ${devices.length} ${devices.length === 1 ? "device" : "devices"} ready${missing}`,
    healthy === 0 ? "bad" : healthy < devices.length || missing ? "warn" : "good");
  setText(byID("version"), `version ${[...new Set(nodes.map((node) => node.version))].join(", ")}`);
  const failures = nodes.flatMap((node) => node.errors).sort((a, b) => new Date(b.at) - new Date(a.at));
  draw("throughput", views.throughput(nodes));
  draw("devices", views.devices(status));
  draw("errors", views.errors(failures.slice(0, shownErrors)));
  draw("jobs", views.jobs(jobs));
  main.hidden = false;
  main.classList.remove("stale");
  setText(byID("notice"), "");
}

// showUnreachable keeps past jobs and errors, but shows devices and unfinished jobs as unknown, even in a paused section.
function showUnreachable(error) {
  showHealth("no answer", "bad");
  setText(byID("notice"), `${error.message} Trying again.${last ? ` Its last answer was at ${format.time(last.at)}.` : ""}`);
  if (!last || main.classList.contains("stale")) return;
  main.classList.add("stale");
  byID("devices").replaceChildren(...views.unknownDevices(last.status));
  byID("jobs").replaceChildren(...views.jobs(last.jobs.map((job) => (views.hasEnded(job) ? job : { ...job, state: "unknown" }))));
  markPaused();
}

function clear() {
  last = null;
  main.hidden = true;
  for (const section of sections) section.replaceChildren();
  for (const id of ["health", "version", "notice"]) setText(byID(id), "");
  markPaused();
}

async function refresh() {
  const token = session.token();
  if (document.hidden || (session.needsToken() && !token)) return;
  try {
    const status = await getJSON("v1/status", token), { items } = await getJSON(`v1/jobs?limit=${shownJobs}`, token);
    if (token !== session.token()) return;
    last = { status, jobs: items, at: new Date() };
    show(last);
  } catch (error) {
    if (error.status === 401) session.onUnauthorized(token, error.message);
    else if (token === session.token()) showUnreachable(error);
  }
}

document.addEventListener("selectionchange", markPaused);
byID("paused").querySelector("button").addEventListener("click", () => getSelection().removeAllRanges());
await session.start(() => {
  clear();
  refresh();
});

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, refreshMilliseconds));
}
