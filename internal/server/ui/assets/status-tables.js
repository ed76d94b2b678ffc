// Renders the status page's tables. A button only names its action and that action's arguments, and status.js runs it.
import { code, make, stateBadge } from "./dom.js";
import * as format from "./format.js";
import { nodeAndDevice, sum } from "./status-cards.js";
import { everyTenant, maxItems } from "./status-lists.js";

function withData(element, data) {
  for (const [key, value] of Object.entries(data)) if (value !== undefined) element.dataset[key] = value;
  return element;
}

const actionButton = (text, label, data) => withData(make("button", { ariaLabel: label }, text), data);
const note = (text) => make("p", "quiet", text);

// `columns` maps each heading to the function that makes an item's cell. Each cell has its heading as its class. On a narrow
// screen, the style sheet uses that to lay a row out as a few lines.
function table(columns, items, rowProperties = () => "") {
  if (items.length === 0) return [note("None.")];
  const cells = (tag, content) => Object.keys(columns).map((heading) => make(tag, heading.toLowerCase(), content(heading)));
  const row = (item) => withData(make("tr", rowProperties(item), cells("td", (heading) => columns[heading](item))), { key: item.id });
  const head = make("tr", "", cells("th", (heading) => heading !== "Action" && heading));
  return [make("table", "", make("thead", "", head), make("tbody", "", items.map(row)))];
}

// listTable shows one of the lists of status-lists.js. `name` is the list's name there, and `command` prints all of it.
function listTable(list, name, command, columns, items) {
  if (list.refusal) return [make("p", "bad", list.refusal)];
  if (!list.page) return [note("Loading…")];
  const owner = list.tenant === everyTenant && { Tenant: (item) => item.tenant };
  const more = list.limit < maxItems
    ? actionButton("Show more", `Show more ${name}`, { action: "more", list: name })
    : make("span", "quiet", `These are the newest ${maxItems}. `, code(command), " lists them all.");
  return [...table({ ...owner, ...columns }, items), ...(list.page.next ? [make("p", "footer", more)] : [])];
}

export function errors(failures) {
  return table({
    Time: ({ at }) => format.time(at),
    Job: ({ problem: p }) => code(p.job),
    Where: ({ problem: p }) => nodeAndDevice(p.node, p.device),
    Code: ({ problem: p }) => make("span", `badge ${p.status >= 500 ? "bad" : "warn"}`, p.code),
    Cause: ({ problem: { detail, cuda, hint } }) =>
      make("div", "", detail, cuda && code(`${cuda.call}: ${cuda.status}`), hint && make("span", "quiet", hint)),
  }, failures);
}

export function tenants(summaries, picked) {
  const total = Object.fromEntries(["matrices", "bytes", "idle_bytes", "jobs"].map((key) => [key, sum(summaries.map((t) => t[key]))]));
  const rows = [...summaries.map((t) => ({ ...t, id: t.name })), { ...total, id: everyTenant, name: "All tenants" }];
  return table({
    Tenant: (t) => t.name,
    Matrices: (t) => t.matrices,
    Size: (t) => format.bytes(t.bytes),
    Idle: (t) => format.bytes(t.idle_bytes),
    Jobs: (t) => t.jobs,
    Action: (t) => actionButton("Show", `Show ${t.name}`, { action: "pick", tenant: t.id }),
  }, rows, (t) => ({ ariaCurrent: t.id === picked ? "true" : null }));
}

const isUnfinished = (job) => job.state === "queued" || job.state === "running";

// A job lists its operations in `ops` unless it has succeeded, and then in `steps`. A call that was refused has only `error`.
function operations({ ops, steps, error, state }) {
  const done = (steps ?? []).map((step) => step.op);
  const names = [...new Set(ops ?? [...done, error?.op])].filter(Boolean);
  return names.join(", ") + (state === "succeeded" && done.length > names.length ? ` (${done.length} steps)` : "");
}

function progress({ step, steps, op, fraction, started_at }, now) {
  const text = [
    steps > 1 && `step ${step + 1} of ${steps}: ${op}`, `${Math.floor(100 * fraction)}%`, format.duration(now - new Date(started_at)),
  ].filter(Boolean).join(" · ");
  return make("div", "progress", make("progress", { value: fraction, ariaLabel: "Share done" }), text);
}

// jobs puts the running jobs first, the oldest on top. With `stale`, the server has stopped answering.
export function jobs({ jobs: latest, running }, stale) {
  const byID = new Map([...(running.page?.items ?? []).toReversed(), ...(latest.page?.items ?? [])].map((job) => [job.id, job]));
  const items = [...byID.values()].map((job) => (stale && isUnfinished(job) ? { ...job, state: "unknown" } : job));
  const timing = (milliseconds) => (job) => job.state === "succeeded" && format.millis(milliseconds(job.timing));
  return listTable(latest, "jobs", "linalg jobs", {
    Time: (job) => format.time(job.created_at),
    Job: (job) => code(job.id),
    Where: (job) => nodeAndDevice(job.node, job.device),
    State: (job) => stateBadge(job.state),
    Operations: (job) => [operations(job), job.state === "running" && job.progress && progress(job.progress, latest.readAt)],
    Queue: timing((t) => t.queue_ms),
    Copies: timing((t) => t.to_device_ms + t.to_host_ms),
    Compute: timing((t) => t.compute_ms),
    Action: (job) => isUnfinished(job) && actionButton("Cancel", `Cancel ${job.id}`, { action: "cancel", id: job.id, tenant: job.tenant }),
  }, items);
}

function expiry({ expires_at, persisted }, now) {
  if (!expires_at) return persisted ? "never (on disk)" : "never";
  // A matrix with a soft ttl stays past its time, until its memory is needed.
  return new Date(expires_at) > now ? `in ${format.duration(new Date(expires_at) - now)}` : "at any time";
}

export function matrices({ matrices: list }) {
  const shape = (m) => `${m.shape.join("×") || "scalar"} ${m.dtype}`;
  const deleteButton = (m) => actionButton("Delete", `Delete ${m.name ?? m.id}`,
    { action: "delete", id: m.id, tenant: m.tenant, what: `${m.name ?? m.id} (${shape(m)}, ${format.bytes(m.bytes)})` });
  return listTable(list, "matrices", "linalg ls", {
    Name: (m) => [m.name, m.state !== "ready" && [" ", stateBadge(m.state)]],
    Matrix: (m) => code(m.id),
    Shape: shape,
    Size: (m) => format.bytes(m.bytes),
    Idle: (m) => format.duration(list.readAt - new Date(m.used_at)),
    Expires: (m) => expiry(m, list.readAt),
    Action: deleteButton,
  }, list.page?.items ?? []);
}
