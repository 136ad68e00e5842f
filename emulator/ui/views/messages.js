// One queue: its trends, and a page of its messages.

import { clearQueue, deleteQueue, redriveAll } from "../actions.js";
import { STATES } from "../api.js";
import { chart, peak } from "../chart.js";
import { sendMessage } from "../compose.js";
import { h } from "../dom.js";
import { capitalised, compact, count, duration, plural } from "../format.js";
import { unescaped } from "../json.js";
import { linkedRow, rowLink, table } from "../list.js";
import { isOpen, PAGE_SIZE, page, pageNumber, searched } from "../message-feeds.js";
import { sourceOf } from "../queue.js";
import { at, here, now, outage, queueNamed, queuePath, route } from "../store.js";
import { blank, button, chips, filterLink, notice, pageLinks, searchBox } from "../widgets.js";
import { messageDetail, stateLabel, until } from "./message.js";

/** @import { Measure } from "../chart.js" */
/** @import { Child } from "../dom.js" */
/** @import { Page, ReadMessage } from "../message-feeds.js" */
/** @import { JudgedQueue } from "../queue.js" */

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

/** A poison queue's messages have all just arrived; what tells them apart is why. */
const POISON_COLUMNS = {
  main: "Message",
  "reason minor": "Reason",
  "number optional": "Attempts",
  "number optional age": "Age",
};

export function messagesView() {
  const queue = queueNamed();
  if (!queue) {
    const link = h("a.button", { href: at({}) }, "All queues");
    const title = `There is no queue ${route.queue}`;
    const absence = blank("queues", title, "It appears here once it is created.", link);
    // A finding may lead to a message whose history has outlived its queue.
    return h("div.split", h("div.pane", absence), route.open && messageDetail());
  }
  // The rows of another filter stay until the new ones come, which saves a flash of nothing.
  const shown = page.last?.path === queuePath() ? page.last : undefined;
  const hasNotes = shown?.messages.some(({ poison }) => poison) ?? false;
  return [
    heading(queue),
    poisonNotice(queue),
    sourceNotice(queue),
    findingsNotice(queue),
    // A poison queue needs the room for why its messages failed.
    !sourceOf(queue.name) && trends(queue),
    h(
      "div.split",
      h(
        "div.pane",
        toolbar(queue),
        h(
          "div.scroll",
          { key: `${route.show} ${route.page}`, tabindex: -1, "aria-busy": `${!page.value}` },
          table(
            "Messages",
            hasNotes ? POISON_COLUMNS : COLUMNS,
            shown?.messages.map((message) => row(message, hasNotes)),
          ),
          emptiness(),
        ),
        pager(queue, page.value),
      ),
      route.open && messageDetail(),
    ),
  ];
}

/** @param {JudgedQueue} queue */
function heading({ name, metadata, depth }) {
  return h(
    "header.heading",
    h("h1", name),
    chips(metadata),
    h(
      "div.actions",
      button("Clear", () => clearQueue(name), { disabled: depth === 0 }),
      button("Delete queue", () => deleteQueue(name)),
      button("Send message", () => sendMessage(), { icon: "send", class: "primary" }),
    ),
  );
}

/** @param {JudgedQueue} queue */
function poisonNotice({ name }) {
  const failed = queueNamed(`${name}-poison`);
  if (!failed?.poison) return undefined;
  const text = [
    h("strong", `${plural(failed.depth, "message")} from ${name} failed`),
    ` and ${failed.depth === 1 ? "waits" : "wait"} in ${failed.name}.`,
  ];
  const link = h("a.button.small", { href: at({ queue: failed.name }) }, "Review");
  return notice("danger", "alert", text, link);
}

/** @param {JudgedQueue} queue */
function findingsNotice({ name, findings }) {
  const text = [h("strong", plural(findings, "finding")), " about the code that uses this queue."];
  const link = h("a.button.small", { href: at({ view: "findings", search: name }) }, "Read");
  return findings > 0 && notice("warning", "findings", text, link);
}

/** @param {JudgedQueue} queue */
function sourceNotice(queue) {
  const source = sourceOf(queue.name);
  if (!source) return undefined;
  const link = h("a", { href: at({ queue: source }) }, source);
  const text = ["This poison queue holds the messages from ", link, " that failed too often."];
  if (queue.depth === 0) return notice("plain", "alert", text);
  const options = { icon: /** @type {const} */ ("redrive"), class: "small" };
  return notice(
    "danger",
    "alert",
    text,
    button("Move all back", () => redriveAll(source), options),
  );
}

/** @param {JudgedQueue} queue */
function trends(queue) {
  /**
   * @param {Measure[]} measures
   * @param {Child[]} figures
   */
  const panel = (measures, ...figures) => {
    const scale = `Last 2m · peak ${compact(peak(queue.name, measures))}`;
    return h("figure", h("figcaption", ...figures, h("small", scale)), chart(queue.name, measures));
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
      figure("depth", count(queue.depth), queue.depth === 1 ? "message" : "messages"),
    ),
    panel(
      ["arrived", "left"],
      figure("arrived", compact(queue.rateIn), "in/s"),
      figure("left", compact(queue.rateOut), "out/s"),
    ),
  );
}

/** @param {JudgedQueue} queue */
function toolbar(queue) {
  return h(
    "div.toolbar",
    h(
      "nav.segments",
      { "aria-label": "State" },
      filterLink("", "All", queue.depth),
      STATES.map((state) => filterLink(state, capitalised(state), queue[state])),
    ),
    searchBox("Search text or id", { asksServer: true }),
  );
}

/**
 * @param {ReadMessage} message
 * @param {boolean} withNote
 */
function row(message, withNote) {
  const { id, dequeueCount, expirationTime, poison, reading } = message;
  const href = here({ open: id });
  const text = h(
    "td.main.text",
    reading.gzip
      ? h("span.tag", { title: "Unpacked from base64 of gzip" }, "gzip")
      : reading.base64 && h("span.tag", { title: "Decoded from base64" }, "b64"),
    rowLink(href, preview(reading.text)),
  );
  const age = h("td.number.optional.quiet", duration(now() - Date.parse(message.insertionTime)));
  const cells = withNote
    ? [
        text,
        h("td.reason.minor", h("bdi", gist(poison?.reason ?? ""))),
        h("td.number.optional", poison && count(poison.attempts)),
        age,
      ]
    : [
        h("td.state", stateLabel(message)),
        text,
        h("td.number.minor", { class: !dequeueCount && "zero" }, count(dequeueCount)),
        age,
        h("td.number.optional.quiet", expirationTime ? until(expirationTime) : "never"),
      ];
  return linkedRow(href, { key: id, class: isOpen(message) && "open" }, cells);
}

/**
 * The line of a reason that names an error, or else its last.
 * @param {string} reason
 */
function gist(reason) {
  const lines = reason.trim().split(/\s*\n\s*/);
  return lines.findLast((line) => /^[\w.]*(Error|Exception)\b/.test(line)) ?? lines.at(-1);
}

/** Finds what the server does: the search in any case, and with any layout of JSON. */
function searchPattern() {
  const pieces = unescaped(searched())
    .trim()
    .split(/\s*([{}[\],:])\s*/)
    .filter(Boolean);
  const literal = (/** @type {string} */ piece) => piece.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return pieces.length ? new RegExp(pieces.map(literal).join("\\s*"), "iu") : undefined;
}

/**
 * The start of the text, or the part that the search found.
 * @param {string} stored
 */
function preview(stored) {
  if (!/[^ \t\r\n]/.test(stored)) return h("span.quiet", stored ? "(white space)" : "(empty)");
  const pattern = searchPattern();
  const text = unescaped(pattern ? stored : stored.slice(0, 6 * PREVIEW_LENGTH));
  const found = pattern?.exec(text);
  if (!found) return text.slice(0, PREVIEW_LENGTH);
  const [start, end] = [found.index, found.index + found[0].length];
  return [
    start > 2 * MATCH_LEAD ? `…${text.slice(start - MATCH_LEAD, start)}` : text.slice(0, start),
    h("mark", found[0]),
    text.slice(end, end + PREVIEW_LENGTH),
  ];
}

function emptiness() {
  if (page.error && !page.value && !outage()) {
    return blank("alert", "The messages cannot be listed", capitalised(page.error.message));
  }
  if (page.value?.messages.length !== 0) return undefined;
  if (pageNumber() > 1) return blank("queues", "No messages are left on this page");
  if (route.search) {
    return blank(
      "search",
      "No message matches",
      "The search covers whole ids, reasons, and text also behind base64 and gzip.",
    );
  }
  if (route.show) return blank("queues", `No ${route.show} messages`);
  return blank("queues", "This queue is empty", "Messages appear here as they arrive.");
}

/**
 * @param {JudgedQueue} queue
 * @param {Page | undefined} shown
 */
function pager(queue, shown) {
  const [number, size] = [pageNumber(), shown?.messages.length ?? 0];
  const state = STATES.find((each) => each === route.show);
  const before = (number - 1) * PAGE_SIZE;
  const counted = shown?.total ?? (state ? queue[state] : queue.depth);
  // The count is a moment older or newer than the page.
  const total = size ? Math.max(counted, before + size) : counted;
  const last = Math.max(Math.ceil(total / PAGE_SIZE), 1);
  const part = size > 0 && size < total ? `${count(before + 1)}–${count(before + size)} of ` : "";
  const whole = searched()
    ? `${count(total)} found`
    : `${plural(total, "message")}${total > 1 ? ", in delivery order" : ""}`;
  /** @param {number} other */
  const link = (other) =>
    other >= 1 && other <= last && other !== number
      ? here({ page: other > 1 ? `${other}` : "", open: "" })
      : undefined;
  return h(
    "footer.foot",
    h("span", shown ? part + whole : route.search ? "Searching…" : "Loading…"),
    pageLinks({
      First: link(1),
      Previous: link(Math.min(number - 1, last)),
      Next: link(number + 1),
      Last: link(last),
    }),
  );
}
