import { deepEqual, equal, match } from "node:assert/strict";
import { inspect, peek, shows } from "./harness.js";

inspect("the root leads to the default account, and the switcher to others", async (it) => {
  const { page, url, account, seed, links } = it;
  await seed({ orders: [] });
  await page.goto(new URL("/", url).href);
  await page.getByText("No queues yet").waitFor();
  equal(page.url(), `${url}#/devstoreaccount1/queues`);
  await page.getByLabel("Account").selectOption(account);
  await shows(links, ["orders"]);
});

inspect("counts follow the traffic", async ({ page, seed, open, orders }) => {
  const counts = page.locator("td.ready, td.hidden-count");
  await seed({ orders: ["a", "b", "c", { text: "d", delay: "1h" }] });
  await open("queues");
  await shows(counts, ["3", "1", "0"]);
  await orders.receiveMessages({ numberOfMessages: 2, visibilityTimeout: 3600 });
  await shows(counts, ["1", "1", "2"]);
});

inspect("by name, a poison queue follows its source", async (it) => {
  const { page, seed, open, links } = it;
  await seed({ orders: [], "orders-eu": [], "orders-poison": ["a", "b"], "mail-poison": [] });
  await open("queues?sort=name");
  await shows(links, ["mail-poison", "orders", "orders-poison", "orders-eu"]);
  match(await page.title(), /^\(2 poison\)/);
  await page.getByLabel("Filter queues").fill("EU");
  await shows(links, ["orders-eu"]);
});

inspect("Enter opens the queue that the filter names, however fast it comes", async (it) => {
  const { page, seed, open, links } = it;
  await seed({ audit: [], "mail-poison": ["x"], mail: [], orders: [] });
  for (const [keys, expected] of [
    [[..."ord", "Enter"], "orders"],
    [[..."mail", "Enter"], "mail"],
    [[..."ders", "ArrowDown", "Enter"], "orders"],
  ]) {
    await open("queues");
    await links.nth(3).waitFor();
    await page.getByLabel("Filter queues").focus();
    for (const key of keys) await page.keyboard.press(key);
    await shows(page.locator("h1"), [expected]);
  }
});

inspect("Clear and Delete count the messages that arrive while they ask", async (it) => {
  const { page, seed, open, click, confirm, orders } = it;
  await seed({ orders: ["first"] });
  await open("queues/orders");
  for (const [button, amount] of [
    ["Clear", 2],
    ["Delete queue", 3],
  ]) {
    await click(button);
    await orders.sendMessage("meanwhile");
    await page.getByRole("dialog").getByText(`${amount} messages`).waitFor();
    await confirm("Cancel");
  }
});

inspect("the longest names are shown whole, on a desktop and on a phone", async (it) => {
  const { page, seed, open, links } = it;
  const names = ["a", "b"].map(
    (letter) =>
      `${"orders-europe-".repeat(5).slice(0, 31)}${letter}${"warehouse-".repeat(4).slice(0, 31)}`,
  );
  await seed(Object.fromEntries(names.map((name) => [name, []])));
  await open("queues");
  await shows(links, names);
  for (const width of [1400, 1150, 960, 780, 540, 360, 320]) {
    await page.setViewportSize({ width, height: 800 });
    const isCut = (node) =>
      node.scrollHeight > node.clientHeight || node.scrollWidth > node.clientWidth;
    for (const box of await page.locator(".long-name, .queue-links .name").all()) {
      equal(await box.evaluate(isCut), false, `${width}`);
    }
  }
});

inspect("a queue is created, cleared and deleted, each loss confirmed", async (it) => {
  const { page, open, click, confirm, orders, links } = it;
  await open("queues");
  await click("New queue");
  await page.getByLabel("Name").fill("Not/Valid");
  equal(await page.locator("input:invalid").count(), 1);
  await page.getByLabel("Name").fill("orders");
  await confirm("Create");
  await page.getByText("This queue is empty").waitFor();

  await orders.sendMessage("kept");
  await click("Clear");
  await page.keyboard.press("Enter");
  await page.locator("dialog").waitFor({ state: "detached" });
  deepEqual(await peek(orders), ["kept"]);
  await click("Clear");
  await confirm("Clear queue");
  await shows(links, []);
  deepEqual(await peek(orders), []);

  await click("Delete queue");
  await confirm("Delete queue");
  await page.getByText("No queues yet").waitFor();
  equal(await orders.exists(), false);
});

inspect("a link to what is missing says so, until it exists", async (it) => {
  const { page, open, orders, control, account } = it;
  await open("queues/orders");
  await page.getByText("There is no queue orders").waitFor();
  await orders.create();
  await page.getByText("This queue is empty").waitFor();
  await control("DELETE", "");
  await page.getByText(`There is no account ${account}`).waitFor();
});
