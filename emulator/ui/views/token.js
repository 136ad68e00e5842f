// Asks for the control token.

import { hasToken, keepToken } from "../api.js";
import { valuesOf } from "../dialog.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { changed, refresh } from "../store.js";
import { field, input } from "../widgets.js";
import { brand } from "./sidebar.js";

/** The first character of the last token that no header can carry. */
let foreign = "";

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
function onsubmit(event) {
  event.preventDefault();
  const token = valuesOf(event.target).token?.trim() ?? "";
  foreign = token.match(/[^ -~]/u)?.[0] ?? "";
  if (!foreign) keepToken(token);
  changed();
  refresh();
}

export function tokenPrompt() {
  const problem = foreign
    ? `A token has only unaccented letters, digits and signs, and this one has “${foreign}”.`
    : hasToken() && "The server did not accept that token.";
  return h(
    "main",
    h(
      "form.gate",
      { onsubmit },
      h("h1.brand", brand()),
      h(
        "p",
        "This server asks for its control token: the value of ",
        h("code", "--control-token"),
        ", or the one that it printed at start-up.",
      ),
      field("Control token", input("token", { type: "password", required: true, autofocus: true })),
      problem && h("p.problem", { role: "alert" }, problem),
      h("button.button.primary", icon("lock"), "Unlock"),
    ),
  );
}
