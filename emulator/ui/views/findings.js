// The mistakes that programs have made in an account, each with its cure and its messages.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { capitalised, count, plural } from "../format.js";
import { isMistake } from "../queue.js";
import { at, route } from "../store.js";
import { blank, button, searchBox } from "../widgets.js";

/** @import { Finding } from "../api.js" */

/** The filter finds the rest. */
const MAX_SHOWN = 100;

/** @param {Finding[]} findings */
export function findingsView(findings) {
  const words = route.search.toLowerCase().split(" ");
  const matching = findings.filter(({ kind, queue }) =>
    words.every((word) => `${kind} ${queue ?? ""}`.includes(word)),
  );
  const amount = plural(matching.length, "finding");
  return [
    h(
      "header.heading",
      h("h1", "Findings"),
      h("span.aside", matching.length > MAX_SHOWN ? `The first ${MAX_SHOWN} of ${amount}` : amount),
      h(
        "div.actions",
        searchBox("Filter findings"),
        button("Dismiss all", dismiss, { disabled: findings.length === 0 }),
      ),
    ),
    h(
      "div.scroll.ruled",
      { tabindex: 0 },
      matching.slice(0, MAX_SHOWN).map(card),
      findings.length === 0
        ? blank(
            "findings",
            "No findings",
            "Mistakes in queue code appear here, such as a lease that ran out or a message that loops.",
          )
        : matching.length === 0 && blank("search", "No finding matches"),
    ),
  ];
}

/** @param {Finding} finding */
function card(finding) {
  const { kind, count: cases, messageIds, what, cure } = finding;
  const queue = finding.queue ?? "";
  const place = isMistake(finding) ? at({ queue }) : at({ view: "controls" });
  const links = messageIds.map((id) => h("a", { href: at({ queue, open: id }) }, h("code", id)));
  return h(
    "article.finding",
    { key: `${kind} ${queue}`, class: !isMistake(finding) && "pending" },
    h(
      "header",
      h("h2", capitalised(kind.replace("-", " "))),
      h("a", { href: place }, isMistake(finding) ? queue : "Fault rules"),
      cases > 1 && h("span.quiet", `${count(cases)} times`),
    ),
    h("p", what),
    h("p", h("strong", "Cure: "), cure),
    links.length > 0 && h("nav.links", { "aria-label": `Messages of ${kind} in ${queue}` }, links),
  );
}

function dismiss() {
  const { account } = route;
  ask({
    title: "Dismiss all findings?",
    body: () => h("p", "A run under ", h("code", "--check"), " will no longer fail for them."),
    verb: "Dismiss",
    destroys: true,
    async action() {
      await call("DELETE", `${account}/findings`);
      return "Dismissed the findings";
    },
  });
}
