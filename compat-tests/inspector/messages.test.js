import { deepEqual, equal, match } from "node:assert/strict";
import { base64, eventually, inspect, numbered, peek, secondClick, shows } from "./harness.js";

inspect("a sent message reaches a worker", async (it) => {
  const { page, seed, open, click, confirm, orders, links } = it;
  await seed({ orders: [] });
  await open("queues/orders");
  await click("Send message");
  await page.getByRole("dialog").getByLabel("Text").fill("two\nlines");
  await confirm("Send");
  await click("Send message");
  await page.getByRole("dialog").getByLabel("Text").fill("Grüße 👋");
  await page.getByLabel("Encode as base64").check();
  await confirm("Send");
  await shows(links, ["two\nlines", "Grüße 👋"]);
  deepEqual(await peek(orders), ["two\nlines", base64("Grüße 👋")]);
});

inspect("a refused message keeps its form, and takes a delay and a lifetime", async (it) => {
  const { page, seed, open, click, confirm, control, allow } = it;
  allow(/status of 400/);
  await seed({ orders: [] });
  await open("queues/orders");
  await click("Send message");
  await page.getByRole("dialog").getByLabel("Text").fill("later");
  await page.getByLabel("Delay").fill("2");
  await click("Send");
  await shows(page.getByRole("alert"), ["Delay: 2 needs a unit: s, m, h or d"]);
  await page.getByLabel("Delay").fill("2H");
  await page.getByText("Hidden for 2 hours").waitFor();
  await page.getByLabel("Lifetime").fill("1h");
  await click("Send");
  await shows(page.getByRole("alert"), ["Lifetime (1h) must be longer than delay (2h)"]);
  await page.getByLabel("Lifetime").fill("never");
  await confirm("Send");
  await page.getByRole("row", { name: /^Delayed (2h|1h \d+m) later .* never$/ }).waitFor();
  const [message] = (await control("GET", "queues/orders/messages")).messages;
  equal(Date.parse(message.nextVisibleTime) - Date.parse(message.insertionTime), 7_200_000);
});

inspect("a leased message appears, and looking leaves its lease alone", async (it) => {
  const { page, seed, open, follow, orders, links, detail } = it;
  await seed({ orders: ["taken", "waiting"] });
  await open("queues/orders?show=leased");
  await page.getByText("No leased messages").waitFor();
  const [taken] = (await orders.receiveMessages({ visibilityTimeout: 3600 })).receivedMessageItems;
  await shows(links, ["taken"]);
  await page.getByRole("row", { name: /^Leased (1h|5\dm.*) taken 1 / }).waitFor();
  await follow("taken");
  await detail.getByText(taken.messageId).waitFor();

  await orders.deleteMessage(taken.messageId, taken.popReceipt);
  await detail.getByText("No longer in the queue").waitFor();
  await shows(detail.locator("pre"), ["taken"]);
  equal((await orders.peekMessages()).peekedMessageItems[0].dequeueCount, 0);
});

inspect("a hidden message is made visible, copied and deleted", async (it) => {
  const { seed, open, follow, click, confirm, orders, links, detail } = it;
  await seed({ orders: [{ text: base64("hidden"), delay: "1d" }] });
  await open("queues/orders");
  await follow("hidden");
  await click("Make visible now");
  await shows(detail.locator("h2"), ["Ready"]);
  await click("Send a copy");
  await confirm("Send");
  deepEqual(await peek(orders), [base64("hidden"), base64("hidden")]);
  await click("Delete");
  await confirm("Delete message");
  await shows(links, ["hidden"]);
  deepEqual(await peek(orders), [base64("hidden")]);
});

inspect("search finds text, decoded base64 and ids beyond the first page", async (it) => {
  const { page, seed, open, orders, links } = it;
  await seed({ orders: [...numbered(120), "a Needle & a+b", base64("coded needle")] });
  const { messageId } = await orders.sendMessage("by id");
  await open("queues/orders");
  for (const [search, found] of [
    ["NEEDLE", ["a Needle & a+b", "coded needle"]],
    [messageId, ["by id"]],
    ["& a+b", ["a Needle & a+b"]],
  ]) {
    await page.getByLabel("Search text or id").fill(search);
    await shows(links, found);
  }
  await shows(page.locator("mark"), ["& a+b"]);
  await page.getByLabel("Search text or id").fill("absent");
  await page.getByText("No message matches").waitFor();
});

inspect("pages say where they are among how many", async (it) => {
  const { page, seed, open, follow, links } = it;
  const [texts, position] = [numbered(5000), page.locator(".foot > span")];
  await seed({ orders: texts });
  await open("queues/orders");
  for (const [link, start, range] of [
    ["Next", 50, "51–100"],
    ["Last", 4950, "4,951–5,000"],
    ["Previous", 4900, "4,901–4,950"],
    ["First", 0, "1–50"],
  ]) {
    await follow(link);
    await page.reload();
    await shows(links, texts.slice(start, start + 50));
    await shows(position, [`${range} of 5,000 messages, in delivery order`]);
  }
  await page.getByLabel("Search text or id").fill("message 12");
  await shows(position, ["1–50 of 111 found"]);
  await follow("Last");
  await shows(position, ["101–111 of 111 found"]);
});

inspect("a double click deletes or moves one message, with no error", async (it) => {
  const { page, seed, open, follow, orders, links } = it;
  const button = (name) => page.getByRole("button", { name, exact: true });
  const requests = [];
  page.on("request", (request) => request.method() === "GET" || requests.push(request.method()));
  await seed({ orders: [], "orders-poison": ["first", "second", "third"] });
  await open("queues/orders-poison");
  await follow("first");
  await secondClick(button("Move back"));
  await button("Move back").click();
  await shows(links, ["second", "third"]);
  await secondClick(links.first());
  await follow("second");
  await button("Delete").click();
  await secondClick(button("Delete message"));
  await button("Delete message").click();
  await shows(links, ["third"]);
  await secondClick(button("Move all back"));
  equal(await page.locator("dialog").count(), 0);
  deepEqual(requests, ["POST", "DELETE"]);
  deepEqual(await peek(orders), ["first"]);
});

inspect("JSON is laid out without changing a value, and base64 is decoded", async (it) => {
  const { seed, open, click, links, detail } = it;
  const json = String.raw`{"id":9007199254740993,"2":[1.50,{ }],"1":"a\"},:[","id":null}`;
  await seed({ orders: [base64(json), base64([0x1f, 0x8b, 0x41])] });
  await open("queues/orders");
  await links.first().click();
  const laidOut = String.raw`{
  "id": 9007199254740993,
  "2": [
    1.50,
    {}
  ],
  "1": "a\"},:[",
  "id": null
}`;
  await shows(detail.locator("pre"), [laidOut]);
  await click("Decoded");
  await shows(detail.locator("pre"), [json]);
  await click("Raw");
  await shows(detail.locator("pre"), [base64(json)]);
  await links.last().click();
  await click("Base64 as bytes");
  match(await detail.locator("pre").textContent(), /^0000 +1f 8b 41 +\.\.A$/);
});

inspect("one poison message moves back, then all", async (it) => {
  const { page, seed, open, follow, click, confirm, orders, links } = it;
  await seed({ orders: [], "orders-poison": ["first", "second", "third"] });
  await open("queues/orders");
  await follow("Review");
  await follow("second");
  await click("Move back");
  await shows(links, ["first", "third"]);
  deepEqual(await peek(orders), ["second"]);
  await click("Move all back");
  await confirm("Move back");
  await page.getByText("This queue is empty").waitFor();
  deepEqual(await peek(orders), ["second", "first", "third"]);
});

inspect("HTML and script stay text wherever they come from", async (it) => {
  const { page, open, click, orders, links, detail } = it;
  const html = `</pre><img src=x onerror="console.error(1)"><script>console.error(2)</script>`;
  const json = JSON.stringify({ [html]: html });
  await orders.create({ metadata: { note: html } });
  for (const text of [html, base64(html), json]) await orders.sendMessage(text);
  const elements = () => page.locator("main img, body script, dialog img").count();

  await open(`queues/orders?${new URLSearchParams({ search: "<img src" })}`);
  await shows(links, [html, html, json]);
  await shows(page.locator(".chip"), [`note${html}`]);
  for (const [index, text] of [html, html, JSON.stringify({ [html]: html }, null, 2)].entries()) {
    await links.nth(index).click();
    await shows(detail.locator("pre"), [text]);
    equal(await elements(), 0);
  }
  await click("Send a copy");
  equal(await page.locator("textarea").inputValue(), json);
  equal(await elements(), 0);
  await page.keyboard.press("Escape");

  const signed = `?sv=2021-12-02&sig=AAAA&se=2100-01-01&sp=r&si=${encodeURIComponent(html)}`;
  await fetch(`${orders.url}/messages${signed}`);
  await open("requests?show=failures");
  await links.first().click();
  await eventually(async () => match(await detail.textContent(), /<script>console/));
  equal(await elements(), 0);
});
