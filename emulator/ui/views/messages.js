// One queue: its trends, and a page of its messages.

import { clearQueue, deleteQueue, redriveAll, sendMessage } from "../actions.js";
import { STATES } from "../api.js";
import { chart, chartSpan, peak } from "../chart.js";
import { h } from "../dom.js";
import { capitalised, compact, count, duration, plural } from "../format.js";
import { depth, holdsPoison, sourceOf } from "../queue.js";
import { at, currentQueue, here, now, outage, page, queuePath, route } from "../store.js";
import {
  blank,
  button,
  filterLink,
  linkedRow,
  notice,
  rowLink,
  searchBox,
  table,
} from "../widgets.js";
import { messageDetail, stateLabel, until } from "./message.js";
import { poisonNotice } from "./queues.js";

/** @import { Measure } from "../chart.js" */
/** @import { Child } from "../dom.js" */
/** @import { TrackedQueue } from "../queue.js" */
/** @import { ListedMessage, Page } from "../store.js" */

/** More than the widest row shows. */
const PREVIEW_LENGTH = 300;
/** How much of the text is kept before a match that would be out of sight. */
const MATCH_LEAD = 20;

const COLUMNS = {
  state: "State",
  main: "Message",
  "number minor": "Dequeued",
  "number optional age": "Age",
  "number optional expiry": "Expires in",
};

/**
 * For each page that was reached by Next, the page before it: cursors lead only forwards.
 * @type {Map<string, string>}
 */
const previousPages = new Map();

/** @param {TrackedQueue[]} queues */
export function messagesView(queues) {
  const queue = currentQueue();
  if (!queue) {
    const link = h("a.button", { href: at({}) }, "All queues");
    return blank(
      "queues",
      `There is no queue ${route.queue}`,
      "It appears here once it is created.",
      link,
    );
  }
  const poison = queues.find((other) => sourceOf(other.name) === queue.name && holdsPoison(other));
  // The rows of another filter stay until the new ones come, which saves a flash of nothing.
  const shown = page.last?.path === queuePath() ? page.last : undefined;
  return [
    heading(queue),
    poison && poisonNotice(poison),
    sourceNotice(queue),
    trends(queue),
    h(
      "div.split",
      h(
        "div.pane",
        toolbar(queue),
        h(
          "div.scroll",
          { key: `${route.show} ${route.after}`, "aria-busy": `${!page.value}` },
          table("Messages", COLUMNS, shown?.messages.map(row)),
          emptiness(),
        ),
        pager(queue, page.value),
      ),
      route.open && messageDetail(),
    ),
  ];
}

/** @param {TrackedQueue} queue */
function heading(queue) {
  const metadata = Object.entries(queue.metadata).map(([name, value]) =>
    h("span.chip", { key: name, title: `${name}: ${value}` }, h("span", name), value),
  );
  return h(
    "header.heading",
    h("h1", queue.name),
    h("div.chips", metadata),
    h(
      "div.actions",
      button("Clear", () => clearQueue(queue), { disabled: depth(queue) === 0 }),
      button("Delete queue", () => deleteQueue(queue)),
      button("Send message", () => sendMessage(), { icon: "send", class: "primary" }),
    ),
  );
}

/** @param {TrackedQueue} queue */
function sourceNotice(queue) {
  const source = sourceOf(queue.name);
  if (!source) return undefined;
  const link = h("a", { href: at({ queue: source }) }, source);
  const text = ["This poison queue holds the messages from ", link, " that failed too often."];
  if (depth(queue) === 0) return notice("plain", "alert", text);
  const options = { icon: /** @type {const} */ ("redrive"), class: "small" };
  return notice(
    "danger",
    "alert",
    text,
    button("Move all back", () => redriveAll(source, queue), options),
  );
}

/** @param {TrackedQueue} queue */
function trends(queue) {
  const { latest } = queue;
  /**
   * @param {Measure[]} measures
   * @param {Child[]} figures
   */
  const panel = (measures, ...figures) => {
    const scale = `Last ${duration(chartSpan(queue))} · peak ${compact(peak(queue, measures))}`;
    return h("figure", h("figcaption", ...figures, h("small", scale)), chart(queue, measures));
  };
  /**
   * @param {Measure} measure
   * @param {string} value
   * @param {string} unit
   */
  const figure = (measure, value, unit) =>
    h("span.figure", { class: measure }, h("b", value), unit);
  return h(
    "div.trends",
    panel(
      ["depth"],
      figure("depth", count(latest.depth), latest.depth === 1 ? "message" : "messages"),
    ),
    panel(
      ["rateIn", "rateOut"],
      figure("rateIn", compact(latest.rateIn), "in/s"),
      figure("rateOut", compact(latest.rateOut), "out/s"),
    ),
  );
}

/** @param {TrackedQueue} queue */
function toolbar(queue) {
  /** @param {number} value */
  const tally = (value) => h("span.tally", value < 100_000 ? count(value) : compact(value));
  return h(
    "div.toolbar",
    h(
      "nav.segments",
      { "aria-label": "State" },
      filterLink("", "All ", tally(depth(queue))),
      STATES.map((state) => filterLink(state, `${capitalised(state)} `, tally(queue[state]))),
    ),
    searchBox("Search text or id"),
  );
}

/**
 * @param {ListedMessage} message
 * @param {number} index
 */
function row(message, index) {
  const [href, isOpen] = [here({ open: message.id }), message.id === route.open];
  const { dequeueCount, expirationTime } = message;
  return linkedRow(
    href,
    { key: message.id, class: isOpen && "open" },
    h("td.state", stateLabel(message)),
    h(
      "td.main.text",
      message.decoded && h("span.tag", { title: "Decoded from base64" }, "b64"),
      rowLink(href, isOpen || index === 0, preview(message.decoded ?? message.text)),
    ),
    h("td.number.minor", { class: !dequeueCount && "zero" }, count(dequeueCount)),
    h("td.number.optional.quiet", duration(now() - Date.parse(message.insertionTime))),
    h("td.number.optional.quiet", expirationTime ? until(expirationTime) : "never"),
  );
}

/**
 * The start of the text, or the part that the search found.
 * @param {string} text
 */
function preview(text) {
  if (!text.trim()) return h("span.quiet", text ? "(white space)" : "(empty)");
  // Like the server, this folds only ASCII, which also keeps positions as they are.
  /** @param {string} part */
  const fold = (part) => part.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  const start = route.search ? fold(text).indexOf(fold(route.search)) : -1;
  if (start < 0) return text.slice(0, PREVIEW_LENGTH);
  const end = start + route.search.length;
  return [
    start > 2 * MATCH_LEAD ? `…${text.slice(start - MATCH_LEAD, start)}` : text.slice(0, start),
    h("mark", text.slice(start, end)),
    text.slice(end, end + PREVIEW_LENGTH),
  ];
}

function emptiness() {
  if (page.error && !page.value && !outage()) {
    return blank("alert", "The messages cannot be listed", capitalised(page.error.message));
  }
  if (page.value?.messages.length !== 0) return undefined;
  if (route.after) return blank("queues", "No messages are left on this page");
  if (route.search) {
    return blank(
      "search",
      "No message matches",
      "The search covers text, decoded base64 and whole ids.",
    );
  }
  if (route.show) return blank("queues", `No ${route.show} messages`);
  return blank("queues", "This queue is empty", "Messages appear here as they arrive.");
}

/**
 * @param {TrackedQueue} queue
 * @param {Page | undefined} shown
 */
function pager(queue, shown) {
  const [first, next] = [here({ after: "", open: "" }), shown?.next];
  const following = next ? here({ after: next, open: "" }) : undefined;
  const present = here({ open: "" });
  const size = shown?.messages.length ?? 0;
  const state = STATES.find((each) => each === route.show);
  const total = Math.max(state ? queue[state] : depth(queue), size);
  const part = size < total ? `${size} of ` : "";
  let summary = `${part}${plural(total, "message")}${total > 1 ? ", in delivery order" : ""}`;
  if (route.search) summary = `${count(size)} found${next ? ", and more follow" : ""}`;
  if (!shown) summary = route.search ? "Searching…" : "Loading…";
  const remember = () => following && previousPages.set(following, present);
  return h(
    "footer.foot",
    h("span", summary),
    (route.after || next) &&
      h(
        "nav.actions",
        { "aria-label": "Pages" },
        h("a.button.small", { href: route.after ? first : undefined }, "First"),
        h("a.button.small", { href: previousPages.get(present) }, "Previous"),
        h("a.button.small", { href: following, onclick: remember }, "Next"),
      ),
  );
}
