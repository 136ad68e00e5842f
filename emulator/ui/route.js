// What the page shows, as it is spelled in the address: `#/ACCOUNT/VIEW/NAME?OPTIONS`.

import { STATES } from "./api.js";

/**
 * Each part is empty where it does not apply.
 * @typedef {object} Route
 * @property {string} account
 * @property {string} view One of `VIEWS`.
 * @property {string} queue
 * @property {string} container
 * @property {string} show Narrows a list to one kind, such as `leased` or `failures`.
 * @property {string} search For blobs, how their names start.
 * @property {string} sort A column, behind a minus if the largest come first.
 * @property {string} page For messages its number, and for blobs its first name.
 * @property {string} open The message, blob or request whose details are shown.
 */

export const VIEWS = /** @type {const} */ ([
  "queues",
  "findings",
  "blobs",
  "requests",
  "controls",
  "connect",
]);
export const TROUBLES = /** @type {const} */ (["poison", "findings", "backlog"]);
const OPTIONS = /** @type {const} */ (["show", "search", "sort", "page", "open"]);

/**
 * @param {string} hash
 * @returns {Route}
 */
export function parseRoute(hash) {
  const [path = "", ...query] = hash.split("?");
  const [, account = "", section = "", name = ""] = path.split("/");
  const view = VIEWS.find((each) => each === section) ?? "queues";
  const options = new URLSearchParams(query.join("?"));
  const [show = "", search = "", sort = "", page = "", open = ""] = OPTIONS.map(
    (option) => options.get(option) ?? "",
  );
  /** @type {readonly string[]} */
  const filters = view === "requests" ? ["failures"] : name ? STATES : TROUBLES;
  return {
    account,
    view,
    queue: view === "queues" ? name : "",
    container: view === "blobs" ? name : "",
    show: filters.includes(show) ? show : "",
    search,
    sort,
    page,
    // A message's id becomes part of a request's path.
    open: view !== "queues" || /^[\da-f-]+$/.test(open) ? open : "",
  };
}

/** @param {Partial<Route>} route */
export function spellRoute(route) {
  const { account, queue, container, view = container ? "blobs" : "queues" } = route;
  const path = [account, view, queue, container].filter(Boolean).join("/");
  const options = new URLSearchParams();
  for (const name of OPTIONS) if (route[name]) options.set(name, route[name]);
  return options.size ? `#/${path}?${options}` : `#/${path}`;
}
