// JSON for a reader: rows of a matrix on lines of their own, and every number in the digits that the server sent.

class Digits {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
}

// parseExactly keeps numbers as text. As doubles, -0 would be shown as 0, and an integer over 2^53 rounded.
export const parseExactly = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" ? new Digits(context?.source ?? String(value)) : value));

const width = 56;
const isLeaf = (value) => value === null || typeof value !== "object" || value instanceof Digits;

// pretty puts a value on one line if it is short or is a row of numbers.
export function pretty(value, indent = "") {
  if (isLeaf(value)) return value instanceof Digits ? value.text : JSON.stringify(value);
  const isList = Array.isArray(value), [open, close] = isList ? "[]" : "{}", inner = `${indent}  `;
  const items = Object.entries(value).map(([key, item]) => (isList ? "" : `${JSON.stringify(key)}: `) + pretty(item, inner));
  const line = open + items.join(", ") + close;
  if (line.length + indent.length <= width || (isList && value.every(isLeaf))) return line;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}
