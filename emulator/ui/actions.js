// What the user can do to queues and messages. Each fixes its target when it is asked for, since
// the address may change while a dialog is open.

import { call } from "./api.js";
import { ask, once } from "./dialog.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { at, here, queueNamed, queuePath, refresh, replace, route } from "./store.js";
import { nameField } from "./widgets.js";

/** @import { Message } from "./api.js" */

/**
 * As of now, for a question that stays open while messages come and go.
 * @param {string} queue
 */
function contents(queue) {
  return plural(queueNamed(queue)?.depth ?? 0, "message");
}

export function createQueue() {
  const { account } = route;
  ask({
    title: "New queue",
    body: nameField,
    verb: "Create",
    async action({ name }) {
      const { status } = await call("PUT", `${account}/queues/${name}`);
      await refresh();
      location.hash = at({ account, queue: name });
      return status === 201 ? `Created ${name}` : `The queue ${name} exists already`;
    },
  });
}

/** @param {string} queue */
export function clearQueue(queue) {
  const path = queuePath(queue);
  ask({
    title: `Clear ${queue}?`,
    body: () =>
      h("p", `This deletes every message, hidden ones too. It holds ${contents(queue)} now.`),
    verb: "Clear queue",
    destroys: true,
    async action() {
      await call("DELETE", `${path}/messages`);
      return `Cleared ${queue}`;
    },
  });
}

/** @param {string} queue */
export function deleteQueue(queue) {
  const [path, list] = [queuePath(queue), at({})];
  ask({
    title: `Delete ${queue}?`,
    body: () => h("p", `This deletes the queue and its ${contents(queue)}.`),
    verb: "Delete queue",
    destroys: true,
    async action() {
      await call("DELETE", path);
      replace(list);
      return `Deleted ${queue}`;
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
  once(id, async () => {
    await call("POST", `${queuePath()}/messages/${id}/release`);
    return "The message is visible";
  });
}

/**
 * @param {string} source
 * @param {Message} message
 */
export function redriveMessage(source, { id }) {
  const [address, list] = [here({}), here({ open: "" })];
  once(id, async () => {
    await call("POST", `${queuePath(source)}/redrive`, { id });
    if (here({}) === address) replace(list);
    return `Moved the message to ${source}`;
  });
}

/** @param {string} source */
export function redriveAll(source) {
  const path = queuePath(source);
  ask({
    title: "Move all back?",
    body: () =>
      h(
        "p",
        `This moves ${contents(`${source}-poison`)} to ${source}, each as a new message with a dequeue count of 0.`,
      ),
    verb: "Move back",
    async action() {
      /** @type {{moved: number}} */
      const { moved } = await (await call("POST", `${path}/redrive`)).json();
      return `Moved ${plural(moved, "message")} to ${source}`;
    },
  });
}
