// Carries out the user's actions, directly or from a dialog, and says how they went.

import { draw, h } from "./dom.js";
import { capitalised } from "./format.js";
import { refresh } from "./store.js";

/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, string>} Values A form's fields by name. */

const TOAST_MS = { done: 3000, failed: 8000 };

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

/** @param {() => Promise<string>} action Returns what it did. */
export async function attempt(action) {
  try {
    toast(await action(), "done");
  } catch (error) {
    toast(/** @type {Error} */ (error).message, "failed");
  }
  refresh();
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
 * @param {(values: Values) => Child} form.body Drawn again whenever a field changes.
 * @param {string} form.verb
 * @param {boolean} [form.destroys] Whether data is lost; then Enter alone cancels.
 * @param {(values: Values) => Promise<string>} form.action Returns what it did.
 */
export function ask({ title, body, verb, destroys = false, action }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  let [problem, busy] = ["", false];

  function redraw() {
    const form = dialog.querySelector("form");
    const cancel = { type: "button", autofocus: destroys, onclick: () => dialog.close() };
    const confirm = { class: destroys ? "destroy" : "primary", "aria-busy": `${busy}` };
    draw(
      dialog,
      h(
        "form",
        { onsubmit, onchange: redraw },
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
    [problem, busy] = ["", true];
    redraw();
    try {
      toast(await action(valuesOf(event.target)), "done");
      dialog.close();
    } catch (error) {
      [problem, busy] = [capitalised(/** @type {Error} */ (error).message), false];
      if (dialog.open) redraw();
      else toast(problem, "failed");
    }
    refresh();
  }

  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  dialog.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) dialog.querySelector("form")?.requestSubmit();
  };
  redraw();
  dialog.showModal();
}
