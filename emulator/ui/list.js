// Tables whose rows are links. Each is one stop for Tab, and a long one draws only what is in sight.

import { h } from "./dom.js";
import { changed, here } from "./store.js";

/** @import { Child, Props, View } from "./dom.js" */
/**
 * The class of each column, and its heading or its heading and the order that it stands for.
 * @typedef {Record<string, string | [string, string]>} Columns
 */

/** Rows that are drawn beyond each edge, for fast scrolling and for the arrow keys. */
export const SPARE_ROWS = 8;
const USUAL_ROW_HEIGHT = 42;

/** Where the last long table was scrolled to, which outlives a visit to one of its rows. */
const scrolled = { address: "", top: 0 };

/**
 * @param {string} name
 * @param {Columns[string]} column
 * @param {string} order
 */
function heading(name, column, order) {
  if (typeof column === "string") return h("th", { class: name }, column);
  const [label, first] = column;
  const reverse = order.startsWith("-") ? order.slice(1) : `-${order}`;
  const isSorted = [order, reverse].includes(first);
  const direction = order.startsWith("-") ? "descending" : "ascending";
  const link = h("a", { href: here({ sort: isSorted ? reverse : first }) }, label);
  return h("th", { class: name, "aria-sort": isSorted && direction }, link);
}

/**
 * @param {string} label
 * @param {Columns} columns
 * @param {Child} rows
 * @param {Props & {order?: string}} [options]
 */
export function table(label, columns, rows, { order = "", ...props } = {}) {
  const headings = Object.entries(columns).map(([name, column]) => heading(name, column, order));
  return h(
    "table.list",
    { "aria-label": label, ...props },
    h("thead", h("tr.links", headings)),
    h("tbody.links", rows),
  );
}

/**
 * A scrolling table of any length, whose rows must all be equally high.
 * @template T
 * @param {object} list
 * @param {string} list.label
 * @param {Columns} list.columns
 * @param {string} [list.order]
 * @param {T[]} list.items
 * @param {(item: T, index: number) => View} list.row
 * @param {Child} list.empty
 */
export function longTable({ label, columns, order, items, row, empty }) {
  if (scrolled.address !== here({})) Object.assign(scrolled, { address: here({}), top: 0 });
  const height = document.querySelector(".long tr.linked")?.clientHeight || USUAL_ROW_HEIGHT;
  const amount = Math.ceil(innerHeight / height) + 2 * SPARE_ROWS;
  const above = Math.floor(scrolled.top / height) - SPARE_ROWS;
  const first = Math.max(Math.min(above, items.length - amount), 0);
  const rows = items.slice(first, first + amount).map((item, index) => {
    const view = row(item, first + index);
    view.props["aria-rowindex"] = first + index + 2;
    return view;
  });
  /** @type {(key: string, rows: number) => View} */
  const gap = (key, rows) =>
    h("tr", { key, "aria-hidden": true, style: `height: calc(${rows} * var(--row-height))` });
  const body = [gap("above", first), rows, gap("below", items.length - first - rows.length)];
  return h(
    "div.scroll.long",
    {
      // Or Firefox would stop at it.
      tabindex: -1,
      onscroll({ target }) {
        scrolled.top = target.scrollTop;
        changed();
      },
    },
    table(label, columns, body, { order, "aria-rowcount": items.length + 1 }),
    items.length === 0 && empty,
  );
}

/** Whether the user is at the rows of a long table, so that they should not move. */
export function isInUse() {
  const isScrolled = scrolled.address === here({}) && scrolled.top > innerHeight;
  return (
    isScrolled || document.querySelector(".long tbody:is(:hover, :has(:focus-visible))") !== null
  );
}

/** @param {"start" | "end"} edge */
export function scrollLongTable(edge) {
  const element = document.querySelector(".long");
  if (!element) return;
  element.scrollTop = edge === "start" ? 0 : element.scrollHeight;
  scrolled.top = element.scrollTop;
  changed();
}

/**
 * Does what a description of the page cannot say.
 * @param {Element | null} [focusedView] The view that held the focus before.
 */
export function afterDrawing(focusedView) {
  const long = document.querySelector(".long");
  if (long && long.getAttribute("data-address") !== scrolled.address) {
    long.setAttribute("data-address", scrolled.address);
    long.scrollTop = scrolled.top;
  }
  placeTabStops();
  if (focusedView instanceof HTMLElement && document.activeElement === document.body) {
    /** @type {HTMLElement | null} */
    const row = focusedView.querySelector('tbody a[tabindex="0"]');
    (row ?? focusedView).focus({ preventScroll: true });
  }
}

/**
 * The links of a list that are not hidden for lack of room.
 * @param {Element} list
 */
export function linksOf(list) {
  return [...list.querySelectorAll("a")].filter((link) => link.offsetParent);
}

/** Tab stops at one link of each list; the arrow keys reach the others. */
export function placeTabStops() {
  for (const list of document.querySelectorAll(".links")) {
    const links = linksOf(list);
    const edge = list.closest(".scroll")?.getBoundingClientRect().top ?? 0;
    const stop =
      links.find((link) => link === document.activeElement) ??
      links.find((link) => link.closest("tr.open, [aria-current], [aria-sort]")) ??
      links.find((link) => link.getBoundingClientRect().top >= edge);
    for (const link of list.querySelectorAll("a")) link.tabIndex = link === stop ? 0 : -1;
  }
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
 * @param {string} href
 * @param {Child[]} content
 */
export function rowLink(href, ...content) {
  return h("a.row-link", { href }, ...content);
}
