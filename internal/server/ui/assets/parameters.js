// Controls for parameters. Each starts empty, and an empty one is not sent, so the server's own default applies.
import { code, collapsible, make, plainText } from "./dom.js";
import { inline } from "./reference.js";

// parameterField makes a list for a parameter with fixed choices, and a text field for any other.
export function parameterField(spec, parameter) {
  const schema = spec.resolve(parameter.schema);
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const control = choices
    ? make("select", "", new Option("default", ""), choices.map((value) => new Option(value)))
    : make("input", { ...plainText, placeholder: schema.default ?? schema.example ?? "" });
  Object.assign(control, { name: parameter.name, required: Boolean(parameter.required) });
  // The parameter and its schema may each have a description. The longer one usually gives the unit or the default.
  const [help] = [parameter.description ?? "", schema.description ?? ""].sort((a, b) => b.length - a.length);
  const element = make("label", "parameter", code(parameter.name), control, help && make("small", "", inline(help)));
  // An id is often pasted with a space around it.
  return { parameter, control, element, value: () => (parameter.in === "path" ? control.value.trim() : control.value) };
}

// collapsibleParameters hides fields under a title. The title lists those that are set, so none is sent unseen.
export function collapsibleParameters(className, title, fields) {
  const chosen = make("code", "accent");
  const element = collapsible(className, [title, chosen], fields.map((field) => field.element));
  element.addEventListener("input", () => {
    chosen.textContent = fields.filter((field) => field.value()).map((field) => `${field.parameter.name}=${field.value()}`).join(" ");
  });
  return element;
}
