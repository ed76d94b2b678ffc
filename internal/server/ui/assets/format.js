// Numbers and times as the pages show them, to three significant digits.

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });

export const number = (value) => digits.format(value);

// scaled picks the unit that keeps the number under 1000. Each unit is `step` times the one before.
function scaled(value, step, units) {
  let i = 0;
  for (; value >= 999.5 && i < units.length - 1; i++) value /= step;
  return `${number(value)} ${units[i]}`;
}

export const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const flops = (value) => scaled(value, 1000, ["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]);
export const millis = (value) => scaled(1000 * value, 1000, ["µs", "ms", "s"]);

// duration is in whole units, rounded down, and is 0 s for a negative time, which a clock's skew can give.
export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function time(text) {
  const at = new Date(text);
  return at.toDateString() === new Date().toDateString() ? at.toLocaleTimeString() : at.toLocaleString();
}
