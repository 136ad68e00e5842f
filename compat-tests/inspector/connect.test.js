import { equal, match } from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { BINARY, base64, inspect, shows, startServer } from "./harness.js";

const PYTHON = fileURLToPath(new URL("../../target/clients/python/bin/python", import.meta.url));
const RUNNERS = {
  Shell: ["sh", "-ec"],
  JavaScript: [process.execPath, "--input-type=module", "--eval"],
  Python: [PYTHON, "-c"],
};

/** Runs each language's code as it is copied, and waits for its message. */
async function pasteAll({ page, click, copy }) {
  equal(existsSync(PYTHON), true, "run compat-tests/matrix/run.py --install first");
  const env = { PATH: dirname(BINARY) + delimiter + process.env.PATH };
  for (const [index, [language, [program, ...flags]]] of Object.entries(RUNNERS).entries()) {
    await click(language);
    const code = await copy("the code");
    await promisify(execFile)(program, [...flags, code], { cwd: import.meta.dirname, env });
    await shows(page.locator(".queue-links a"), [`orders${index + 1}`]);
    await page.getByRole("link", { name: "Connect" }).click();
  }
}

inspect("the code works, and stays within reach once there is a queue", async (it) => {
  await it.open("queues");
  equal(await it.copy("the connection string"), it.connectionString);
  await pasteAll(it);
});

inspect("the code works under TLS with a private key", async (it) => {
  const { t, page, allow, click } = it;
  allow(/status of 401/);
  const key = base64("a private key");
  const account = `AccountName=shop;AccountKey=${key}`;
  const server = await startServer("--tls", "--connection-string", account, "--control-token", "t");
  t.after(server.stop);
  await page.goto(`${server.url}#/shop/connect`);
  await page.getByLabel("Control token").fill("t");
  await click("Unlock");
  await page.getByLabel("Account key").fill("not a key");
  await page.getByText("A key is base64").waitFor();
  equal(await page.locator("pre").count(), 0);
  await page.getByLabel("Account key").fill(`${key} `);
  await pasteAll(it);
});

inspect("each connection string on the page names three local endpoints", async (it) => {
  const { page, open, click, orders, account } = it;
  const check = async (locator) => {
    const text = await locator.textContent();
    for (const service of ["Blob", "Queue", "Table"]) {
      match(text, new RegExp(`${service}Endpoint=http://127\\.0\\.0\\.1:\\d+/${account};`));
    }
  };
  await open("queues");
  await check(page.locator(".welcome pre").first());
  for (const language of ["Python", "JavaScript", "C#", "Azure CLI", "PowerShell", "Shell"]) {
    await click(language);
    await check(page.locator("pre.unwrapped"));
  }
  await orders.create();
  await check(page.locator(".connection code"));
});
