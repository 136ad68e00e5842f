// Starts the headless browsers that are on PATH or named by CHROMIUM and FIREFOX. Neither can
// look up a host beyond loopback.

import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { chromium, firefox } from "playwright-core";

/**
 * @param {string} variable
 * @param {string} usualName
 */
function locate(variable, usualName) {
  const name = process.env[variable] || usualName;
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = folders.map((folder) => resolve(folder, name)).find(existsSync);
  if (!path) throw new Error(`no ${name} on PATH: install it, or set ${variable}`);
  return path;
}

/**
 * An ordinary Firefox, over WebDriver BiDi. Playwright 1.66 sends a command there that Firefox
 * ESR 153 does not know, so it is pinned to an older version.
 * @param {string} [downloadsPath]
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launchFirefox(downloadsPath) {
  return firefox.launch({
    downloadsPath,
    channel: "moz-firefox",
    executablePath: locate("FIREFOX", "firefox-esr"),
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "dom.events.testing.asyncClipboard": true,
    },
  });
}

/**
 * @param {string[]} hosts What the browser may reach besides loopback.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launchChromium(hosts = []) {
  const executablePath = locate("CHROMIUM", "chromium");
  const allowed = ["localhost", "127.0.0.1", ...hosts].map((host) => `EXCLUDE ${host}`);
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    `--host-resolver-rules=MAP * ~NOTFOUND, ${allowed.join(", ")}`,
  ];
  return chromium.launch({ executablePath, args });
}
