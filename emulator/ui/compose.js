// The forms that write a message: a new one, a copy, and a corrected one.

import { call } from "./api.js";
import { BOM, encode } from "./decode.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { readDuration } from "./duration.js";
import { jsonProblems } from "./json.js";
import { here, overview, queueNamed, queuePath, replace, route } from "./store.js";
import { checkbox, durationHint, field, input } from "./widgets.js";

/** @import { Values } from "./dialog.js" */
/** @import { ReadMessage } from "./message-feeds.js" */

const MAX_SUGGESTIONS = 20;

/**
 * A text box loses line ends and hides a byte order mark, so this keeps both beside it.
 * @param {ReadMessage} [original]
 */
function editor(original) {
  const { text: stored = "", reading = { text: "" } } = original ?? {};
  const { text: whole, base64 = false, gzip = false } = reading.isCut ? { text: stored } : reading;
  const mark = whole.startsWith(BOM);
  const shown = whole.slice(Number(mark)).replace(/\r\n?/g, "\n");
  const lineEnd = /\r\n/.test(whole) && !/(^|[^\r])\n/.test(whole) ? "\r\n" : "\n";
  /** @param {Values} values */
  const textOf = ({ text = "", mark }) => (mark ? BOM : "") + text.replace(/\r?\n/g, lineEnd);
  return {
    /** @param {Values} values */
    fields: (values) => [
      field(
        "Text",
        h("textarea", { name: "text", rows: 9, spellcheck: "false", value: shown }),
        h("span.caution", jsonProblems(textOf(values)).join(" ")),
      ),
      lineEnd === "\n" &&
        whole.includes("\r") &&
        h("small", "Its line ends are mixed; an edit makes them all LF."),
      mark && checkbox("mark", true, "Keep the byte order mark"),
      gzip && checkbox("gzip", true, "Compress with gzip, which needs base64"),
      checkbox("base64", base64, "Encode as base64, as Azure Functions expects"),
    ],
    /** @param {Values} values */
    result(values) {
      const form = { base64: "base64" in values, gzip: "gzip" in values };
      const isSame = form.base64 === base64 && form.gzip === gzip && "mark" in values === mark;
      return isSame && values.text === shown ? stored : encode(textOf(values), form);
    },
  };
}

/**
 * @param {string} value
 * @param {string} typed
 */
function queueField(value, typed = "") {
  const queues = overview.value?.queues.filter(({ name }) => name.includes(typed)) ?? [];
  const options = queues.slice(0, MAX_SUGGESTIONS).map(({ name }) => h("option", { value: name }));
  return [
    field("Queue", input("queue", { required: true, list: "queues", value })),
    h("datalist", { id: "queues" }, options),
  ];
}

/**
 * @param {string} label
 * @param {string | undefined} typed
 */
function spanOf(label, typed) {
  try {
    return typed?.trim() ? readDuration(typed).span : undefined;
  } catch (cause) {
    throw new Error(`${label}: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}

/** @param {Values} values */
function isEndless({ ttl = "" }) {
  return ["never", "-1"].includes(ttl.trim().toLowerCase());
}

/** @param {ReadMessage} [original] A message to start from. */
export function sendMessage(original) {
  const [{ account, queue }, { fields, result }] = [route, editor(original)];
  ask({
    title: original ? "Send a copy" : `Send to ${queue}`,
    body: (values) => [
      fields(values).flat(),
      original && queueField(queue, values.queue),
      h(
        "div.pair",
        field(
          "Delay",
          input("delay", { placeholder: "0s" }),
          durationHint(values.delay, "Such as 30s or 5m", "Hidden for"),
        ),
        field(
          "Lifetime",
          input("ttl", { placeholder: "7d" }),
          isEndless(values)
            ? "Never expires"
            : durationHint(values.ttl, "Such as 1h, or never", "Expires after"),
        ),
      ),
    ],
    verb: "Send",
    async action(values) {
      const target = values.queue?.trim() ?? queue;
      if (!queueNamed(target)) throw new Error(`there is no queue ${target}`);
      await call("POST", `${account}/queues/${target}/messages`, {
        text: await result(values),
        delay: spanOf("Delay", values.delay),
        ttl: isEndless(values) ? "never" : spanOf("Lifetime", values.ttl),
      }).catch((error) => {
        throw new Error(error.message.replace(/^ttl\b/, "lifetime").replace(/^text: /, ""));
      });
      return `Sent to ${target}`;
    },
  });
}

/**
 * @param {string} source
 * @param {ReadMessage} message
 */
export function correctMessage(source, message) {
  const [path, list, { fields, result }] = [queuePath(source), here({ open: "" }), editor(message)];
  ask({
    title: `Correct and send back to ${source}`,
    body: (values) => [
      message.poison && h("pre.reason", { tabindex: 0 }, message.poison.reason),
      fields(values),
    ],
    verb: "Send back",
    async action(values) {
      await call("POST", `${path}/redrive`, { id: message.id, text: await result(values) }).catch(
        (error) => {
          throw new Error(error.message.replace(/^text: /, ""));
        },
      );
      replace(list);
      return `Moved the corrected message to ${source}`;
    },
  });
}
