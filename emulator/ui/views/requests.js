// The live log of requests to the storage services, and why each refused one was refused.

import { get } from "../api.js";
import { blobLink } from "../blob-address.js";
import { h } from "../dom.js";
import { capitalised, latency, moment, plural, timeOfDay } from "../format.js";
import { icon } from "../icons.js";
import { linkedRow, rowLink, table } from "../list.js";
import { explainRefusal } from "../signature.js";
import { at, changed, currentAccount, feed, here, route } from "../store.js";
import {
  blank,
  button,
  copyButton,
  detail,
  facts,
  filterLink,
  notice,
  searchBox,
} from "../widgets.js";

/** @import { Feed } from "../feed.js" */
/** @typedef {import("../api.js").LoggedRequest & {id: string}} LoggedRequest */

/** More would make each update of a busy log slow; the filters cover the whole log. */
const MAX_ROWS = 300;

const COLUMNS = {
  "time minor": "Time",
  outcome: "Status",
  operation: "Operation",
  resource: "Resource",
  "main optional": "Error",
  "number spare": "Took",
};

/**
 * What the log held when it was paused, for each account.
 * @type {Map<string, LoggedRequest[]>}
 */
const paused = new Map();

/**
 * Newest first. Requests for an account that does not exist show in every account's log, since
 * any of them may have been meant.
 * @type {Feed<LoggedRequest[]>}
 */
const log = feed({
  subject: () => (route.view === "requests" && currentAccount() ? route.account : ""),
  async load(account, signal, previous) {
    /** @type {(path: string, kind: string) => Promise<LoggedRequest[]>} */
    const read = async (path, kind) => {
      /** @type {{requests: LoggedRequest[]}} */
      const { requests } = await get(path, signal);
      return requests.map((request) => ({ ...request, id: `${kind}${request.sequence}` }));
    };
    const logs = await Promise.all([
      read(`${account}/requests`, ""),
      read("../requests", "stray-"),
    ]);
    const requests = logs.flat().reverse();
    requests.sort((left, right) => Date.parse(right.time) - Date.parse(left.time));
    // The open request stays after the server's log has moved on.
    const open = previous?.find(isOpen);
    return open && !requests.some(isOpen) ? [...requests, open] : requests;
  },
});

/** @param {LoggedRequest} request */
function isOpen({ id }) {
  return id === route.open;
}

function togglePause() {
  if (!paused.delete(route.account)) paused.set(route.account, log.value ?? []);
  changed();
}

/** @param {LoggedRequest} request */
function failed({ status, errorCode }) {
  // A transaction that fails is a 202 all the same.
  return status === null || status >= 400 || (status === 202 && errorCode !== null);
}

/**
 * The tag tells a container or table from a queue of the same name.
 * @param {LoggedRequest} request
 */
function resourceOf({ service, queue, container, blob, table, entity, requestLine }) {
  const path =
    requestLine?.split(" ")[1] ?? [queue, container, blob, table, entity].filter(Boolean).join("/");
  return { tag: service === "queue" ? "" : capitalised(service), path };
}

/** @param {LoggedRequest} request */
function operationOf({ operation, requestLine }) {
  return operation ?? requestLine?.split(" ")[0];
}

/** @param {LoggedRequest} request */
function errorOf({ status, errorCode }) {
  return status === null ? "Connection closed" : errorCode;
}

/** @param {LoggedRequest} request */
function matches(request) {
  const { tag, path } = resourceOf(request);
  const cells = [
    timeOfDay(request.time),
    request.status,
    operationOf(request),
    tag,
    path,
    errorOf(request),
  ];
  const text = [...cells, summaryOf(request), request.fault && "fault"].join(" ").toLowerCase();
  const words = route.search.toLowerCase().split(" ");
  /** @param {string} word */
  const isThere = (word) => {
    if (word === "cut") return request.status === null;
    return /^[1-5]\d\d$/.test(word)
      ? `${request.status} ${path}`.includes(word)
      : text.includes(word);
  };
  return (!route.show || failed(request)) && words.every(isThere);
}

/** @param {LoggedRequest} request */
function summaryOf({ reason, service }) {
  return reason && capitalised(explainRefusal(reason, service).summary);
}

export function requestsView() {
  const held = paused.get(route.account);
  const requests = held ?? log.value ?? [];
  const matching = requests.filter(matches);
  const amount = plural(matching.length, "request");
  return [
    h(
      "header.heading",
      h("h1", "Requests"),
      h("span.aside", held ? "Paused" : "Newest first"),
      h(
        "div.actions",
        button(held ? "Resume" : "Pause", togglePause, { icon: held ? "play" : "pause" }),
      ),
    ),
    h(
      "div.split",
      h(
        "div.pane",
        h(
          "div.toolbar",
          h(
            "nav.segments",
            { "aria-label": "Outcome" },
            filterLink("", "All", requests.length),
            filterLink("failures", "Failures", requests.filter(failed).length),
          ),
          searchBox("Filter requests"),
        ),
        h(
          "div.scroll",
          table("Requests", COLUMNS, matching.slice(0, MAX_ROWS).map(row)),
          log.value && matching.length === 0 && emptiness(requests),
        ),
        h(
          "footer.foot",
          matching.length > MAX_ROWS ? `The newest ${MAX_ROWS} of ${amount}` : amount,
        ),
      ),
      route.open && log.value && requestDetail(requests.find(isOpen)),
    ),
  ];
}

/** @param {LoggedRequest[]} requests */
function emptiness(requests) {
  if (requests.length === 0) {
    return blank(
      "requests",
      "No requests yet",
      "Calls to this account appear here as they are made.",
    );
  }
  return route.search
    ? blank("search", "No request matches")
    : blank("requests", "No request has failed");
}

/** @param {LoggedRequest} request */
function statusLabel(request) {
  return h(
    "span.status-code",
    { class: failed(request) && "failed" },
    `${request.status ?? "cut"}`,
  );
}

/** @param {LoggedRequest} request */
function row(request) {
  const [href, { fault }] = [here({ open: request.id }), request];
  const { tag, path } = resourceOf(request);
  return linkedRow(
    href,
    { key: request.id, class: isOpen(request) && "open" },
    h("td.time.minor.quiet", timeOfDay(request.time)),
    h("td.outcome", statusLabel(request)),
    h(
      "td.operation",
      rowLink(href, operationOf(request)),
      fault &&
        h("span.injected", { title: `Fault rule ${fault.id}: ${fault.effect}` }, icon("fault")),
    ),
    h(
      "td.resource",
      { title: path },
      h("div.long-name", tag && h("span.tag", tag), h("bdi", path)),
    ),
    h(
      "td.main.optional",
      h(
        "div.long-name.cause",
        h("span.error", errorOf(request)),
        h("bdi.quiet", summaryOf(request)),
      ),
    ),
    h("td.number.spare.quiet", latency(request.durationMicros)),
  );
}

/** @param {LoggedRequest | undefined} request */
function requestDetail(request) {
  if (!request)
    return detail("Request", "Request", blank("search", "This request has left the log"));
  const { service, queue, container, blob, table, entity, fault, requestLine } = request;
  const { account } = route;
  const { summary, lines } = explainRefusal(request.reason ?? "", service);
  const code = errorOf(request);
  return detail(
    "Request",
    [statusLabel(request), operationOf(request)],
    code && h("div.refusal", h("h3.error-code", code), h("p", capitalised(summary))),
    fault && notice("warning", "fault", `Fault rule ${fault.id} fired: ${fault.effect}.`),
    facts([
      ["Service", capitalised(service)],
      ["Queue", queue && h("a", { href: at({ queue }) }, queue)],
      ["Container", container && h("a", { href: at({ container }) }, container)],
      [
        "Blob",
        container && blob && h("a", { href: blobLink({ account, container, name: blob }) }, blob),
      ],
      ["Table", table && h("a", { href: at({ table }) }, table)],
      ["Entity", table && entity && h("a", { href: at({ table, open: entity }) }, entity)],
      ["Request", requestLine && h("code", requestLine)],
      ["Time", h("time", { title: request.time }, moment(request.time))],
      ["Took", latency(request.durationMicros)],
    ]),
    lines.length > 0 && stringToSign(lines),
  );
}

/** @param {{label: string, text: string}[]} lines */
function stringToSign(lines) {
  const whole = lines.map(({ text }) => text).join("\n");
  return h(
    "div.code",
    h("header", h("h3", "The server's string to sign"), copyButton("the string to sign", whole)),
    h(
      "ol.signed",
      lines.map(({ label, text }) => h("li", h("span", label), h("code", text))),
    ),
  );
}
