// make builds an element. `properties` is a class name, or the properties to assign. Strings only ever become text nodes.
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), typeof properties === "string" ? { className: properties } : properties);
  element.append(...present(children));
  return element;
}

// present flattens a list of children, and drops those that a condition left out.
export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// plainText keeps a browser from completing or correcting what is typed in a field.
export const plainText = { autocomplete: "off", autocapitalize: "off", spellcheck: false };

export const byID = (id) => document.getElementById(id);
export const code = (text) => make("code", "", text);
export const fold = (className, title, ...children) => make("details", className, make("summary", "", title), children);
export const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);

// say shows text in an element, or hides the element if there is none. Repeating a text would make screen readers repeat it.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

const tones = { healthy: "good", succeeded: "good", down: "bad", failed: "bad", unavailable: "bad", cancelled: "plain", unknown: "plain" };
export const stateBadge = (state) => make("span", `badge ${tones[state] ?? "warn"}`, state.replaceAll("_", " "));
