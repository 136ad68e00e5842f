import { deepEqual, equal, match, notEqual, ok } from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { eventually, hasFocus, inspect, numbered, shows, startServer } from "./harness.js";

inspect("deep links and the back button work", async (it) => {
  const { page, seed, open, follow, links, detail } = it;
  const back = () => page.evaluate(() => history.back());
  await seed({ orders: ["one", "other", { text: "two", delay: "1h" }] });
  await open("queues");
  await follow("orders");
  await follow("Ready");
  await page.getByLabel("Search text or id").fill("one");
  await shows(links, ["one"]);
  await follow("one");
  await page.reload();
  await shows(detail.locator("pre"), ["one"]);
  equal(await page.getByLabel("Search text or id").inputValue(), "one");

  await back();
  await detail.waitFor({ state: "detached" });
  await back();
  await shows(links, ["one", "other", "two"]);
  equal(await page.getByLabel("Search text or id").inputValue(), "");
  await back();
  await shows(links, ["orders"]);
});

inspect("a link opens a message that is not on the page", async (it) => {
  const { seed, open, orders, detail } = it;
  await seed({ orders: numbered(60) });
  const { messageId } = await orders.sendMessage("last");
  await open(`queues/orders?open=${messageId}`);
  await shows(detail.locator("pre"), ["last"]);
});

inspect("updates keep scroll position, selection and focus", async (it) => {
  const { page, seed, open, orders, links } = it;
  await seed({ orders: numbered(45) });
  await open("queues/orders");
  const link = links.filter({ hasText: "message 30" });
  await link.focus();
  await link.evaluate((node) => getSelection().selectAllChildren(node));
  const before = await link.boundingBox();
  ok((await page.locator(".scroll").evaluate((node) => node.scrollTop)) > 0);

  // The first three rows move to the end.
  await orders.receiveMessages({ numberOfMessages: 3, visibilityTimeout: 3600 });
  await shows(links.first(), ["message 4"]);
  await eventually(async () => deepEqual(await link.boundingBox(), before));
  await hasFocus(link);
  equal(await page.evaluate(() => getSelection().toString()), "message 30");
});

inspect("a hidden tab asks for nothing, and catches up when shown", async (it) => {
  const { page, seed, open, orders, links } = it;
  // Headless pages are never hidden.
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await seed({ orders: ["before"] });
  await page.clock.install();
  await open("queues/orders");
  await shows(links, ["before"]);
  await setHidden(true);
  await page.evaluate(() => {
    const real = fetch;
    window.fetched = [];
    window.fetch = (url, options) => window.fetched.push(url) && real(url, options);
  });
  await orders.sendMessage("meanwhile");
  await page.clock.runFor("01:00");
  deepEqual(await page.evaluate(() => window.fetched), []);
  await setHidden(false);
  await shows(links, ["before", "meanwhile"]);
});

inspect("the keyboard searches, walks the list, and opens and closes a message", async (it) => {
  const { page, seed, open, links, detail } = it;
  await seed({ orders: ["other", ...numbered(3)] });
  await open("queues/orders");
  await links.first().waitFor();
  await page.keyboard.type("/message");
  await shows(links, numbered(3));
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await shows(detail.locator("pre"), ["message 2"]);
  await page.keyboard.press("j");
  await shows(detail.locator("pre"), ["message 3"]);
  await page.keyboard.press("Escape");
  await detail.waitFor({ state: "detached" });
  await hasFocus(links.last());
});

inspect("the theme follows the system until the user picks the other", async (it) => {
  const { page, open, click } = it;
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await open("queues");
  const light = await background();
  await click("Switch between light and dark");
  await page.reload();
  const dark = await background();
  notEqual(dark, light);
  await click("Switch between light and dark");
  equal(await background(), light);
  // Firefox has no command for this yet.
  if (it.browserName === "firefox") return;
  await page.emulateMedia({ colorScheme: "dark" });
  equal(await background(), dark);
  await click("Switch between light and dark");
  equal(await background(), light);
});

inspect("the page says when the server is down, and recovers", async (it) => {
  const { t, page, allow, banners, links } = it;
  allow(/net::ERR_/);
  let server = await startServer("--queue", "before");
  let isUp = true;
  t.after(() => server.stop());
  // The relay keeps the page's port, which another program could take during a restart.
  const relay = createServer((client) => {
    if (isUp) pipeline(client, connect(new URL(server.url).port, "127.0.0.1"), client, () => {});
    else client.destroy();
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => void relay.close());
  await page.goto(`http://127.0.0.1:${relay.address().port}/_linarite/`);
  await shows(links, ["before"]);

  isUp = false;
  await server.stop();
  await shows(banners, ["The server is not answering."]);
  await shows(links, ["before"]);
  server = await startServer("--queue", "after");
  isUp = true;
  await shows(links, ["after"]);
  await shows(banners, []);
});

inspect("the control token is asked for once", async ({ t, page, allow, click, links }) => {
  allow(/status of 401/);
  const token = "correct-horse-battery-staple";
  const server = await startServer("--queue", "private", "--control-token", token);
  t.after(server.stop);
  await page.goto(server.url);
  await page.getByLabel("Control token").fill("pässword€");
  await click("Unlock");
  await shows(page.getByRole("alert"), [
    "A token has only unaccented letters, digits and signs, and this one has “ä”.",
  ]);
  await page.getByLabel("Control token").fill("wrong");
  await click("Unlock");
  await shows(page.getByRole("alert"), ["The server did not accept that token."]);
  await page.getByLabel("Control token").fill(` ${token} `);
  await click("Unlock");
  await shows(links, ["private"]);
  await page.reload();
  await shows(links, ["private"]);
});

inspect("the policy lets no string become markup or script", async ({ page, open, allow }) => {
  allow(/TrustedHTML|require-trusted-types-for/);
  const policy = (await open("queues")).headers()["content-security-policy"];
  match(policy, /^default-src 'none'; script-src 'self';/);
  const outcome = await page.evaluate(() => {
    try {
      document.body.innerHTML = "<b>markup</b>";
    } catch (error) {
      return error.name;
    }
  });
  equal(outcome, "TypeError");
});

inspect("each list is one stop for Tab, and the arrow keys go through it", async (it) => {
  const { page, seed, open, links } = it;
  const names = Array.from({ length: 300 }, (_, index) => `queue-${100 + index}`);
  await seed(Object.fromEntries(names.map((name) => [name, []])));
  await open("queues");
  await links.first().waitFor();
  await page.getByRole("link", { name: "Linarite" }).focus();
  const stops = [];
  while (stops.at(-1) !== "Code" && stops.length < 30) {
    await page.keyboard.press("Tab");
    stops.push(await page.evaluate(() => document.activeElement.textContent));
  }
  deepEqual(
    stops.filter((text) => /^queue-/.test(text)),
    ["queue-1000", "queue-100"],
  );
  ok(stops.length < 22, `${stops}`);

  const focused = page.locator(":focus");
  await links.first().focus();
  for (let step = 0; step < 40; step++) await page.keyboard.press("ArrowDown");
  await shows(focused, ["queue-140"]);
  for (let step = 0; step < 5; step++) await page.keyboard.press("PageDown");
  await shows(focused, ["queue-180"]);
  await page.keyboard.press("End");
  await shows(focused, ["queue-399"]);
  await page.keyboard.press("Shift+Tab");
  await shows(focused, ["Trouble"]);
  await page.locator(".queue-links a").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await shows(page.locator("h1"), ["queue-101"]);
});
