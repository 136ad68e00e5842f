// One message in full.

import { deleteMessage, redriveMessage, releaseMessage, sendMessage } from "../actions.js";
import { base64Bytes, decodeBase64, hexDump, layOutJson } from "../decode.js";
import { h } from "../dom.js";
import { capitalised, duration, moment, plural } from "../format.js";
import { sourceOf } from "../queue.js";
import { choices, choose, listedMessage, now, opened, route } from "../store.js";
import { blank, button, copyButton, detail, facts, notice, switcher } from "../widgets.js";

/** @import { Message } from "../api.js" */
/** @import { View } from "../dom.js" */
/** @typedef {{name: string, text: string, view: View}} Format */

/**
 * Laying out a long message is too slow to repeat with every update.
 * @type {{text: string, formats: [Format, ...Format[]]} | undefined}
 */
let laidOut;

/** @param {string} time */
export function until(time) {
  return duration(Date.parse(time) - now());
}

/**
 * With a countdown while the message is hidden.
 * @param {Message} message
 */
export function stateLabel({ state, nextVisibleTime }) {
  return h(
    "span.state-label",
    { class: state },
    capitalised(state),
    state !== "ready" &&
      h("time", { title: "Time until it is visible" }, ` ${until(nextVisibleTime)}`),
  );
}

export function messageDetail() {
  const listed = listedMessage();
  const message = listed ?? opened.value?.message;
  const gone = !listed && opened.value?.gone;
  const why = "It was deleted or moved, or it has expired.";
  if (!message) {
    return detail(
      "Message",
      "Message",
      gone && blank("search", "This message is not in the queue", why),
    );
  }
  return detail(
    "Message",
    gone ? "Message" : stateLabel(message),
    gone && notice("plain", "alert", [h("strong", "No longer in the queue."), ` ${why}`]),
    h("div.actions", gone ? copyAction(message) : actions(message)),
    content(message.text),
    facts([
      ["Id", [h("code", message.id), copyButton("the id", message.id)]],
      ["Dequeued", plural(message.dequeueCount, "time")],
      ["Inserted", when(message.insertionTime)],
      ["Visible", when(message.nextVisibleTime)],
      ["Expires", message.expirationTime ? when(message.expirationTime) : "Never"],
      ["Size", plural(new Blob([message.text]).size, "byte")],
    ]),
  );
}

/** @param {Message} message */
function actions(message) {
  const source = sourceOf(route.queue);
  return [
    source &&
      button("Move back", () => redriveMessage(source, message), {
        key: "redrive",
        icon: "redrive",
        title: `Move to ${source} as a new message`,
      }),
    message.state !== "ready" &&
      button("Make visible now", () => releaseMessage(message), {
        key: "release",
        icon: "eye",
        title: "Its present pop receipt stops working",
      }),
    copyAction(message),
    button("Delete", () => deleteMessage(message), { key: "delete", icon: "trash" }),
  ];
}

/** @param {Message} message */
function copyAction(message) {
  return button("Send a copy", () => sendMessage(message), { key: "copy", icon: "send" });
}

/** @param {string} time */
function when(time) {
  const ahead = Date.parse(time) - now();
  const relative = ahead >= 500 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
  return [h("time", { datetime: time, title: time }, moment(time)), h("span.quiet", relative)];
}

/** @param {string} text */
function content(text) {
  if (laidOut?.text !== text) laidOut = { text, formats: formatsOf(text) };
  const { formats } = laidOut;
  const shown = formats.find(({ name }) => name === choices.format) ?? formats[0];
  const names = formats.map(({ name }) => name);
  return h(
    "div.code",
    h(
      "header",
      switcher(names, shown.name, (format) => choose({ format })),
      copyButton("the text", shown.text),
    ),
    shown.view,
  );
}

/**
 * The forms in which a text can be shown, the most readable first.
 * @param {string} text
 */
function formatsOf(text) {
  /** @type {(name: string, text: string) => Format} */
  const plain = (name, text) => ({ name, text, view: h("pre", text) });
  /** @type {[Format, ...Format[]]} */
  const formats = [plain("Raw", text)];
  const [bytes, decoded] = [base64Bytes(text), decodeBase64(text)];
  // Last, because many a plain word is also valid base64.
  if (bytes && !decoded) formats.push(plain("Base64 as bytes", hexDump(bytes)));
  if (decoded) formats.unshift(plain("Decoded", decoded));
  const pieces = layOutJson(decoded ?? text);
  if (pieces) {
    const coloured = pieces.map(({ kind, text }) => (kind ? h(`span.${kind}`, text) : text));
    const whole = pieces.map((piece) => piece.text).join("");
    formats.unshift({ name: "JSON", text: whole, view: h("pre.json", coloured) });
  }
  return formats;
}
