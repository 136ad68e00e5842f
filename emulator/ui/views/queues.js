// All queues of an account, those in trouble first.

import { createQueue } from "../actions.js";
import { chart, wantTrends } from "../chart.js";
import { h } from "../dom.js";
import { capitalised, compact, count, duration, plural } from "../format.js";
import { icon } from "../icons.js";
import { isInUse, linkedRow, longTable, rowLink } from "../list.js";
import { BACKLOG, orderOf, sorted, sourceOf } from "../queue.js";
import { TROUBLES } from "../route.js";
import { at, here, overview, route } from "../store.js";
import { blank, button, filterLink, searchBox } from "../widgets.js";
import { connectionString, welcome } from "./connect.js";

/** @import { Account } from "../api.js" */
/** @import { IconName } from "../icons.js" */
/** @import { Columns } from "../list.js" */
/** @import { JudgedQueue } from "../queue.js" */
/** @import { Overview } from "../store.js" */

/** @type {Columns} */
const COLUMNS = {
  main: ["Queue", "name"],
  trouble: ["Trouble", "-trouble"],
  "number ready": ["Ready", "-ready"],
  "number oldest": ["Oldest", "-oldest"],
  "number hidden-count delayed": ["Delayed", "-delayed"],
  "number hidden-count leased": ["Leased", "-leased"],
  "trend depth-trend": ["Depth", "-depth"],
  "number rate in": ["In/s", "-in"],
  "number rate out": ["Out/s", "-out"],
  "trend rate-trend": ["Growth", "-growth"],
};

const MEANINGS = {
  poison: "Poison queues that hold messages",
  findings: "Queues whose code has made a mistake",
  backlog: `Queues with ${BACKLOG.ready} ready messages, or one that is ${duration(BACKLOG.ms)} old`,
};

/**
 * The rows as they were last put in order.
 * @type {{address: string, from?: Overview, isHeld: boolean, rows: JudgedQueue[]}}
 */
let arranged = { address: "", isHeld: false, rows: [] };

/**
 * While the user is at the rows, each keeps its place, even if its queue is gone.
 * @param {Overview} from
 */
function arrange(from) {
  const address = here({});
  const isHeld = address === arranged.address && isInUse();
  if (address === arranged.address && from === arranged.from && isHeld === arranged.isHeld) {
    return arranged.rows;
  }
  const [part, trouble] = [
    route.search.trim().toLowerCase(),
    TROUBLES.find((kind) => kind === route.show),
  ];
  const matching = from.queues.filter(
    (queue) => queue.name.includes(part) && (!trouble || queue[trouble]),
  );
  const kept = isHeld ? arranged.rows.map((queue) => from.byName.get(queue.name) ?? queue) : [];
  const placed = new Set(kept);
  const others = sorted(
    matching.filter((queue) => !placed.has(queue)),
    orderOf(route.sort),
  );
  arranged = { address, from, isHeld, rows: kept.concat(others) };
  return arranged.rows;
}

function openMatch() {
  const part = route.search.trim().toLowerCase();
  const match = arranged.rows.find(({ name }) => name === part) ?? arranged.rows[0];
  if (match) location.hash = at({ queue: match.name });
}

/**
 * @param {Account} account
 * @param {Overview} state
 */
export function queuesView(account, state) {
  const { queues } = state;
  const create = button("New queue", createQueue, { icon: "plus", class: "primary" });
  if (queues.length === 0) {
    return [h("header.heading", h("h1", "Queues"), h("div.actions", create)), welcome(account)];
  }
  const total = queues.reduce((sum, queue) => sum + queue.depth, 0);
  /** @type {string[]} */
  const drawn = [];
  const list = longTable({
    label: "Queues",
    columns: COLUMNS,
    order: orderOf(route.sort),
    items: arrange(state),
    row(queue, index) {
      drawn.push(queue.name);
      return row(queue, arranged.rows[index - 1]);
    },
    empty: blank(
      "search",
      route.search ? "No queue has that in its name" : "No queue has this trouble",
    ),
  });
  wantTrends(drawn);
  return [
    h(
      "header.heading",
      h("h1", "Queues"),
      h("span.aside", `${plural(total, "message")} in ${plural(queues.length, "queue")}`),
      h("div.actions", create),
    ),
    h(
      "div.toolbar.ruled",
      h(
        "nav.segments",
        { "aria-label": "Trouble" },
        filterLink("", "All", queues.length),
        TROUBLES.map((kind) =>
          filterLink(
            kind,
            capitalised(kind),
            queues.filter((queue) => queue[kind]).length,
            MEANINGS[kind],
          ),
        ),
      ),
      searchBox("Filter queues", { onEnter: openMatch }),
    ),
    list,
    h(
      "footer.foot",
      connectionString(account),
      h("span.order", { class: arranged.isHeld && "held" }, "Order held"),
    ),
  ];
}

/**
 * @param {string} tone
 * @param {IconName} name
 * @param {string} text
 */
function flag(tone, name, text) {
  return h("span.flag", { class: tone, title: text }, icon(name), h("span", text));
}

/**
 * @param {JudgedQueue} queue
 * @param {JudgedQueue} [above]
 */
function row(queue, above) {
  const { name, poison, findings, backlog, oldest } = queue;
  const href = at({ queue: name });
  const isGone = !overview.value?.byName.has(name);
  /** @type {(column: string, value: number, text?: string) => ReturnType<typeof h>} */
  const number = (column, value, text = count(value)) =>
    h(`td.number.${column}`, { class: value <= 0 && "zero" }, !isGone && text);
  return linkedRow(
    href,
    { key: name, class: isGone ? "gone" : poison && "poison" },
    h(
      "td.main",
      h(
        "div.long-name",
        above && above.name === sourceOf(name) && icon("branch"),
        rowLink(href, name),
      ),
    ),
    h(
      "td.trouble",
      isGone
        ? flag("plain", "trash", "Deleted")
        : [
            poison && flag("danger", "alert", "Poison"),
            findings > 0 && flag("warning", "findings", plural(findings, "finding")),
            backlog && flag("plain", "clock", "Backlog"),
          ],
    ),
    number("ready", queue.ready),
    number("oldest", oldest, oldest < 0 ? "–" : duration(oldest)),
    number("hidden-count", queue.delayed),
    number("hidden-count", queue.leased),
    h("td.trend.depth-trend", chart(name, ["depth"])),
    [queue.rateIn, queue.rateOut].map((rate) => number("rate", rate, compact(rate))),
    h("td.trend.rate-trend", chart(name, ["arrived", "left"])),
  );
}
