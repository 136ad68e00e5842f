// The frame around every view: the banners, and what shows when there is no view.

import { hasStatus, Refusal } from "../api.js";
import { h } from "../dom.js";
import { capitalised, compact, duration } from "../format.js";
import { subjectOf } from "../route.js";
import { at, currentAccount, directory, outage, overview, route } from "../store.js";
import { blank, button, notice } from "../widgets.js";
import { blobsView } from "./blobs.js";
import { connectView } from "./connect.js";
import { containersView } from "./containers.js";
import { controlsView } from "./controls.js";
import { entitiesView } from "./entities.js";
import { clearFaults, describeFault } from "./faults.js";
import { findingsView } from "./findings.js";
import { messagesView } from "./messages.js";
import { queuesView } from "./queues.js";
import { requestsView } from "./requests.js";
import { sidebar } from "./sidebar.js";
import { tablesView } from "./tables.js";
import { tokenPrompt } from "./token.js";

export function title() {
  const poison = overview.value?.poison ?? 0;
  const prefix = outage() ? "(offline) " : poison > 0 ? `(${compact(poison)} poison) ` : "";
  return `${prefix}${subjectOf(route) || capitalised(route.view)} · Linarite`;
}

export function shell() {
  const error = outage();
  if (hasStatus(error, 401)) return tokenPrompt();
  const place = `${route.account} ${route.view} ${subjectOf(route)}`;
  return [
    sidebar(),
    h(
      "main",
      h("div.view", { key: place, tabindex: -1, class: error !== undefined && "stale" }, view()),
      // Below the view, so that one that appears moves nothing.
      h("div.banners", { role: "status" }, error ? outageBanner(error) : controlBanners()),
    ),
  ];
}

function view() {
  const account = currentAccount();
  if (directory.value && !account) {
    const link = h("a.button", { href: "#/" }, "Go to the default account");
    return blank(
      "queues",
      `There is no account ${route.account}`,
      "It may have been removed.",
      link,
    );
  }
  const state = overview.value;
  if (!account || !state) return undefined;
  switch (route.view) {
    case "findings":
      return findingsView(state.findings);
    case "blobs":
      return route.container ? blobsView() : containersView();
    case "tables":
      return route.table ? entitiesView() : tablesView();
    case "requests":
      return requestsView();
    case "controls":
      return controlsView(state);
    case "connect":
      return connectView(account);
    default:
      return route.queue ? messagesView() : queuesView(account, state);
  }
}

/** @param {Error} error */
function outageBanner(error) {
  const what =
    error instanceof Refusal ? capitalised(error.message) : "The server is not answering";
  const text = [h("strong", `${what}.`), " This page will catch up as soon as it is back."];
  return notice("danger", "alert", text);
}

function controlBanners() {
  const [first, ...others] = overview.value?.faults.filter(({ active }) => active) ?? [];
  const offset = overview.value?.offsetMs ?? 0;
  const link = route.view !== "controls" && h("a", { href: at({ view: "controls" }) }, "Controls");
  const faults = others.length ? `${others.length + 1} fault rules are` : "A fault rule is";
  return [
    first &&
      notice(
        "warning",
        "fault",
        [h("strong", `${faults} active.`), others.length === 0 && ` ${describeFault(first)}.`],
        link,
        button(others.length ? "Remove all" : "Remove", clearFaults, { class: "small" }),
      ),
    offset > 0 &&
      notice(
        "warning",
        "clock",
        [
          h("strong", `The clock is ${offset < 1000 ? "under 1s" : duration(offset)} ahead.`),
          " Delays, leases and expiry of this account's messages follow it.",
        ],
        link,
      ),
  ];
}
