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

// update gives a parent these children, but keeps the nodes that it has where they match. A button thus keeps its focus, and a
// click that has begun on it, while its row changes. Nodes are paired by `data-key`, or else by position.
export function update(parent, children) {
  const keyOf = (node, i) => node.dataset?.key ?? i;
  const present = new Map([...parent.childNodes].map((node, i) => [keyOf(node, i), node]));
  const wanted = children.map((child, i) => {
    const node = present.get(keyOf(child, i));
    if (node?.isEqualNode(child)) return node;
    if (!node?.cloneNode().isEqualNode(child.cloneNode())) return child;
    update(node, [...child.childNodes]);
    return node;
  });
  for (const node of [...parent.childNodes]) if (!wanted.includes(node)) node.remove();
  wanted.forEach((node, i) => parent.childNodes[i] === node || parent.insertBefore(node, parent.childNodes[i] ?? null));
}

const tones = { healthy: "good", succeeded: "good", down: "bad", failed: "bad", unavailable: "bad", cancelled: "plain", unknown: "plain" };
export const stateBadge = (state) => make("span", `badge ${tones[state] ?? "warn"}`, state.replaceAll("_", " "));
