// What the page shows, as it is spelled in the address: `#/ACCOUNT/VIEW/QUEUE?OPTIONS`.

import { STATES } from "./api.js";

/**
 * Each part is empty where it does not apply.
 * @typedef {object} Route
 * @property {string} account
 * @property {string} view `queues`, `requests` or `controls`.
 * @property {string} queue
 * @property {string} show A message state, or `failures` among requests.
 * @property {string} search
 * @property {string} after The cursor at which a page of messages starts.
 * @property {string} open The message or request whose details are shown.
 */

const OPTIONS = /** @type {const} */ (["show", "search", "after", "open"]);

/**
 * @param {string} hash
 * @returns {Route}
 */
export function parseRoute(hash) {
  const [path = "", ...query] = hash.split("?");
  const [, account = "", name = "", queue = ""] = path.split("/");
  const view = ["requests", "controls"].includes(name) ? name : "queues";
  const options = new URLSearchParams(query.join("?"));
  /** @type {readonly string[]} */
  const filters = view === "requests" ? ["failures"] : STATES;
  return {
    account,
    view,
    queue: view === "queues" ? queue : "",
    show: filters.find((filter) => filter === options.get("show")) ?? "",
    search: options.get("search") ?? "",
    after: options.get("after") ?? "",
    // It becomes part of a request's path.
    open: options.get("open")?.match(/^[\da-f-]+$/)?.[0] ?? "",
  };
}

/** @param {Partial<Route>} route */
export function spellRoute(route) {
  const path = [route.account, route.view ?? "queues", route.queue].filter(Boolean).join("/");
  const options = new URLSearchParams();
  for (const name of OPTIONS) if (route[name]) options.set(name, route[name]);
  return options.size ? `#/${path}?${options}` : `#/${path}`;
}
