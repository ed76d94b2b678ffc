// The status page: asks the server once a second, draws its answer, and runs the actions of the buttons.
import { byID, setText, update } from "./dom.js";
import * as format from "./format.js";
import { getJSON, requestJSON } from "./http.js";
import { session } from "./session.js";
import * as cards from "./status-cards.js";
import { everyTenant, listsOf, maxItems, pathFor } from "./status-lists.js";
import * as tables from "./status-tables.js";

const refreshMilliseconds = 1000;
const shownErrors = 10;
const main = document.querySelector("main");
const sections = [...main.querySelectorAll("div[id]")];

// The server's last status, and when it came.
let last = null;
// The tenant that an admin has picked, if any, and the lists of that tenant or else of the reader.
let picked, lists = listsOf();
let refreshNow = () => {};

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
  if (!isSelected(byID(id))) update(byID(id), children);
}

function showHealth(text, tone) {
  setText(byID("health"), text);
  byID("health").className = `badge ${tone}`;
}

function showFailure(text) {
  setText(byID("failure").firstElementChild, text);
  byID("failure").hidden = !text;
}

function showLists() {
  const owner = picked === everyTenant ? "all tenants" : picked;
  setText(byID("jobs-heading"), picked ? `Running and latest jobs of ${owner}` : "Your running and latest jobs");
  setText(byID("matrices-heading"), picked ? `Matrices of ${owner}` : "Your matrices");
  const readAt = Math.min(lists.jobs.readAt, lists.matrices.readAt);
  setText(byID("picked").firstElementChild,
    picked ? `Showing ${owner}${readAt ? `, as of ${format.time(readAt)}` : ""}. The server logs what you read and do here.` : "");
  byID("picked").hidden = !picked;
  draw("jobs", tables.jobs(lists));
  draw("matrices", tables.matrices(lists));
}

function show(status) {
  const { nodes, tenants = [], unavailable = [] } = status;
  nodes.sort((a, b) => (a.node ?? "").localeCompare(b.node ?? "", "en", { numeric: true }));
  const devices = nodes.flatMap((node) => node.devices);
  const healthy = nodes.flatMap((node) => node.devices.filter((d) => d.state === "healthy" && node.state !== "stopping")).length;
  const missing = unavailable.length ? `; no answer from ${unavailable.join(", ")}` : "";
  showHealth(`${healthy} of ${devices.length} ${devices.length === 1 ? "device" : "devices"} ready${missing}`,
    healthy === 0 ? "bad" : healthy < devices.length || missing ? "warn" : "good");
  setText(byID("version"), `version ${[...new Set(nodes.map((node) => node.version))].join(", ")}`);
  const failures = nodes.flatMap((node) => node.errors).sort((a, b) => new Date(b.at) - new Date(a.at));
  draw("throughput", cards.throughput(nodes));
  draw("devices", cards.devices(status));
  draw("errors", tables.errors(failures.slice(0, shownErrors)));
  // A server without tokens has one tenant, who is its admin, and has nobody to pick.
  byID("tenants").parentElement.hidden = tenants.every((t) => t.name === status.tenant);
  draw("tenants", tables.tenants(tenants, picked));
  showLists();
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
  byID("devices").replaceChildren(...cards.unknownDevices(last.status));
  byID("jobs").replaceChildren(...tables.jobs(lists, true));
  markPaused();
}

function pick(tenant) {
  picked = tenant;
  lists = listsOf(tenant);
  getSelection().removeAllRanges();
  showLists();
}

function clear() {
  last = null;
  main.hidden = true;
  pick();
  for (const section of sections) section.replaceChildren();
  for (const id of ["health", "version", "notice", "question"]) setText(byID(id), "");
  byID("confirm").close();
  showFailure("");
  markPaused();
}

async function refresh() {
  const token = session.token();
  if (document.hidden || (session.needsToken() && !token)) return;
  try {
    const status = await getJSON("v1/status", token);
    if (token !== session.token()) return;
    if (picked && !status.admin) pick();
    const asked = lists;
    await Promise.all(Object.values(asked).map((list) => list.refresh(status.tenants ?? [], token)));
    // Logging out, or picking a tenant, has replaced them meanwhile.
    if (asked !== lists) return;
    last = { status, at: new Date() };
    show(status);
  } catch (error) {
    if (error.status === 401) session.onUnauthorized(token, error.message);
    else if (token === session.token()) showUnreachable(error);
  }
}

function reread(...stale) {
  for (const list of stale) list.invalidate();
  getSelection().removeAllRanges();
  refreshNow();
}

async function sendDelete(path, tenant, failure) {
  const token = session.token();
  showFailure("");
  try {
    await requestJSON("DELETE", pathFor(path, tenant), token);
  } catch (error) {
    // What has gone already needs no deleting.
    if (![404, 410].includes(error.status) && token === session.token()) showFailure(`${failure} ${error.message}`);
  }
}

function confirmed(question) {
  const dialog = byID("confirm");
  setText(byID("question"), question);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// Each action gets its button's data attributes.
const actions = {
  resume: () => getSelection().removeAllRanges(),
  dismiss: () => showFailure(""),
  reread: () => reread(...Object.values(lists)),
  pick({ tenant }) {
    pick(tenant === last.status.tenant ? undefined : tenant);
    byID("picked").focus();
    refreshNow();
  },
  more({ list }) {
    lists[list].limit = Math.min(10 * lists[list].limit, maxItems);
    reread(lists[list]);
  },
  async cancel({ id, tenant }) {
    await sendDelete(`v1/jobs/${encodeURIComponent(id)}`, tenant, `${id} may still be running.`);
    reread(lists.running, lists.jobs);
  },
  // This goes by id, since a name may have moved to another matrix since its row was drawn.
  async delete({ id, tenant, what }) {
    if (!(await confirmed(`Delete ${tenant ? `${tenant}'s` : "your"} matrix ${what}? This cannot be undone.`))) return;
    await sendDelete(`v1/matrices/${encodeURIComponent(id)}`, tenant, `${what} may still be stored.`);
    reread(lists.matrices);
  },
};

document.addEventListener("click", ({ target: { dataset } }) => actions[dataset?.action]?.(dataset));
document.addEventListener("selectionchange", markPaused);
await session.start(() => {
  clear();
  refreshNow();
});

// One refresh runs at a time, so an old answer never replaces a newer one.
for (;;) {
  const due = new Promise((resolve) => (refreshNow = resolve));
  await refresh();
  setTimeout(refreshNow, refreshMilliseconds);
  await due;
}
