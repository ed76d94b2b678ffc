// Parses and prints JSON for display: each row of a matrix on its own line, and each number exactly as the server sent it.

class ExactNumber {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
}

// parseExactly keeps numbers as text. As doubles, -0 would be shown as 0, and an integer over 2^53 rounded.
export const parseExactly = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" ? new ExactNumber(context?.source ?? String(value)) : value));

const maxLineWidth = 56;
const isLeaf = (value) => value === null || typeof value !== "object" || value instanceof ExactNumber;

// pretty puts a value on one line if it is short or is a row of numbers.
export function pretty(value, indent = "") {
  if (isLeaf(value)) return value instanceof ExactNumber ? value.text : JSON.stringify(value);
  const isList = Array.isArray(value);
  const [open, close] = isList ? "[]" : "{}";
  const inner = `${indent}  `;
  const items = Object.entries(value).map(([key, item]) => (isList ? "" : `${JSON.stringify(key)}: `) + pretty(item, inner));
  const line = open + items.join(", ") + close;
  if (line.length + indent.length <= maxLineWidth || (isList && value.every(isLeaf))) return line;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}
