// Helpers that build and update elements. Text is never parsed as HTML.

// make builds an element. `properties` is a class name, or the properties to assign. Strings only ever become text nodes.
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...flattenChildren(children));
  return element;
}

// flattenChildren flattens nested lists, and drops false, null and "", so that callers can write `condition && child`.
export const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// plainText holds the properties that turn off a field's autocomplete and spelling correction.
export const plainText = { autocomplete: "off", autocapitalize: "off", spellcheck: false };

export const byID = (id) => document.getElementById(id);
export const code = (text) => make("code", "", text);
export const collapsible = (className, title, ...children) =>
  make("details", className, make("summary", "", title), children);
export const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);

// setText shows text in an element, or hides the element if the text is empty.
// Unchanged text is not written again, because a screen reader would announce it again.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

const tones = { healthy: "good", succeeded: "good", down: "bad", failed: "bad", unavailable: "bad", cancelled: "plain", unknown: "plain" };
export const stateBadge = (state) => make("span", `badge ${tones[state] ?? "warn"}`, state.replaceAll("_", " "));
