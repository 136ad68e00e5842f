// The bar beside every view: accounts, sections and queues.

import { h } from "../dom.js";
import { capitalised, compact, count, plural } from "../format.js";
import { icon } from "../icons.js";
import { isMistake, sourceOf } from "../queue.js";
import { subjectOf, VIEWS } from "../route.js";
import { at, directory, outage, overview, route } from "../store.js";
import { toggleTheme } from "../theme.js";
import { iconButton } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { JudgedQueue } from "../queue.js" */

/** The list of queues has them all. */
const MAX_QUEUES = 100;

export function brand() {
  return [h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "Linarite"];
}

export function sidebar() {
  const { queues = [], findings = [], poison = 0 } = overview.value ?? {};
  const [mistakes, hidden] = [findings.filter(isMistake).length, queues.length - MAX_QUEUES];
  const status = outage() ? "offline" : directory.last ? "live" : "connecting";
  /** @type {Record<string, Child>} */
  const badges = {
    queues:
      poison > 0 &&
      h("span.badge", { title: `${plural(poison, "message")} in poison queues` }, compact(poison)),
    findings: mistakes > 0 && h("span.badge.warning", compact(mistakes)),
  };
  return h(
    "aside.sidebar",
    h("a.brand", { href: at({}) }, brand()),
    accountSwitcher(),
    h(
      "nav.sections",
      { "aria-label": "Views" },
      VIEWS.map((view) => sectionLink(view, badges[view])),
    ),
    h(
      "nav.queue-links.links",
      { "aria-label": "Queues", tabindex: -1 },
      queues.slice(0, MAX_QUEUES).map(queueLink),
      hidden > 0 && h("a", { href: at({}) }, `${count(hidden)} more…`),
    ),
    h(
      "footer",
      h("span.status", { class: status }, capitalised(status)),
      iconButton("theme", "Switch between light and dark", toggleTheme),
    ),
  );
}

function accountSwitcher() {
  const names = new Set([
    ...(directory.last?.accounts ?? []).map(({ name }) => name),
    route.account,
  ]);
  return h(
    "select.account",
    {
      "aria-label": "Account",
      value: route.account,
      onchange({ target }) {
        location.hash = at({ account: target.value, view: route.view });
      },
    },
    [...names].map((name) => h("option", { key: name }, name)),
  );
}

/**
 * @param {(typeof VIEWS)[number]} view
 * @param {Child} [badge]
 */
function sectionLink(view, badge) {
  const current = view === route.view && (subjectOf(route) ? "true" : "page");
  const props = { href: at({ view }), "aria-current": current };
  return h("a", props, icon(view), h("span.name", capitalised(view)), badge);
}

/**
 * @param {JudgedQueue} queue
 * @param {number} index
 * @param {JudgedQueue[]} queues
 */
function queueLink(queue, index, queues) {
  const { name } = queue;
  const nested = index > 0 && queues[index - 1]?.name === sourceOf(name);
  const props = {
    key: name,
    class: queue.poison && "poison",
    href: at({ queue: name }),
    title: nested && name,
    "aria-current": name === route.queue && "page",
  };
  return h(
    "a",
    props,
    nested && icon("branch"),
    h("span.name", nested ? "poison" : name),
    h("span", { class: queue.poison ? "badge" : "tally" }, compact(queue.depth)),
  );
}
