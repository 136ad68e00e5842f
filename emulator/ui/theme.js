// Light or dark: the system's choice, unless the user has picked the other.

const THEME = "linarite-theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "system";
}

export function toggleTheme() {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else
    localStorage.setItem(
      THEME,
      matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark",
    );
  applyTheme();
}
