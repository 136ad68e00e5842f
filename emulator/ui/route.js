// What the page shows, as it is spelled in the address: `#/ACCOUNT/VIEW/NAME?OPTIONS`.

import { STATES } from "./api.js";

/**
 * Each part is empty where it does not apply.
 * @typedef {object} Route
 * @property {string} account
 * @property {string} view One of `VIEWS`.
 * @property {string} queue
 * @property {string} container
 * @property {string} table
 * @property {string} show Narrows a list to one kind, such as `leased` or `failures`.
 * @property {string} search For blobs, how their names start, and for entities a filter.
 * @property {string} sort A column, behind a minus if the largest come first.
 * @property {string} page For messages its number, and else its first name or keys.
 * @property {string} open The message, blob, entity or request whose details are shown.
 */

export const VIEWS = /** @type {const} */ ([
  "queues",
  "findings",
  "blobs",
  "tables",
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
    table: view === "tables" ? name : "",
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
  const { account, queue, container, table } = route;
  const view = route.view ?? (container ? "blobs" : table ? "tables" : "queues");
  const path = [account, view, queue, container, table].filter(Boolean).join("/");
  const options = new URLSearchParams();
  for (const name of OPTIONS) if (route[name]) options.set(name, route[name]);
  return options.size ? `#/${path}?${options}` : `#/${path}`;
}

/**
 * The queue, container or table that is shown, if one is.
 * @param {Route} route
 */
export function subjectOf({ queue, container, table }) {
  return queue || container || table;
}
