// What the user can do to queues and messages. Each fixes its target when it is asked for, since
// the address may change while a dialog is open.

import { call } from "./api.js";
import { decodeBase64, encodeBase64 } from "./decode.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { depth } from "./queue.js";
import { at, here, queuePath, refresh, replace, route } from "./store.js";
import { field, input } from "./widgets.js";

/** @import { Message, Queue } from "./api.js" */

const NAME_RULE = "3 to 63 lower-case letters and digits, with single hyphens between them";

export function createQueue() {
  const { account } = route;
  const pattern = "(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*";
  ask({
    title: "New queue",
    body: () =>
      field("Name", input("name", { required: true, pattern, title: NAME_RULE }), NAME_RULE),
    verb: "Create",
    async action({ name }) {
      const { status } = await call("PUT", `${account}/queues/${name}`);
      await refresh();
      location.hash = at({ account, queue: name });
      return status === 201 ? `Created ${name}` : `The queue ${name} exists already`;
    },
  });
}

/** @param {Queue} queue */
export function clearQueue(queue) {
  const path = queuePath(queue.name);
  ask({
    title: `Clear ${queue.name}?`,
    body: () =>
      h(
        "p",
        `This deletes every message, hidden ones too. It holds ${plural(depth(queue), "message")} now.`,
      ),
    verb: "Clear queue",
    destroys: true,
    async action() {
      await call("DELETE", `${path}/messages`);
      return `Cleared ${queue.name}`;
    },
  });
}

/** @param {Queue} queue */
export function deleteQueue(queue) {
  const [path, list] = [queuePath(queue.name), at({})];
  ask({
    title: `Delete ${queue.name}?`,
    body: () => h("p", `This deletes the queue and its ${plural(depth(queue), "message")}.`),
    verb: "Delete queue",
    destroys: true,
    async action() {
      await call("DELETE", path);
      replace(list);
      return `Deleted ${queue.name}`;
    },
  });
}

/** @param {Message} [original] A message to start from. */
export function sendMessage(original) {
  const [path, queue] = [queuePath(), route.queue];
  const decoded = original && decodeBase64(original.text);
  const text = { name: "text", rows: 9, spellcheck: "false", value: decoded ?? original?.text };
  const base64 = { name: "base64", type: "checkbox", checked: decoded !== undefined };
  ask({
    title: `Send to ${queue}`,
    body: () => [
      field("Text", h("textarea", text)),
      h("label.check", h("input", base64), "Encode as base64, as Azure Functions expects"),
      h(
        "div.pair",
        field("Delay", input("delay", { placeholder: "0s" }), "Such as 30s or 5m"),
        field("Lifetime", input("ttl", { placeholder: "7d" }), "Such as 1h, or never"),
      ),
    ],
    verb: "Send",
    async action({ text = "", base64, delay, ttl }) {
      await call("POST", `${path}/messages`, {
        text: base64 ? encodeBase64(text) : text,
        delay: delay?.trim() || undefined,
        ttl: ttl?.trim() || undefined,
      }).catch((error) => {
        throw new Error(error.message.replace(/^ttl\b/, "lifetime"));
      });
      return `Sent to ${queue}`;
    },
  });
}

/** @param {Message} message */
export function deleteMessage({ id }) {
  const [path, list] = [queuePath(), here({ open: "" })];
  ask({
    title: "Delete this message?",
    body: () => h("p", "The message ", h("code", id), " cannot be brought back."),
    verb: "Delete message",
    destroys: true,
    async action() {
      await call("DELETE", `${path}/messages/${id}`);
      replace(list);
      return "Deleted the message";
    },
  });
}

/** @param {Message} message */
export function releaseMessage({ id }) {
  attempt(async () => {
    await call("POST", `${queuePath()}/messages/${id}/release`);
    return "The message is visible";
  });
}

/**
 * @param {string} source
 * @param {Message} message
 */
export function redriveMessage(source, { id }) {
  attempt(async () => {
    await call("POST", `${queuePath(source)}/redrive`, { id });
    if (route.open === id) replace(here({ open: "" }));
    return `Moved the message to ${source}`;
  });
}

/**
 * @param {string} source
 * @param {Queue} poison
 */
export function redriveAll(source, poison) {
  const path = queuePath(source);
  ask({
    title: `Move ${plural(depth(poison), "message")} back?`,
    body: () => h("p", `Each goes to ${source} as a new message, with a dequeue count of 0.`),
    verb: "Move back",
    async action() {
      /** @type {{moved: number}} */
      const { moved } = await (await call("POST", `${path}/redrive`)).json();
      return `Moved ${plural(moved, "message")} to ${source}`;
    },
  });
}
