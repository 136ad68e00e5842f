import { deepEqual, equal, match, ok } from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { eventually, inspect, peek, shows } from "./harness.js";

inspect("the root leads to the default account, and the switcher to others", async (it) => {
  const { page, url, account, seed, links } = it;
  await seed({ orders: [] });
  await page.goto(new URL("/", url).href);
  await page.getByText("No queues yet").waitFor();
  equal(page.url(), `${url}#/devstoreaccount1/queues`);
  await page.getByLabel("Account").selectOption(account);
  await shows(links, ["orders"]);
});

inspect("the empty state's connection string and snippet work", async (it) => {
  const { page, open, click, connectionString, links, orders } = it;
  const copy = async (what) => {
    await click(`Copy ${what}`);
    await page.getByText(`Copied ${what}`).waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  await open("queues");
  equal(await copy("the connection string"), connectionString);
  await click("JavaScript");
  const args = ["--input-type=module", "--eval", await copy("the code")];
  await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  await shows(links, ["orders"]);
  deepEqual(await peek(orders), ["Hello, Linarite"]);
});

inspect("counts and rates follow the traffic", async ({ page, seed, open, orders }) => {
  const numbers = page.locator("td.number");
  await seed({ orders: ["a", "b", "c", { text: "d", delay: "1h" }] });
  await open("queues");
  await shows(numbers, ["3", "1", "0", "0", "0"]);
  await orders.receiveMessages({ numberOfMessages: 2, visibilityTimeout: 3600 });
  await shows(numbers, ["1", "1", "2", "0", "0"]);
  await eventually(async () => {
    await orders.sendMessage("e");
    ok(Number(await numbers.nth(3).textContent()) > 0);
  });
});

inspect("a poison queue follows its source and is called out", async (it) => {
  const { page, seed, open, links } = it;
  await seed({ orders: [], "orders-eu": [], "orders-poison": ["a", "b"], "mail-poison": [] });
  await open("queues");
  await shows(links, ["mail-poison", "orders", "orders-poison", "orders-eu"]);
  await shows(page.locator(".notice strong"), ["2 messages from orders failed"]);
  match(await page.title(), /^\(2 poison\)/);
  await page.getByLabel("Filter queues").fill("EU");
  await shows(links, ["orders-eu"]);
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
