// The text of a message or blob, in each form that it can be shown in.

import { hexDump, MAX_TEXT_BYTES } from "../decode.js";
import { h } from "../dom.js";
import { size } from "../format.js";
import { jsonProblems, layOutJson } from "../json.js";
import { choices, choose } from "../store.js";
import { copyButton, notice, switcher } from "../widgets.js";

/** @import { View } from "../dom.js" */
/** @typedef {{name: string, text?: string, view: View}} Format */
/**
 * Laying out a long text is too slow to repeat with every update, so this is made once.
 * @typedef {{formats: Format[], problems: string[], isCut?: boolean}} Content
 */

/** Colouring more would make the page slow. */
const MAX_COLOURED_PIECES = 20_000;

/**
 * @param {string} name
 * @param {string} text
 * @returns {Format}
 */
export function plainFormat(name, text) {
  return { name, text, view: h("pre", { tabindex: 0 }, text) };
}

/**
 * @param {string} name
 * @param {Uint8Array} bytes
 */
export function bytesFormat(name, bytes) {
  return plainFormat(name, hexDump(bytes));
}

/**
 * @param {string} name What to call the text as it is.
 * @param {string} text
 * @param {boolean} [isCut]
 * @returns {Content}
 */
export function textContent(name, text, isCut) {
  const formats = [plainFormat(name, text)];
  const pieces = layOutJson(text);
  if (pieces) {
    const whole = pieces.map((piece) => piece.text).join("");
    const coloured = pieces.map(({ kind, text }) => (kind ? h(`span.${kind}`, text) : text));
    const view = h(
      "pre.json",
      { tabindex: 0 },
      pieces.length > MAX_COLOURED_PIECES ? whole : coloured,
    );
    formats.unshift({ name: "JSON", text: whole, view });
  }
  return { formats, problems: isCut ? [] : jsonProblems(text), isCut };
}

/** @param {Content} content Its first format is the most readable. */
export function contentView({ formats, problems, isCut }) {
  const shown = formats.find(({ name }) => name === choices.format) ?? formats[0];
  const names = formats.map(({ name }) => name);
  return [
    ...problems.map((problem) => notice("warning", "alert", problem)),
    shown &&
      h(
        "div.code",
        h(
          "header",
          switcher(names, shown.name, (format) => choose({ format })),
          shown.text && copyButton("the text", shown.text),
        ),
        shown.view,
        isCut && h("footer", `Only the first ${size(MAX_TEXT_BYTES)} of the text are shown.`),
      ),
  ];
}
