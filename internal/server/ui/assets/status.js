// The status page: asks the server once a second, and draws its answer.
import { byID, say } from "./dom.js";
import * as format from "./format.js";
import { getJSON } from "./http.js";
import { session } from "./session.js";
import * as views from "./views.js";

const interval = 1000, shownErrors = 10, shownJobs = 8;
const main = document.querySelector("main"), sections = [...main.querySelectorAll("div[id]")];

// The server's last answer, and when it came.
let last = null;

function isSelected(section) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(section, true);
}

// Redrawing would take a selection from a reader who is copying it, so such a section waits, and is marked as paused.
function markPaused() {
  for (const section of sections) section.classList.toggle("paused", isSelected(section));
  byID("paused").hidden = !sections.some(isSelected);
}

function draw(id, children) {
  const section = byID(id);
  const same = children.length === section.children.length && children.every((child, i) => child.isEqualNode(section.children[i]));
  if (!same && !isSelected(section)) section.replaceChildren(...children);
}

function judge(text, tone) {
  say(byID("verdict"), text);
  byID("verdict").className = `badge ${tone}`;
}

function show({ status, jobs }) {
  const { nodes, unavailable = [] } = status;
  nodes.sort((a, b) => (a.node ?? "").localeCompare(b.node ?? "", "en", { numeric: true }));
  const devices = nodes.flatMap((node) => node.devices);
  const healthy = nodes.flatMap((node) => node.devices.filter((d) => d.state === "healthy" && node.state !== "stopping")).length;
  const missing = unavailable.length ? `; no answer from ${unavailable.join(", ")}` : "";
  judge(`${healthy} of ${devices.length} ${devices.length === 1 ? "device" : "devices"} ready${missing}`,
    healthy === 0 ? "bad" : healthy < devices.length || missing ? "warn" : "good");
  say(byID("version"), `version ${[...new Set(nodes.map((node) => node.version))].join(", ")}`);
  const failures = nodes.flatMap((node) => node.errors).sort((a, b) => new Date(b.at) - new Date(a.at));
  draw("throughput", views.throughput(nodes));
  draw("devices", views.devices(status));
  draw("errors", views.errors(failures.slice(0, shownErrors)));
  draw("jobs", views.jobs(jobs));
  main.hidden = false;
  main.classList.remove("stale");
  say(byID("notice"), "");
}

// showLost keeps what is history, and withdraws each claim about the present, selected or not.
function showLost(error) {
  judge("no answer", "bad");
  say(byID("notice"), `${error.message} Trying again.${last ? ` Its last answer was at ${format.time(last.at)}.` : ""}`);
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
  for (const id of ["verdict", "version", "notice"]) say(byID(id), "");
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
    if (error.status === 401) session.refused(token, error.message);
    else if (token === session.token()) showLost(error);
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
  await new Promise((resolve) => setTimeout(resolve, interval));
}
