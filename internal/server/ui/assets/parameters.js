// Controls for parameters. Each starts empty, and an empty one is not sent, so the server's own default applies.
import { code, fold, make, plainText } from "./dom.js";
import { inline } from "./reference.js";

export function parameterField(spec, parameter) {
  const schema = spec.resolve(parameter.schema), choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const control = choices
    ? make("select", "", new Option("default", ""), choices.map((value) => new Option(value)))
    : make("input", { ...plainText, placeholder: schema.default ?? schema.example ?? "" });
  Object.assign(control, { name: parameter.name, required: Boolean(parameter.required) });
  // The reference below has both descriptions. The longer one is that with the unit or the default.
  const [help] = [parameter.description ?? "", schema.description ?? ""].sort((a, b) => b.length - a.length);
  const element = make("label", "parameter", code(parameter.name), control, help && make("small", "", inline(help)));
  // An id is often pasted with a space around it.
  return { parameter, control, element, value: () => (parameter.in === "path" ? control.value.trim() : control.value) };
}

// parameterFold hides fields under a title, which lists those that are set so that none is sent unseen.
export function parameterFold(className, title, fields) {
  const chosen = make("code", "accent");
  const element = fold(className, [title, chosen], fields.map((field) => field.element));
  element.addEventListener("input", () => {
    chosen.textContent = fields.filter((field) => field.value()).map((field) => `${field.parameter.name}=${field.value()}`).join(" ");
  });
  return element;
}
