// Runs each test in each browser, with the real binary, an account of its own, and a page that must
// log no errors.

import { deepEqual, equal, ok } from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { generateAccountSASQueryParameters, QueueServiceClient } from "@azure/storage-queue";
import { launchChromium, launchFirefox } from "../browsers.js";

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);
export const BINARY =
  process.env.LINARITE_BIN ??
  fileURLToPath(new URL("../../target/debug/linarite", import.meta.url));

export async function startServer(...flags) {
  const args = ["--port", "0", "--in-memory", "--stop-on-eof", ...flags];
  const child = spawn(BINARY, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  for await (const line of createInterface(child.stdout)) {
    const [, url] = line.match(/Inspector: (\S+)/) ?? [];
    if (!url) continue;
    // The access log must not fill the pipe.
    setImmediate(() => child.stdout.resume());
    return { url, stop };
  }
  throw new Error("the server ended before it printed the inspector's link");
}

const downloads = await mkdtemp(join(tmpdir(), "linarite-"));
const LAUNCHERS = { chromium: launchChromium, firefox: () => launchFirefox(downloads) };
const browsers = await Promise.all(
  (process.env.BROWSERS?.split(",") ?? Object.keys(LAUNCHERS)).map(async (name) => ({
    name,
    browser: await LAUNCHERS[name](),
  })),
);
const server = await startServer("--blob", "--table", "--blobPort", "0", "--tablePort", "0");
after(() => Promise.all([server.stop(), ...browsers.map(({ browser }) => browser.close())]));
after(() => rm(downloads, { recursive: true }));
let accounts = 0;

/** Repeats `check` until it stops throwing. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

/** Waits until the locator's elements have exactly these texts. */
export function shows(locator, texts) {
  return eventually(async () => deepEqual(await locator.allTextContents(), texts));
}

/** The second half of a double click, on what its first half has put under the pointer. */
export function secondClick(locator) {
  return locator.dispatchEvent("click", { detail: 2 });
}

export function hasFocus(locator) {
  return eventually(async () => ok(await locator.evaluate((node) => node.matches(":focus"))));
}

/** A test with a page. The browser logs each refused fetch, so a test `allow`s those it causes. */
export function inspect(title, body) {
  // Side by side, as each spends most of its time waiting for the next poll.
  test(title, { concurrency: true }, (t) =>
    Promise.all(browsers.map((each) => t.test(each.name, (t) => inspectIn(each, t, body)))),
  );
}

async function inspectIn({ name, browser }, t, body) {
  const context = await browser.newContext({
    viewport: { width: 1400, height: 800 },
    permissions: name === "chromium" ? ["clipboard-read", "clipboard-write"] : undefined,
    ignoreHTTPSErrors: true,
  });
  t.after(() => context.close());
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();

  // A poll can always cross the removal of what it asks for.
  const allowed = [/status of 404 .* at \S+\/v1\/accounts\//];
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => errors.push(`${message.text()} at ${message.location().url}`));
  page.on("request", (request) => {
    if (!/^(data:image\/|(blob:)?https?:\/\/127\.0\.0\.1:)/.test(request.url()))
      errors.push(request.url());
  });

  const account = `account${++accounts}`;
  const control = async (method, path, json) => {
    const url = `${server.url}v1/accounts/${account}/${path}`;
    const response = await fetch(url, { method, body: JSON.stringify(json) });
    const text = await response.text();
    ok(response.ok, text);
    return text && JSON.parse(text);
  };
  const { connectionString } = await control("PUT", "");
  const options = { retryOptions: { maxTries: 1 } };
  const service = QueueServiceClient.fromConnectionString(connectionString, options);
  const expiresOn = new Date("2100-01-01");
  const terms = { services: "b", resourceTypes: "sco", permissions: "rwdl", expiresOn };
  const accountSas = generateAccountSASQueryParameters(terms, service.credential);
  const [, blobEndpoint] = connectionString.match(/BlobEndpoint=([^;]+)/);

  const folder = await mkdtemp(join(tmpdir(), "linarite-"));
  t.after(() => rm(folder, { recursive: true }));

  await body({
    t,
    page,
    browserName: name,
    blobEndpoint,
    account,
    control,
    connectionString,
    service,
    url: server.url,
    orders: service.getQueueClient("orders"),
    /** Sends a request to the Blob service, and gives its status. */
    blobCall: async (method, path, sas = accountSas) => {
      const url = `${blobEndpoint}/${path}${path.includes("?") ? "&" : "?"}${sas}`;
      return (await fetch(url, { method, headers: { "x-ms-blob-type": "BlockBlob" } })).status;
    },
    allow: (pattern) => allowed.push(pattern),
    open: (place) => page.goto(`${server.url}#/${account}/${place}`),
    /** Takes each queue's messages by its name. */
    seed: (queues) =>
      control("PUT", "state", {
        queues: Object.entries(queues).map(([name, messages]) => ({ name, messages })),
      }),
    click: (name) => page.getByRole("button", { name, exact: true }).click(),
    follow: (name) => page.getByRole("main").getByRole("link", { name }).click(),
    /** Presses a dialog's button, and waits for the dialog to go. */
    confirm: async (name) => {
      await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
      await page.locator("dialog").waitFor({ state: "detached" });
    },
    /** Presses a copy button, and gives the clipboard's text. */
    copy: async (what) => {
      await page.evaluate(() => navigator.clipboard.writeText("nothing yet"));
      await page.getByRole("button", { name: `Copy ${what}` }).click();
      return eventually(async () => {
        const text = await page.evaluate(() => navigator.clipboard.readText());
        ok(text !== "nothing yet");
        return text;
      });
    },
    /** Presses a button that saves a file of this name, and gives its content. */
    download: async (button, fileName) => {
      const press = () => page.getByRole("button", { name: button, exact: true }).click();
      if (name === "chromium") {
        const [download] = await Promise.all([page.waitForEvent("download"), press()]);
        equal(download.suggestedFilename(), fileName);
        return readFile(await download.path());
      }
      // Firefox sends no event for a file that a page makes.
      await press();
      return eventually(async () => {
        const content = await readFile(join(downloads, fileName));
        ok(
          content.length > 0 && !(await readdir(downloads)).some((each) => each.endsWith(".part")),
        );
        return content;
      });
    },
    /** Writes a file in a folder of this test, and gives its path. */
    file: async (name, content) => {
      await writeFile(join(folder, name), content);
      return join(folder, name);
    },
    /** Presses a button that asks for a file, and picks that one. */
    pick: async (button, path) => {
      const opener = page.getByRole("button", { name: button, exact: true });
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), opener.click()]);
      await chooser.setFiles(path);
    },
    links: page.locator(".row-link"),
    detail: page.locator(".detail"),
    banners: page.locator(".banners strong"),
  });
  deepEqual(
    errors.filter((error) => !allowed.some((pattern) => pattern.test(error))),
    [],
  );
}

/** The texts that a worker would find. */
export async function peek(queue) {
  const { peekedMessageItems } = await queue.peekMessages({ numberOfMessages: 32 });
  return peekedMessageItems.map(({ messageText }) => messageText);
}

/** The lines of the string to sign, by their labels. */
export async function signedLines(detail) {
  const lines = await detail
    .getByRole("listitem")
    .evaluateAll((items) => items.map((item) => [...item.children].map((n) => n.textContent)));
  return Object.fromEntries(lines);
}

export function base64(text) {
  return Buffer.from(text).toString("base64");
}

export function numbered(length) {
  return Array.from({ length }, (_, index) => `message ${index + 1}`);
}
