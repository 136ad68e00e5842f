// Durations as people type them.

import { plural } from "./format.js";

/** @type {[string, RegExp, number][]} */
const UNITS = [
  ["week", /^w(eeks?)?$/, 604_800_000],
  ["day", /^d(ays?)?$/, 86_400_000],
  ["hour", /^h((ou)?rs?)?$/, 3_600_000],
  ["minute", /^m(in(ute)?s?)?$/, 60_000],
  ["second", /^s(ec(ond)?s?)?$/, 1000],
  ["millisecond", /^(ms|milliseconds?)$/, 1],
];
const PART = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*/g;
const MAX_MS = 100 * 365 * 86_400_000;

/**
 * Case does not count, so `1M` is a minute: a slip must not move a clock by a month.
 * @param {string} typed
 * @returns {{span: string, words: string}} For the server, and for the user.
 * @throws {Error} With advice.
 */
export function readDuration(typed) {
  const text = typed.trim().toLowerCase();
  if (/^[\d.]+$/.test(text)) throw new Error(`${text} needs a unit: s, m, h or d`);
  let ms = text && text.replace(PART, "") === "" ? 0 : Number.NaN;
  for (const [, amount, unit = ""] of text.matchAll(PART)) {
    ms += Math.round(
      Number(amount) * (UNITS.find(([, name]) => name.test(unit))?.[2] ?? Number.NaN),
    );
  }
  if (Number.isNaN(ms)) throw new Error("write a duration such as 90s, 2h 30m or 7d");
  if (ms > MAX_MS) throw new Error("a duration can be 100 years at most");
  let rest = ms;
  const words = UNITS.slice(1).flatMap(([noun, , size]) => {
    const amount = Math.floor(rest / size);
    rest %= size;
    return amount ? plural(amount, noun) : [];
  });
  return {
    span: `${Math.floor(ms / 1000)}s ${ms % 1000}ms`,
    words: words.join(" ") || "0 seconds",
  };
}

/**
 * What was understood, or what is wrong.
 * @param {string} typed
 */
export function explainDuration(typed) {
  try {
    return { words: readDuration(typed).words };
  } catch (error) {
    return { problem: /** @type {Error} */ (error).message };
  }
}
