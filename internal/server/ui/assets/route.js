// One route's view: a form that sends it, the reply beside that, and its reference below.
import { bodyEditor } from "./body.js";
import { button, code, collapsible, make, flattenChildren } from "./dom.js";
import { base, ProblemError, UnreachableError } from "./http.js";
import { parameterField, collapsibleParameters } from "./parameters.js";
import { methodLabel, prose, routeReference } from "./reference.js";
import { failure, replyView } from "./reply.js";
import { curl, send } from "./request.js";
import { session } from "./session.js";

export function routeView(spec, route) {
  const fields = route.parameters.map((parameter) => parameterField(spec, parameter));
  const required = fields.filter((field) => field.parameter.required);
  const optional = fields.filter((field) => !field.parameter.required);
  const body = bodyEditor(spec, route);
  const command = make("pre", { tabIndex: 0 });
  const result = make("div", { className: "result", ariaLive: "polite" });
  const cancel = button("Cancel", () => reset("Cancelled."), { hidden: true });
  const replyCard = make("section", "card reply", make("h3", "", "Reply"), result);
  const form = make("form", { className: "card request", onsubmit: submit, oninput: () => showCommand(), onkeydown: submitOnCtrlEnter },
    make("div", "heading", make("h3", "", "Request"), body?.tabs),
    required.map((field) => field.element), body?.panels,
    optional.length > 0 && collapsibleParameters("parameters", "Parameters", optional),
    collapsible("curl", "As a curl command", command),
    make("div", "actions", make("button", "primary send", "Send"), cancel));

  // The AbortController of the request in flight, and the blob URL of the last reply's body.
  let pending, downloadURL;

  // read builds the request from the form. `stem` names the file of a download.
  function read() {
    const given = (place) => fields.filter((f) => f.parameter.in === place && f.value()).map((f) => [f.parameter.name, f.value()]);
    const { query = [], ...content } = body?.read() ?? {};
    const inPath = new Map(given("path"));
    const path = route.path.replace(/{(.*?)}/g, (_, name) => encodeURIComponent(inPath.get(name) ?? name.toUpperCase()));
    const url = new URL(`.${path}`, base);
    for (const [name, value] of [...given("query"), ...query]) url.searchParams.set(name, value);
    return { method: route.method, url, headers: Object.fromEntries(given("header")), stem: inPath.get("id") ?? route.id, ...content };
  }

  function showCommand(output) {
    command.textContent = curl(read(), session.needsToken(), output);
  }

  function show(...elements) {
    if (document.activeElement === cancel) form.querySelector(".send").focus();
    cancel.hidden = true;
    result.replaceChildren(...flattenChildren(elements));
  }

  // reset hangs up on a request that is under way, which cancels its job, and drops the last reply.
  function reset(note = "Send the request to see its reply here.") {
    pending?.abort();
    if (downloadURL) URL.revokeObjectURL(downloadURL);
    show(make("p", "quiet", note));
    showCommand();
  }

  async function submit(event) {
    event.preventDefault();
    // A double click must not store a matrix twice.
    if (!cancel.hidden) return;
    reset("Waiting for the server…");
    cancel.hidden = false;
    pending = new AbortController();
    const { signal } = pending;
    const request = read();
    const token = session.token();
    try {
      const reply = await send(request, token, signal);
      const view = await replyView(spec, reply, request.stem);
      downloadURL = view.url;
      signal.throwIfAborted();
      if (reply.response.status === 401 && view.problem) session.onUnauthorized(token, new ProblemError(view.problem).message);
      if (view.problem) body?.revealOptionsFor(view.problem);
      show(view.elements);
      showCommand(view.binaryName);
    } catch (error) {
      if (signal.aborted) return;
      show(failure(error instanceof UnreachableError ? "Server is unreachable" : "Request failed", make("p", "", error.message)));
    }
    replyCard.scrollIntoView({ block: "nearest" });
  }

  function submitOnCtrlEnter(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  }

  // fill sets parameters from a link, such as the id of a matrix that was just stored.
  function fill(values) {
    for (const field of fields.filter(({ parameter }) => values.has(parameter.name))) {
      if (field.value() === values.get(field.parameter.name)) continue;
      field.control.value = values.get(field.parameter.name);
      field.control.dispatchEvent(new Event("input", { bubbles: true }));
      reset();
    }
  }

  reset();
  const element = make("article", "",
    make("h2", "", methodLabel(route.method), code(route.path), make("small", "", route.summary)), prose(route.description),
    make("div", "exchange", form, replyCard), routeReference(spec, route));
  element.dataset.route = route.id;
  return { element, fill, reset };
}
