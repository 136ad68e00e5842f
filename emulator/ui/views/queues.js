// All queues of an account, with their counts and trends.

import { createQueue } from "../actions.js";
import { STATES } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { compact, count, plural } from "../format.js";
import { icon } from "../icons.js";
import { depth, holdsPoison, sourceOf } from "../queue.js";
import { at, route } from "../store.js";
import { blank, button, linkedRow, notice, rowLink, searchBox, table } from "../widgets.js";
import { connectionString, firstMessage } from "./connect.js";

/** @import { Account, Queue } from "../api.js" */
/** @import { TrackedQueue } from "../queue.js" */

/** Each has a chart that is drawn every second; the filter finds the rest. */
const MAX_ROWS = 200;
const MAX_POISON_NOTICES = 3;

const COLUMNS = {
  main: "Queue",
  "number ready": "Ready",
  "number delayed": "Delayed",
  "number leased": "Leased",
  "trend optional": "Depth",
  "number minor in": "In/s",
  "number minor out": "Out/s",
  "trend spare": "Rate",
};

/**
 * @param {Account} account
 * @param {TrackedQueue[]} queues
 */
export function queuesView(account, queues) {
  const create = button("New queue", createQueue, { icon: "plus", class: "primary" });
  if (queues.length === 0) {
    return [
      h("header.heading", h("h1", "Queues"), h("div.actions", create)),
      firstMessage(account),
    ];
  }
  const total = queues.reduce((sum, queue) => sum + depth(queue), 0);
  const matching = queues.filter(({ name }) => name.includes(route.search.trim().toLowerCase()));
  return [
    h(
      "header.heading",
      h("h1", "Queues"),
      h("span.aside", `${plural(total, "message")} in ${plural(queues.length, "queue")}`),
      h("div.actions", searchBox("Filter queues"), create),
    ),
    queues.filter(holdsPoison).slice(0, MAX_POISON_NOTICES).map(poisonNotice),
    h(
      "div.scroll.ruled",
      table("Queues", COLUMNS, matching.slice(0, MAX_ROWS).map(row)),
      matching.length === 0 && blank("search", "No queue has that in its name"),
    ),
    h(
      "footer.foot",
      matching.length > MAX_ROWS && h("span", `The first ${MAX_ROWS}; filter to see the others.`),
      connectionString(account),
    ),
  ];
}

/** @param {Queue} poison */
export function poisonNotice(poison) {
  const text = [
    h("strong", `${plural(depth(poison), "message")} from ${sourceOf(poison.name)} failed`),
    ` and ${depth(poison) === 1 ? "waits" : "wait"} in ${poison.name}.`,
  ];
  const link = h("a.button.small", { href: at({ queue: poison.name }) }, "Review");
  return notice("danger", "alert", text, link);
}

/**
 * @param {TrackedQueue} queue
 * @param {number} index
 * @param {TrackedQueue[]} queues
 */
function row(queue, index, queues) {
  const href = at({ queue: queue.name });
  const nested = index > 0 && queues[index - 1]?.name === sourceOf(queue.name);
  const { rateIn, rateOut } = queue.latest;
  return linkedRow(
    href,
    { key: queue.name, class: holdsPoison(queue) && "poison" },
    h("td.main", nested && icon("branch"), rowLink(href, index === 0, queue.name)),
    STATES.map((state) => h("td.number", { class: !queue[state] && "zero" }, count(queue[state]))),
    h("td.trend.optional", chart(queue, ["depth"])),
    [rateIn, rateOut].map((rate) =>
      h("td.number.minor", { class: !rate && "zero" }, compact(rate)),
    ),
    h("td.trend.spare", chart(queue, ["rateIn", "rateOut"])),
  );
}
