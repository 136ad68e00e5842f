// The pieces that several views share.

import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { here, replace, route } from "./store.js";

/** @import { Child, Props } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** Saves a search of a long queue for each letter typed. */
const TYPING_PAUSE_MS = 200;
let typing = 0;

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Props & {icon?: IconName}} [options]
 */
export function button(label, onclick, { icon: name, ...props } = {}) {
  return h("button.button", { type: "button", onclick, ...props }, name && icon(name), label);
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  const props = { type: "button", onclick, title: label, "aria-label": label };
  return h("button.icon-button", props, icon(name));
}

/**
 * @param {string} what
 * @param {string} text
 */
export function copyButton(what, text) {
  return iconButton("copy", `Copy ${what}`, () =>
    attempt(async () => {
      if (!isSecureContext) throw new Error("browsers copy only on localhost or over HTTPS");
      await navigator.clipboard.writeText(text);
      return `Copied ${what}`;
    }),
  );
}

/**
 * Buttons of which one is pressed.
 * @param {string[]} names
 * @param {string} chosen
 * @param {(name: string) => void} choose
 */
export function switcher(names, chosen, choose) {
  /** @param {string} name */
  const option = (name) =>
    h(
      "button",
      {
        key: name,
        type: "button",
        "aria-pressed": `${name === chosen}`,
        onclick: () => choose(name),
      },
      name,
    );
  return h("div.segments", names.map(option));
}

/**
 * A link that narrows a list.
 * @param {string} show
 * @param {Child[]} label
 */
export function filterLink(show, ...label) {
  const href = here({ show, after: "" });
  return h("a", { href, "aria-current": show === route.show }, ...label);
}

/** @param {string} label */
export function searchBox(label) {
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    value: route.search,
    oninput({ target }) {
      clearTimeout(typing);
      typing = setTimeout(() => {
        if (!target.isConnected) return;
        replace(here({ search: target.value, after: "" }));
        document.querySelector(".scroll")?.scrollTo(0, 0);
      }, TYPING_PAUSE_MS);
    },
  });
  return h("label.search", icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}

/**
 * @param {string} label
 * @param {Record<string, string>} columns The class and heading of each.
 * @param {Child} rows
 */
export function table(label, columns, rows) {
  const headings = Object.entries(columns).map(([name, text]) => h("th", { class: name }, text));
  return h("table.list", { "aria-label": label }, h("thead", h("tr", headings)), h("tbody", rows));
}

/**
 * A row that follows `href` wherever it is clicked. One of its cells holds a `rowLink`.
 * @param {string} href
 * @param {Props} props
 * @param {Child[]} cells
 */
export function linkedRow(href, props, ...cells) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    const onLink = event.target instanceof Element && event.target.closest("a");
    if (onLink || !getSelection()?.isCollapsed) return;
    /** @type {Element} */ (event.currentTarget).querySelector("a")?.focus();
    location.hash = href;
  };
  return h("tr.linked", { ...props, onclick }, ...cells);
}

/**
 * Tab stops at only some rows of a list; the arrow keys reach the others.
 * @param {string} href
 * @param {boolean} isStop
 * @param {Child[]} content
 */
export function rowLink(href, isStop, ...content) {
  return h("a.row-link", { href, tabindex: isStop ? 0 : -1 }, ...content);
}

/**
 * The panel beside a list.
 * @param {string} label
 * @param {Child} heading
 * @param {Child[]} content
 */
export function detail(label, heading, ...content) {
  return h(
    "section.detail",
    { "aria-label": label },
    h("header", h("h2", heading), iconButton("close", "Close", closeDetail)),
    h("div.detail-body", { key: route.open }, ...content),
  );
}

export function closeDetail() {
  const link = document.querySelector("tr.open .row-link");
  history.pushState(null, "", location.hash);
  replace(here({ open: "" }));
  if (link instanceof HTMLElement) link.focus();
}

/** @param {[string, Child][]} entries Those without a value are left out. */
export function facts(entries) {
  const given = entries.filter(([, value]) => value);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

/**
 * @param {"danger" | "warning" | "plain"} tone
 * @param {IconName} name
 * @param {Child} text
 * @param {Child[]} actions
 */
export function notice(tone, name, text, ...actions) {
  return h("div.notice", { class: tone }, icon(name), h("p", text), ...actions);
}

/**
 * Stands where there is nothing to show.
 * @param {IconName} name
 * @param {string} title
 * @param {Child} [text]
 * @param {Child} [action]
 */
export function blank(name, title, text, action) {
  return h("div.blank", h("div.emblem", icon(name)), h("h2", title), text && h("p", text), action);
}

/**
 * @param {string} label
 * @param {Child} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  return h(
    "div.field",
    { key: label },
    h("label", h("span.field-name", label), control),
    hint && h("small", hint),
  );
}

/**
 * @param {string} name
 * @param {Props} [props]
 */
export function input(name, props) {
  return h("input", { name, autocomplete: "off", spellcheck: "false", ...props });
}
