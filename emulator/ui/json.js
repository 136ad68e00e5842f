// JSON for people: laid out, and with a word on what a parser would trip over.

import { BOM } from "./decode.js";
import { capitalised } from "./format.js";

/** Beyond this, indentation would only make a deeply nested message huge. */
const MAX_INDENT = 32;
const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g;
/** What follows a bracket keeps out log lines. */
const MEANT_AS_JSON = /^\s*(\{|\[\s*(["'{[]|$|-?[\d.]+\s*(,|$)))/;

/**
 * @param {string} text
 * @returns {{value?: unknown, error?: Error}}
 */
function parse(text) {
  try {
    return { value: JSON.parse(text.startsWith(BOM) ? text.slice(1) : text) };
  } catch (error) {
    return { error: /** @type {Error} */ (error) };
  }
}

/**
 * Sentences on what would trip a parser, if the text is meant as JSON.
 * @param {string} text
 */
export function jsonProblems(text) {
  const { value, error } = parse(text);
  const problems = [];
  if (text.includes("\uFFFD")) {
    problems.push(
      "It has bytes that are not UTF-8, shown as \uFFFD. It may be in another encoding.",
    );
  }
  if (text.startsWith(BOM) && (!error || MEANT_AS_JSON.test(text))) {
    problems.push("It starts with a byte order mark, which JSON.parse and json.loads refuse.");
  }
  if (error && MEANT_AS_JSON.test(text)) {
    const why = capitalised(error.message.replace(/^JSON\.parse: | of the JSON data$/g, ""));
    const quotes = /^\s*[[{\s]*'/.test(text) ? " JSON needs double quotes." : "";
    problems.push(`It is not valid JSON. ${why}.${quotes}`);
  }
  if (typeof value === "string" && parse(value).value instanceof Object) {
    problems.push("It is JSON inside a JSON string, so a parser gives a string and no object.");
  }
  return problems;
}

/**
 * Writes out what JSON has escaped without need, such as `\u00e9` for `é`.
 * @param {string} text
 */
export function unescaped(text) {
  if (!text.includes("\\") || !/^\s*[[{"]/.test(text)) return text;
  return text.replace(/\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u\w{4}|\\./gi, (sequence) => {
    const { value } = parse(`"${sequence}"`);
    return typeof value === "string" && /^[^"\\\p{C}\p{Z}]$/u.test(value) ? value : sequence;
  });
}

/**
 * Lays out a JSON object or array as coloured pieces. It goes by the text, since parsing and
 * printing would round long numbers, reorder keys and hide repeated ones.
 * @param {string} text
 * @returns {{kind: string, text: string}[] | undefined}
 */
export function layOutJson(text) {
  if (!(parse(text).value instanceof Object)) return undefined;
  let level = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(level, MAX_INDENT))}`;
  return (text.match(TOKEN) ?? []).map((token, index, tokens) => {
    if (token.startsWith('"')) {
      return { kind: tokens[index + 1] === ":" ? "key" : "string", text: unescaped(token) };
    }
    if (/^[\w-]/.test(token)) return { kind: "literal", text: token };
    if (token === "}" || token === "]") {
      level -= 1;
      return { kind: "", text: newLine() + token };
    }
    if (token === "{" || token === "[") level += 1;
    else if (token !== ",") return { kind: "", text: token.replace(/\s/g, "").replace(":", ": ") };
    return { kind: "", text: token + newLine() };
  });
}
