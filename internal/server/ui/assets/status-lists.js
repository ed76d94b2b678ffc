// Keeps the status page's lists of jobs and matrices up to date.
//
// The reader's own lists are read at every refresh. But the server logs each read of another tenant's, so one of those is read
// again only if that tenant's row in /v1/status shows a reason, and then no sooner than `loggedReadMilliseconds`.
import { getJSON, ProblemError } from "./http.js";

export const everyTenant = "*";
export const maxItems = 1000;
const loggedReadMilliseconds = 10000;

// pathFor adds ?tenant= to a path, unless `tenant` is undefined, which stands for the reader.
export const pathFor = (path, tenant, query) => `${path}?${new URLSearchParams({ ...query, ...(tenant && { tenant }) })}`;

class List {
  // page is the server's last answer, and readAt when it came. refusal is set if the server has refused a read since then.
  page = null;
  readAt = null;
  refusal = "";
  #askedAt = -Infinity;
  #lastVersion = null;

  // `version` maps the rows of the tenants to a value that changes when the list does.
  constructor(properties) {
    Object.assign(this, properties);
  }

  // invalidate makes the next refresh read the list.
  invalidate() {
    this.#askedAt = -Infinity;
  }

  async refresh(summaries, token) {
    const version = this.version(summaries.filter((t) => this.tenant === everyTenant || t.name === this.tenant));
    const age = performance.now() - this.#askedAt;
    if (this.tenant && age < Infinity && (age < loggedReadMilliseconds || version === this.#lastVersion)) return;
    this.#askedAt = performance.now();
    this.#lastVersion = null; // A read that fails is tried again.
    try {
      this.page = await getJSON(pathFor(this.path, this.tenant, { ...this.query, limit: this.limit }), token);
      [this.readAt, this.refusal, this.#lastVersion] = [new Date(), "", version];
    } catch (error) {
      // The rest of the page is still worth showing.
      if (!(error instanceof ProblemError) || error.status === 401) throw error;
      this.refusal = error.message;
    }
  }
}

// An unfinished job's progress changes all the time, and NaN equals nothing.
const jobsVersion = (rows) => (rows.some((t) => t.jobs > 0) ? NaN : 0);
const matricesVersion = (rows) => rows.map((t) => [t.matrices, t.bytes, t.idle_bytes]).join();

// listsOf makes a tenant's lists. Running jobs have one to themselves, since newer jobs would push a long one off the latest.
export const listsOf = (tenant) => ({
  running: new List({ tenant, path: "v1/jobs", query: { state: "running" }, limit: maxItems, version: jobsVersion }),
  jobs: new List({ tenant, path: "v1/jobs", limit: 10, version: jobsVersion }),
  matrices: new List({ tenant, path: "v1/matrices", limit: 10, version: matricesVersion }),
});
