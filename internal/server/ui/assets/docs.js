// The API page. The address's fragment names what is shown: a route (#gesv), #errors, #schemas, or else the overview.
import { byID, make, setText } from "./dom.js";
import * as reference from "./reference.js";
import { routeView } from "./route.js";
import { session } from "./session.js";
import { loadSpec } from "./spec.js";

const main = document.querySelector("main");

// Each route's view is cached, so that its input and its reply are still there after a visit to another route.
const routeViews = new Map();

function tableOfContents(spec) {
  const link = (id, ...label) => make("a", { href: `#${id}` }, label);
  const routeLink = (route) => link(route.id, reference.methodLabel(route.method), route.path.replace(/^\/v1\//, ""));
  return [
    make("div", "", link("", "Overview"), link("errors", "Errors"), link("schemas", "Schemas")),
    ...spec.groups.map((group) => make("div", "", make("h3", "", group.name), group.routes.map(routeLink))),
  ];
}

// navigate shows what the fragment names, and returns the element that should take the focus.
function navigate(spec) {
  const [target, query] = location.hash.slice(1).split("?");
  const [name] = target.split("/");
  const route = spec.routes.find(({ id }) => id === name);
  if (route) {
    if (!routeViews.has(route)) routeViews.set(route, routeView(spec, route));
    routeViews.get(route).fill(new URLSearchParams(query));
    main.replaceChildren(routeViews.get(route).element);
  } else {
    main.replaceChildren((name === "errors" ? reference.errors : name === "schemas" ? reference.schemas : reference.overview)(spec));
  }
  if (name) main.prepend(make("a", { className: "back", href: "#" }, "‹ All routes"));
  document.title = route ? `${route.method} ${route.path} · linalgd API` : "linalgd API";
  for (const link of byID("contents").querySelectorAll("a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  }
  const part = target !== name && byID(target);
  if (part) part.scrollIntoView();
  else scrollTo(0, 0);
  return part || main;
}

try {
  const [spec] = await Promise.all([loadSpec(), session.start(() => routeViews.forEach((view) => view.reset()))]);
  byID("contents").append(...tableOfContents(spec));
  addEventListener("hashchange", () => navigate(spec).focus({ preventScroll: true }));
  navigate(spec);
} catch (error) {
  setText(byID("notice"), error.message);
  throw error;
}
