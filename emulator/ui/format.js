// Numbers, durations and times as the page writes them.

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** @param {number} value */
export function count(value) {
  return WHOLE.format(value);
}

/** @param {number} value */
export function compact(value) {
  return COMPACT.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${value === 1 ? noun : `${noun.replace(/ty$/, "tie")}s`}`;
}

/**
 * The two largest units, such as `6d 23h` or `1m 5s`.
 * @param {number} ms
 */
export function duration(ms) {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  /** @param {string} part */
  const counts = (part) => !part.startsWith("0");
  const first = parts.findIndex(counts);
  const largest = parts.slice(first, first + 2);
  return largest.filter(counts).join(" ") || "0s";
}

/** @param {number} micros */
export function latency(micros) {
  if (micros >= 1e6) return `${(micros / 1e6).toFixed(2)} s`;
  return `${(micros / 1000).toFixed(micros < 10_000 ? 2 : 0)} ms`;
}

/**
 * In the browser's time zone, like `timeOfDay`.
 * @param {string | number} time
 */
export function moment(time) {
  return `${DAY.format(new Date(time))}, ${TIME.format(new Date(time))}`;
}

/** @param {string} time */
export function timeOfDay(time) {
  const date = new Date(time);
  return `${TIME.format(date)}.${`${date.getMilliseconds()}`.padStart(3, "0")}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  if (power === 0) return plural(bytes, "byte");
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB`;
}
