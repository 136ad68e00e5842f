// One message in full.

import { deleteMessage, redriveMessage, releaseMessage } from "../actions.js";
import { blobLink } from "../blob-address.js";
import { correctMessage, sendMessage } from "../compose.js";
import { h } from "../dom.js";
import { capitalised, duration, plural, size } from "../format.js";
import { icon } from "../icons.js";
import { histories, linkedBlobs, openMessage } from "../message-feeds.js";
import { sourceOf } from "../queue.js";
import { at, now, route } from "../store.js";
import { button, copyButton, detail, facts, notice, when } from "../widgets.js";
import { bytesFormat, contentView, plainFormat, textContent } from "./content.js";
import { timeline } from "./timeline.js";

/** @import { Message } from "../api.js" */
/** @import { Reading } from "../decode.js" */
/** @import { ReadMessage } from "../message-feeds.js" */
/** @import { Content } from "./content.js" */

/** @type {WeakMap<Reading, Content>} */
const contents = new WeakMap();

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
  const { message, gone } = openMessage();
  const history = timeline(histories.value ?? []);
  const absence = notice("plain", "alert", [
    h("strong", "No longer in the queue."),
    " It was deleted or moved, or it has expired.",
  ]);
  if (!message) return detail("Message", "Message", gone && [absence, history]);
  return detail(
    "Message",
    gone ? "Message" : stateLabel(message),
    gone && absence,
    failure(message),
    h("div.actions", gone ? copyAction(message) : actions(message)),
    contentView(contentOf(message)),
    blobs(),
    history,
    facts([
      ["Id", [h("code", message.id), copyButton("the id", message.id)]],
      ["Dequeued", plural(message.dequeueCount, "time")],
      ["Inserted", when(message.insertionTime, now())],
      ["Visible", when(message.nextVisibleTime, now())],
      ["Expires", message.expirationTime ? when(message.expirationTime, now()) : "Never"],
      ["Size", plural(new Blob([message.text]).size, "byte")],
    ]),
  );
}

/** @param {Message} message */
function failure({ poison }) {
  const source = sourceOf(route.queue);
  if (!source) return undefined;
  const link = h("a", { href: at({ queue: source }) }, source);
  return h(
    "section.failure",
    h("h3", poison ? `Failed ${plural(poison.attempts, "time")} in ` : "Failed in ", link),
    poison
      ? h("pre.reason", { tabindex: 0 }, poison.reason)
      : h("p", "Whoever moved it here left no reason, as only Linarite's triggers do."),
  );
}

/** @param {ReadMessage} message */
function actions(message) {
  const source = sourceOf(route.queue);
  return [
    source && [
      button("Correct and send back", () => correctMessage(source, message), {
        key: "correct",
        icon: "edit",
        class: "primary",
      }),
      button("Move back", () => redriveMessage(source, message), {
        key: "redrive",
        icon: "redrive",
        title: `Move to ${source} as a new message`,
      }),
    ],
    copyAction(message),
    button("Delete", () => deleteMessage(message), { key: "delete", icon: "trash" }),
    // Last, so that its coming and going moves no other.
    message.state !== "ready" &&
      button("Make visible now", () => releaseMessage(message), {
        key: "release",
        icon: "eye",
        title: "Its present pop receipt stops working",
      }),
  ];
}

/** @param {ReadMessage} message */
function copyAction(message) {
  return button("Send a copy", () => sendMessage(message), { key: "copy", icon: "send" });
}

/** @param {ReadMessage} message */
function contentOf({ text, reading }) {
  const known = contents.get(reading);
  if (known) return known;
  const name = reading.gzip ? "Unzipped" : reading.base64 ? "Decoded" : "Raw";
  const content = textContent(name, reading.text, reading.isCut);
  if (reading.base64) content.formats.push(plainFormat("Raw", text));
  if (reading.bytes) content.formats.push(bytesFormat("Base64 as bytes", reading.bytes));
  if (reading.problem) content.problems.push(reading.problem);
  contents.set(reading, content);
  return content;
}

function blobs() {
  const items = linkedBlobs.value?.map(({ blob, ...address }) =>
    h(
      "li",
      icon("blobs"),
      h("a", { href: blobLink(address) }, `${address.container}/${address.name}`),
      blob ? h("span.quiet", size(blob.bytes)) : h("span.problem", "Missing"),
    ),
  );
  return items?.[0] && h("ul.blob-links", { "aria-label": "Blobs in this message" }, items);
}
