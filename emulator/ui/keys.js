// Keyboard shortcuts.

import { linksOf, SPARE_ROWS, scrollLongTable } from "./list.js";
import { replace, route } from "./store.js";
import { closeDetail } from "./widgets.js";

/** @type {Record<string, number>} */
const STEPS = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: SPARE_ROWS,
  PageUp: -SPARE_ROWS,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

/**
 * @param {Element | null} list
 * @param {number} step
 */
function moveIn(list, step) {
  // Its rows are those of an earlier search.
  if (!list || list.closest('[aria-busy="true"]')) return;
  const isTable = list.matches("tbody");
  if (isTable && !Number.isFinite(step)) scrollLongTable(step < 0 ? "start" : "end");
  const links = linksOf(list);
  const from = [":focus", "tr.open a"]
    .map((selector) => links.findIndex((link) => link.matches(selector)))
    .find((index) => index >= 0);
  const stop = links.findIndex((link) => link.tabIndex === 0);
  const index = from === undefined && Number.isFinite(step) ? stop : (from ?? 0) + step;
  const link = links[Math.max(Math.min(index, links.length - 1), 0)];
  link?.focus();
  if (isTable && route.open && link?.hash.includes("open=")) replace(link.hash);
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || !(target instanceof Element) || target.closest("dialog, select")) return;
  const search = document.querySelector(".search input");
  const [rows, list] = [document.querySelector("tbody.links"), target.closest(".links")];
  const step = STEPS[key];

  if (target.matches("input")) {
    if (target !== search || key !== "ArrowDown") return;
    moveIn(rows, 1);
  } else if (key === "/" && search instanceof HTMLInputElement) {
    search.focus();
    search.select();
  } else if (key === "j" || key === "k") moveIn(rows, key === "j" ? 1 : -1);
  else if (list && step) moveIn(list, step);
  else if (key === "Escape" && route.open) closeDetail();
  else return;
  event.preventDefault();
}
