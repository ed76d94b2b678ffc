// Renders openapi.yaml as a reference: every route, parameter, field, reply and error code. `spec` comes from spec.js.
import { code, collapsible, make } from "./dom.js";

// inline shows the one piece of Markdown that descriptions use within a paragraph: `code`.
export const inline = (text = "") => text.split("`").map((piece, i) => (i % 2 ? code(piece) : piece));
export const prose = (text = "") => text.split(/\n\s*\n/).filter(Boolean).map((paragraph) => make("p", "prose", inline(paragraph)));
export const methodLabel = (method) => make("span", `method ${method.toLowerCase()}`, method);

const joined = (items, separator) => items.flatMap((item, i) => (i ? [separator, item] : [item]));
const entry = (term, ...details) => make("div", "", make("dt", "", term), make("dd", "", details));
const list = (entries) => entries.length > 0 && make("dl", "fields", entries);
const section = (title, ...children) => make("section", "card", make("h3", "", title), children);
const branches = (schema) => schema.anyOf ?? schema.oneOf ?? schema.allOf;

const limitNames = {
  minimum: "at least", maximum: "at most", maxLength: "maximum length", minItems: "minimum items", maxItems: "maximum items",
  maxProperties: "maximum fields", pattern: "matches", default: "default", example: "such as",
};

function limits(schema) {
  const names = { ...limitNames, ...(schema.exclusiveMinimum && { minimum: "above" }) };
  const stated = Object.keys(names).filter((key) => key in schema && typeof schema[key] !== "object");
  return stated.map((key) => [`, ${names[key]} `, code(String(schema[key]))]);
}

// typeOf names a type in a few words. A named schema with a structure is a link, and any other is written out.
function typeOf(spec, node = {}) {
  const schema = spec.resolve(node);
  const name = node.$ref?.split("/").pop();
  if (name && (schema.properties || branches(schema))) return make("a", { href: `#schemas/${name}` }, name);
  if (branches(schema)) return joined(branches(schema).map((branch) => typeOf(spec, branch)), schema.allOf ? " and " : " or ");
  let type = schema.format === "binary" ? "file" : [schema.type ?? "anything", schema.format && ` (${schema.format})`];
  if (schema.required && !schema.properties) type = ["has ", joined(schema.required.map(code), ", ")];
  if (schema.enum) type = joined(schema.enum.map((value) => code(String(value))), " | ");
  if (schema.items) type = ["list of ", typeOf(spec, schema.items)];
  if (typeof schema.additionalProperties === "object") type = ["map of ", typeOf(spec, schema.additionalProperties)];
  return [type, schema.nullable && " or null", limits(schema)];
}

// fieldsOf lists a schema's inline fields. A $ref has none here, since typeOf links to its own entry.
function fieldsOf(spec, schema) {
  if (typeof schema !== "object" || schema.$ref) return [];
  const own = Object.entries(schema.properties ?? {}).map(([name, field]) =>
    entry([code(name), schema.required?.includes(name) && make("small", "", "required")], describe(spec, field)));
  return [...own, ...[...(branches(schema) ?? []), schema.items, schema.additionalProperties].flatMap((inner) => fieldsOf(spec, inner))];
}

// describe gives a schema's type, meaning and fields. `description` is that of the parameter or header that has the schema.
function describe(spec, node, description) {
  const ofType = spec.resolve(node).description;
  return [
    make("p", "type", typeOf(spec, node)), prose(description ?? ofType), description && ofType && make("div", "type", prose(ofType)),
    list(fieldsOf(spec, node)),
  ];
}

// contentOf groups the media types that share a schema, and calls show(types, description) for each group.
function contentOf(spec, content = {}, show) {
  const groups = Map.groupBy(Object.keys(content), (type) => JSON.stringify(content[type].schema));
  return [...groups.values()].map((types) => show(joined(types.map(code), ", "), describe(spec, content[types[0]].schema)));
}

function replies(spec, route) {
  const statuses = Map.groupBy(Object.keys(route.responses), (status) => spec.resolve(route.responses[status]));
  return [...statuses].map(([reply, codes]) => entry(code(codes.join(", ")),
    prose(reply.description),
    reply.content?.["application/problem+json"] && make("p", "", make("a", { href: "#errors" }, "Every error code")),
    list([
      ...contentOf(spec, reply.content, entry),
      ...Object.entries(reply.headers ?? {}).map(([name, node]) => {
        const header = spec.resolve(node);
        return entry([code(name), make("small", "", "header")], describe(spec, header.schema, header.description));
      }),
    ])));
}

export function routeReference(spec, route) {
  const parameters = route.parameters.map((p) =>
    entry([code(p.name), p.in !== "query" && make("small", "", p.in), p.required && make("small", "", "required")],
      describe(spec, p.schema, p.description)));
  const bodies = contentOf(spec, route.body.content, (types, schema) => collapsible("", types, schema));
  return make("div", "reference",
    parameters.length > 0 && section("Parameters", list(parameters)),
    bodies.length > 0 && section("Body", prose(route.body.description), bodies),
    section("Replies", list(replies(spec, route))));
}

export function overview(spec) {
  const link = (route) =>
    make("a", { href: `#${route.id}` }, methodLabel(route.method), code(route.path), make("span", "", route.summary));
  const [lead, ...rest] = prose(spec.info.description);
  const group = ({ name, description, routes }) =>
    make("section", "card routes", make("h3", "", name), prose(description), routes.map(link));
  return make("article", "",
    make("h2", "", "API", make("small", "", `version ${spec.info.version}`)), lead,
    make("div", "reference",
      spec.groups.slice(0, 1).map(group), section("Conventions", rest), spec.groups.slice(1).map(group)));
}

export function schemas(spec) {
  const card = ([name, schema]) => Object.assign(section(name, describe(spec, schema)), { id: `schemas/${name}`, tabIndex: -1 });
  return make("article", "", make("h2", "", "Schemas"), make("div", "reference", Object.entries(spec.schemas).map(card)));
}

export function errors(spec) {
  const row = (tag, ...cells) => make("tr", "", cells.map((cell) => make(tag, "", cell)));
  const rows = spec.errors.map((p) => row("td", p.status, code(p.code), [p.title, p.retryable && make("small", "", "retryable")]));
  return make("article", "",
    make("h2", "", "Errors"),
    prose("Every error is an RFC 9457 problem, sent as `application/problem+json`. Act on its `code`, which is stable. " +
      "Its `detail` names the cause, and its `hint` says what to do."),
    make("div", "reference",
      section("Codes", make("table", "", make("thead", "", row("th", "Status", "Code", "Title")), make("tbody", "", rows))),
      section("Problem", describe(spec, spec.schemas.Problem)),
      section("Warning", describe(spec, spec.schemas.Warning))));
}
