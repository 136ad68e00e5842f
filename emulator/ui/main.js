// Starts the inspector.

import { onClick, onTyping } from "./dialog.js";
import { draw } from "./dom.js";
import { onKey } from "./keys.js";
import { afterDrawing, placeTabStops } from "./list.js";
import { changed, refresh, updates } from "./store.js";
import { applyTheme } from "./theme.js";
import { shell, title } from "./views/shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

updates.addEventListener("change", () => {
  const focusedView = document.activeElement?.closest(".view");
  draw(app, shell());
  afterDrawing(focusedView);
  document.title = title();
});
addEventListener("hashchange", changed);
addEventListener("keydown", onKey);
addEventListener("click", onClick, { capture: true });
for (const type of ["keydown", "input"]) addEventListener(type, onTyping);
addEventListener("focusin", placeTabStops);
addEventListener("resize", changed);
addEventListener("storage", applyTheme);
document.addEventListener("visibilitychange", refresh);

applyTheme();
changed();
