// Starts the headless Chromium that is on PATH or named by CHROMIUM.

import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { chromium } from "playwright-core";

/**
 * @param {string[]} hosts What the browser may reach besides loopback.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launchChromium(hosts = []) {
  const name = process.env.CHROMIUM || "chromium";
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => resolve(folder, name)).find(existsSync);
  if (!executablePath) throw new Error(`no ${name} on PATH: install Chromium, or set CHROMIUM`);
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
