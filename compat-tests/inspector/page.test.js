import { deepEqual, equal, match, notEqual, ok } from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { eventually, hasFocus, inspect, numbered, shows, startServer } from "./harness.js";

inspect("deep links and the back button work", async (it) => {
  const { page, seed, open, follow, links, detail } = it;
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

  await page.goBack();
  await detail.waitFor({ state: "detached" });
  await page.goBack();
  await shows(links, ["one", "other", "two"]);
  equal(await page.getByLabel("Search text or id").inputValue(), "");
  await page.goBack();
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

inspect("no view overflows a narrow window", async (it) => {
  const { page, seed, open, orders, links, detail } = it;
  const long = "q".repeat(56);
  await seed({ orders: [], [long]: ["x".repeat(5000)], [`${long}-poison`]: ["x"] });
  await orders.sendMessage("logged");
  await page.setViewportSize({ width: 360, height: 740 });
  const overflowing = () =>
    page
      .locator("html, .view, .scroll, .detail-body")
      .evaluateAll((all) =>
        all.filter((n) => n.scrollWidth > n.clientWidth).map((n) => n.className),
      );
  for (const [place, sign] of [
    ["queues", "New queue"],
    ["requests", "PutMessage"],
    ["controls", "Add rule"],
    [`queues/${long}`, "xxxx"],
  ]) {
    await open(place);
    await page.getByText(sign).waitFor();
    deepEqual(await overflowing(), [], place);
  }
  await links.click();
  await detail.locator("pre").waitFor();
  deepEqual(await overflowing(), []);
});

inspect("the theme follows the system until the user picks the other", async (it) => {
  const { page, open, click } = it;
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await open("queues");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  notEqual(await background(), light);
  await click("Switch between light and dark");
  await page.reload();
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
  allow(/TrustedHTML/);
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
