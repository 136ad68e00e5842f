// "What is stuck?"

import { deepEqual, equal, match, ok } from "node:assert/strict";
import { eventually, inspect, numbered, shows } from "./harness.js";

/** Empty queues, from queue-00000 on. */
function quiet(length) {
  const name = (index) => `queue-${`${index}`.padStart(5, "0")}`;
  return Object.fromEntries(Array.from({ length }, (_, index) => [name(index), []]));
}

function startsWith(links, names) {
  return eventually(async () =>
    deepEqual((await links.allTextContents()).slice(0, names.length), names),
  );
}

inspect("among 300 queues, those in trouble come first", async (it) => {
  const { page, seed, open, follow, control, links } = it;
  const poison = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`work${n}-poison`, numbered(n)]));
  await seed({
    ...quiet(300),
    ...poison,
    "queue-00250": numbered(500),
    "queue-00260": [{ text: "old", age: "3h" }, "new"],
    "queue-00270": [{ text: "lost", ttl: "1s" }],
    "queue-00280": ["just in", { text: "planned", age: "1d", delay: "1h" }],
  });
  await control("POST", "clock", { advance: "2s" });
  await open("queues");
  const poisoned = Object.keys(poison).reverse();
  await startsWith(links, [
    ...poisoned,
    "queue-00270",
    "queue-00250",
    "queue-00260",
    "queue-00000",
  ]);
  await page.getByRole("row", { name: /^queue-00260 Backlog 2 3h/ }).waitFor();
  await shows(page.locator(".segments a"), ["All 305", "Poison 5", "Findings 1", "Backlog 2"]);
  await follow("Poison 5");
  await shows(links, poisoned);
  await follow("Backlog 2");
  await shows(links, ["queue-00250", "queue-00260"]);
});

inspect("each column sorts both ways, and the address keeps the order", async (it) => {
  const { page, seed, open, service, links } = it;
  const hidden = (length, dequeueCount) =>
    Array.from({ length }, () => ({ text: "x", delay: "1h", dequeueCount }));
  await seed({
    busy: [],
    delayed: hidden(9, 0),
    drained: [],
    leased: hidden(2, 1),
    oldest: [{ text: "x", age: "1m" }],
    ready: numbered(5),
  });
  await open("queues");
  const heading = (name) => page.locator("thead").getByRole("link", { name, exact: true });
  for (const [column, first] of [
    ["Ready", "ready"],
    ["Oldest", "oldest"],
    ["Delayed", "delayed"],
    ["Leased", "leased"],
    ["Depth", "delayed"],
    ["Queue", "busy"],
  ]) {
    await heading(column).click();
    await startsWith(links, [first]);
    await heading(column).click();
    await shows(links.last(), [first]);
  }
  match(page.url(), /sort=-name$/);
  await page.reload();
  await startsWith(links, ["ready", "oldest"]);
  await shows(page.locator('th[aria-sort="descending"]'), ["Queue"]);

  const drained = service.getQueueClient("drained");
  await heading("Out/s").click();
  await eventually(async () => {
    await drained.sendMessage("x");
    await drained.clearMessages();
    equal(await links.first().textContent(), "drained");
  });
});

inspect("rows stay put under the pointer, and are sorted again when it leaves", async (it) => {
  const { page, seed, open, control, links } = it;
  await seed({ alpha: [], beta: [], gamma: [], "gamma-poison": [] });
  await open("queues");
  await links.nth(2).hover();
  const before = await links.nth(2).boundingBox();
  await control("POST", "queues/gamma-poison/messages", "failed");
  await control("DELETE", "queues/alpha");
  await control("PUT", "queues/aaa");
  await shows(page.locator(".flag"), ["Deleted", "Poison"]);
  await shows(links, ["alpha", "beta", "gamma", "gamma-poison", "aaa"]);
  deepEqual(await links.nth(2).boundingBox(), before);
  await page.locator("h1").hover();
  await shows(links, ["gamma-poison", "aaa", "beta", "gamma"]);
});

inspect("a burst from before the page was opened is in its rates", async (it) => {
  const { page, open, orders } = it;
  await orders.create();
  await Promise.all(numbered(20).map((text) => orders.sendMessage(text)));
  const peak = async () => {
    const [, rate] = (await page.locator("figcaption small").last().textContent()).split("peak ");
    return Number(rate);
  };
  await open("queues/orders");
  await eventually(async () => ok((await peak()) > 0));
  await page.reload();
  await eventually(async () => ok((await peak()) > 0));
  ok((await peak()) <= 20 / 5);
});

inspect("of 10,000 queues a screenful is drawn, and each can be reached", async (it) => {
  const { page, seed, open, links } = it;
  await seed(quiet(10_000));
  await open("queues");
  await links.first().waitFor();
  const scroll = page.locator(".long");
  for (const [share, name] of [
    [0.5, "queue-05000"],
    [1, "queue-09999"],
  ]) {
    await scroll.evaluate(
      (node, share) => node.scrollTo(0, node.scrollHeight * share - 200),
      share,
    );
    await links.filter({ hasText: name }).waitFor();
    ok((await links.count()) < 50);
  }
  await links.last().click();
  await shows(page.locator("h1"), ["queue-09999"]);
  await page.evaluate(() => history.back());
  await shows(links.last(), ["queue-09999"]);
  await eventually(async () => ok((await links.last().boundingBox()).y < 800));
});

inspect("a finding has its cure, and leads to its message's history", async (it) => {
  const { page, seed, open, follow, click, confirm, control, orders, detail } = it;
  await seed({ orders: ["slow"], other: [] });
  const [taken] = (await orders.receiveMessages({ visibilityTimeout: 600 })).receivedMessageItems;
  await control("POST", "clock", { advance: "11m" });
  await orders.deleteMessage(taken.messageId, taken.popReceipt);
  await control("POST", "faults", { effect: "error", queue: "other" });
  await open("queues/orders");
  await follow(/^Read$/);
  await shows(page.locator(".finding h2"), ["Lease overrun"]);
  await page.getByText("Cure: Renew the lease").waitFor();
  await shows(page.locator(".sections .badge"), ["1"]);

  await follow(taken.messageId);
  await detail.getByText("No longer in the queue").waitFor();
  await shows(detail.locator(".step"), [
    "Attempt 1: received for 10m",
    "The lease ran out",
    "Deleted from orders",
  ]);

  await open("findings");
  await shows(page.locator(".finding h2"), ["Lease overrun", "Unused fault"]);
  await click("Dismiss all");
  await confirm("Dismiss");
  await page.getByText("No findings").waitFor();
});
