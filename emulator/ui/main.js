// Starts the inspector.

import { draw } from "./dom.js";
import { onKey } from "./keys.js";
import { changed, refresh, updates } from "./store.js";
import { applyTheme } from "./theme.js";
import { shell, title } from "./views/shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

updates.addEventListener("change", () => {
  draw(app, shell());
  document.title = title();
});
addEventListener("hashchange", changed);
addEventListener("keydown", onKey);
addEventListener("storage", applyTheme);
document.addEventListener("visibilitychange", refresh);

applyTheme();
changed();
