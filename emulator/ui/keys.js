// Keyboard shortcuts.

import { replace, route } from "./store.js";
import { closeDetail } from "./widgets.js";

/** @param {number} step */
function moveInList(step) {
  const links = [
    .../** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("a.row-link")),
  ];
  const from = document.activeElement?.closest("tr") ?? document.querySelector("tr.open");
  const link = links[from ? links.findIndex((each) => from.contains(each)) + step : 0];
  link?.focus();
  if (link && route.open) replace(link.hash);
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || !(target instanceof Element) || target.closest("dialog, select")) return;
  const search = document.querySelector(".search input");
  const inList = target.closest("tr") !== null;

  if (target.matches("input")) {
    if (target !== search || key !== "ArrowDown") return;
    moveInList(1);
  } else if (key === "/" && search instanceof HTMLInputElement) {
    search.focus();
    search.select();
  } else if (key === "j" || (key === "ArrowDown" && inList)) moveInList(1);
  else if (key === "k" || (key === "ArrowUp" && inList)) moveInList(-1);
  else if (key === "Escape" && route.open) closeDetail();
  else return;
  event.preventDefault();
}
