// The pieces that several views share.

import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { explainDuration } from "./duration.js";
import { capitalised, compact, count, duration, moment } from "./format.js";
import { icon } from "./icons.js";
import { directory, here, replace, route } from "./store.js";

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
 * @param {string} label
 * @param {number} amount
 * @param {string} [title]
 */
export function filterLink(show, label, amount, title) {
  const props = { href: here({ show, page: "" }), title, "aria-current": show === route.show };
  return h("a", props, `${label} `, h("span.tally", (amount < 100_000 ? count : compact)(amount)));
}

/**
 * @param {string} label
 * @param {{asksServer?: boolean, onEnter?: () => unknown}} [options]
 */
export function searchBox(label, { asksServer = false, onEnter } = {}) {
  /** @param {HTMLInputElement} box */
  function apply(box) {
    clearTimeout(typing);
    if (!box.isConnected || box.value === route.search) return;
    document.querySelector(".scroll")?.scrollTo(0, 0);
    replace(here({ search: box.value, page: "" }));
  }
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    value: route.search,
    oninput({ target }) {
      clearTimeout(typing);
      if (asksServer) typing = setTimeout(apply, TYPING_PAUSE_MS, target);
      else apply(target);
    },
    onkeydown({ key, target }) {
      if (["Enter", "ArrowDown", "Tab"].includes(key)) apply(target);
      if (key === "Enter") onEnter?.();
    },
  });
  return h("label.search", icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}

/** @param {Record<string, string | undefined>} links Each one's address, if it leads anywhere. */
export function pageLinks(links) {
  const all = Object.entries(links).map(([label, href]) =>
    h("a.button.small", { href, role: !href && "link", "aria-disabled": !href }, label),
  );
  return Object.values(links).some(Boolean) && h("nav.actions", { "aria-label": "Pages" }, all);
}

/**
 * For each page that was reached by Next, the page before it.
 * @type {Map<string, string>}
 */
const previousPages = new Map();

/**
 * The links of a listing that leads only forwards.
 * @param {string | null | undefined} from Where its next page starts.
 */
export function forwardLinks(from) {
  const next = from ? here({ page: from, open: "" }) : undefined;
  const present = here({ open: "" });
  if (next) previousPages.set(next, present);
  return pageLinks({
    First: route.page ? here({ page: "", open: "" }) : undefined,
    Previous: previousPages.get(present),
    Next: next,
  });
}

/** @param {"blob" | "table"} service */
export function servingNotice(service) {
  const text = [
    h("strong", `${capitalised(service)} is not served.`),
    " Applications can reach these only if the server starts with ",
    h("code", `--${service}`),
    ".",
  ];
  return !directory.last?.server.services.includes(service) && notice("warning", "alert", text);
}

/** @param {Record<string, string>} pairs */
export function chips(pairs) {
  const chip = (/** @type {[string, string]} */ [name, value]) =>
    h("span.chip", { key: name, title: `${name}: ${value}` }, h("span", name), h("bdi", value));
  return h("div.chips", Object.entries(pairs).map(chip));
}

/**
 * A time, and how far it is from `now`.
 * @param {string} time
 * @param {number} now
 */
export function when(time, now) {
  const ahead = Date.parse(time) - now;
  const relative = ahead >= 500 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
  return [h("time", { datetime: time, title: time }, moment(time)), h("span.quiet", relative)];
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
    h("div.detail-body", { key: route.open, tabindex: -1 }, ...content),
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
 * @param {Child} [hint]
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
 * Says how a duration was understood while it is typed.
 * @param {string | undefined} typed
 * @param {string} advice For an empty field.
 * @param {string} lead What comes before the duration in words.
 */
export function durationHint(typed, advice, lead) {
  if (!typed?.trim()) return advice;
  const { words, problem } = explainDuration(typed);
  return problem ? h("span.problem", capitalised(problem)) : `${lead} ${words}`;
}

/**
 * @param {string} name
 * @param {Props} [props]
 */
export function input(name, props) {
  return h("input", { name, autocomplete: "off", spellcheck: "false", ...props });
}

/** For a new queue or container. */
export function nameField() {
  const rule = "3 to 63 lower-case letters and digits, with single hyphens between them";
  const pattern = "(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*";
  return field("Name", input("name", { required: true, pattern, title: rule }), rule);
}

/**
 * @param {string} name
 * @param {boolean} checked At first.
 * @param {string} label
 */
export function checkbox(name, checked, label) {
  return h("label.check", { key: name }, h("input", { name, type: "checkbox", checked }), label);
}
