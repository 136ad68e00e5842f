// Carries out the user's actions, directly or from a dialog, and says how they went.

import { draw, h } from "./dom.js";
import { capitalised } from "./format.js";
import { refresh, updates } from "./store.js";

/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, string>} Values A form's fields by name. */

const TOAST_MS = { done: 3000, failed: 8000 };
/** Not every browser goes on counting clicks once another element is under the pointer. */
const DOUBLE_CLICK_MS = 400;

/** The actions under way. */
const running = new Set();
/** Whether the last click did something that must not be done twice. */
let hasActed = false;
/** @type {{control: Element | null, event: MouseEvent} | undefined} */
let lastClick;

/**
 * Drops the second half of a double click if the first has acted, or has put something else
 * under the pointer.
 * @param {MouseEvent} event
 */
export function onClick(event) {
  const { detail, target, timeStamp, x, y } = event;
  // From the keyboard, or from our own code.
  if (detail === 0) return;
  const control = target instanceof Element ? target.closest("button, .button, tr, a") : null;
  const first = lastClick?.event;
  const isQuick = first?.x === x && first.y === y && timeStamp - first.timeStamp < DOUBLE_CLICK_MS;
  if (first && (detail > 1 || isQuick) && (hasActed || control !== lastClick?.control)) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  [lastClick, hasActed] = [{ control, event }, false];
}

/** A click that follows typing is meant. */
export function onTyping() {
  lastClick = undefined;
}

/**
 * @param {string} text
 * @param {keyof typeof TOAST_MS} outcome
 */
function toast(text, outcome) {
  const element = document.createElement("div");
  element.className = `toast ${outcome}`;
  element.textContent = capitalised(text);
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MS[outcome]);
}

/**
 * Does something that may be done again at once.
 * @param {() => Promise<string>} action Returns what it did.
 */
export async function attempt(action) {
  try {
    toast(await action(), "done");
  } catch (error) {
    toast(/** @type {Error} */ (error).message, "failed");
  }
  await refresh();
}

/**
 * Does something once, however often it is asked for before the page shows the result.
 * @param {string} name
 * @param {() => Promise<string>} action Returns what it did.
 */
export async function once(name, action) {
  hasActed = true;
  if (running.has(name)) return;
  running.add(name);
  await attempt(action);
  running.delete(name);
}

/**
 * @param {HTMLFormElement} form
 * @returns {Values}
 */
export function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, `${value}`]));
}

/**
 * Opens a form. If its action fails, it stays open with the reason and with what was typed.
 * @param {object} form
 * @param {string} form.title
 * @param {(values: Values) => Child} form.body Drawn again whenever a field or the page changes.
 * @param {string} form.verb
 * @param {boolean} [form.destroys] Whether data is lost; then Enter alone cancels.
 * @param {(values: Values, form: HTMLFormElement) => Promise<string | undefined>} form.action
 *   Returns what it did.
 */
export function ask({ title, body, verb, destroys = false, action }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  let [problem, busy] = ["", false];
  hasActed = true;

  function redraw() {
    const form = dialog.querySelector("form");
    const cancel = { type: "button", autofocus: destroys, onclick: () => dialog.close() };
    const confirm = { class: destroys ? "destroy" : "primary", "aria-busy": `${busy}` };
    draw(
      dialog,
      h(
        "form",
        { onsubmit, oninput: redraw },
        h("h2", title),
        h("div.dialog-body", body(form ? valuesOf(form) : {})),
        problem && h("p.problem", { role: "alert" }, problem),
        h("footer", h("button.button", cancel, "Cancel"), h("button.button", confirm, verb)),
      ),
    );
  }

  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    [problem, busy, hasActed] = ["", true, true];
    redraw();
    try {
      const done = await action(valuesOf(event.target), event.target);
      if (done) toast(done, "done");
      dialog.close();
    } catch (error) {
      [problem, busy] = [capitalised(/** @type {Error} */ (error).message), false];
      if (dialog.open) redraw();
      else toast(problem, "failed");
    }
    refresh();
  }

  dialog.ariaLabel = title;
  updates.addEventListener("change", redraw);
  dialog.onclose = () => {
    updates.removeEventListener("change", redraw);
    dialog.remove();
  };
  dialog.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) dialog.querySelector("form")?.requestSubmit();
  };
  redraw();
  // Once more, now that the fields have their first values.
  redraw();
  dialog.showModal();
}
