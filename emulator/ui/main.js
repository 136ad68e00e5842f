// Starts the inspector.

import { onClick } from "./dialog.js";
import { draw } from "./dom.js";
import { onKey } from "./keys.js";
import { afterDrawing, placeTabStops } from "./list.js";
import { changed, refresh, updates } from "./store.js";
import { applyTheme } from "./theme.js";
import { shell, title } from "./views/shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

updates.addEventListener("change", () => {
  draw(app, shell());
  afterDrawing();
  document.title = title();
});
addEventListener("hashchange", changed);
addEventListener("keydown", onKey);
addEventListener("click", onClick, { capture: true });
addEventListener("focusin", placeTabStops);
addEventListener("resize", changed);
addEventListener("storage", applyTheme);
document.addEventListener("visibilitychange", refresh);

applyTheme();
changed();
