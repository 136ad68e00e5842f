import { deepEqual, equal, match, rejects } from "node:assert/strict";
import { inspect, peek, secondClick, shows } from "./harness.js";

inspect("advancing the clock ends a delay and raises a banner", async (it) => {
  const { page, seed, open, click, orders, banners } = it;
  const messages = [
    { text: "soon", delay: "1h" },
    { text: "late", delay: "3d" },
  ];
  await seed({ orders: messages });
  await open("controls");
  await click("+1h");
  await shows(banners, ["The clock is 1h ahead."]);
  deepEqual(await peek(orders), ["soon"]);
  await page.getByLabel("Advance by").fill("1d 30m");
  await click("Advance");
  await shows(banners, ["The clock is 1d 1h ahead."]);
  await open("queues/orders");
  await page.getByRole("row", { name: /^Delayed 1d 22h late/ }).waitFor();
  await shows(banners, ["The clock is 1d 1h ahead."]);
});

inspect("a fault fails requests, shows in the banner and the log, and is removed", async (it) => {
  const { page, seed, open, click, follow, confirm, orders, banners, detail } = it;
  await seed({ orders: [] });
  await open("controls");
  await click("Add rule");
  await page.locator("[name=code]").selectOption("InternalError");
  await page.locator("[name=operation]").selectOption("PutMessage");
  await page.locator("[name=queue]").fill("ord*");
  await confirm("Add rule");
  await shows(page.locator(".banners p"), [
    "A fault rule is active. Fail with InternalError on all PutMessage requests to ord*.",
  ]);
  await rejects(orders.sendMessage("refused"), { code: "InternalError" });
  await page.getByText("Fired 1 time").waitFor();

  await open("requests");
  await follow("PutMessage");
  await detail.getByText("Fault rule 1 fired").waitFor();
  await open("controls");
  await click("Remove rule 1");
  await shows(banners, []);
  await orders.sendMessage("taken");
});

inspect("the form offers only effects and operations that the server takes", async (it) => {
  const { page, open, click, confirm, control, banners } = it;
  const effects = [
    "error",
    "delay",
    "throttle",
    "disconnect",
    "drop-reply",
    "duplicate",
    "reorder",
  ];
  await open("controls");
  await click("Add rule");
  const [, ...operations] = await page.locator("[name=operation] option").allTextContents();
  await confirm("Cancel");
  for (const effect of effects) {
    await click("Add rule");
    await page.getByLabel("Percent of requests").fill("25");
    await page.locator("[name=times]").fill("3");
    await page.locator("[name=effect]").selectOption(effect);
    await confirm("Add rule");
  }
  const { faults } = await control("GET", "faults");
  deepEqual(
    faults.map(({ effect, probability, times }) => [effect, probability, times]),
    effects.map((effect) => [effect, 0.25, 3]),
  );
  for (const operation of operations)
    await control("POST", "faults", { effect: "error", operation });
  await shows(banners, ["25 fault rules are active."]);
  await click("Remove all");
  await shows(banners, []);
});

inspect("a rule that is used up raises no banner", async (it) => {
  const { page, open, control, orders, banners } = it;
  await control("POST", "faults", { effect: "error", times: 1 });
  await open("controls");
  await shows(banners, ["A fault rule is active."]);
  await rejects(orders.create());
  await page.getByText("Fired 1 of 1 time").waitFor();
  await shows(banners, []);
});

inspect("an export brings back what a reset removed", async (it) => {
  const { seed, open, click, confirm, control, orders, banners } = it;
  await seed({ orders: ["saved"] });
  await control("POST", "clock", { advance: "5m" });
  await open("controls");
  const saved = await it.download("Export", `${it.account}.json`);

  await click("Reset");
  await confirm("Reset account");
  await shows(banners, []);
  equal(await orders.exists(), false);

  await it.pick("Import", await it.file("saved.json", saved));
  await confirm("Replace data");
  deepEqual(await peek(orders), ["saved"]);
});

inspect("a clock button can be pressed twice, and nothing moves", async (it) => {
  const { page, open, banners } = it;
  await open("controls");
  const button = page.getByRole("button", { name: "+1h" });
  const place = await button.boundingBox();
  await button.dblclick({ delay: 100 });
  await shows(banners, ["The clock is 2h ahead."]);
  deepEqual(await button.boundingBox(), place);
});

inspect("a duration is said in words before it acts", async (it) => {
  const { page, open, click, control, banners } = it;
  await open("controls");
  for (const [typed, understood] of [
    ["1.5 hours", "Moves the clock ahead by 1 hour 30 minutes"],
    ["90", "90 needs a unit: s, m, h or d"],
    ["2h 30", "Write a duration such as 90s, 2h 30m or 7d"],
    ["-5m", "Write a duration such as 90s, 2h 30m or 7d"],
    ["99999d", "A duration can be 100 years at most"],
    ["1 month", "Write a duration such as 90s, 2h 30m or 7d"],
  ]) {
    await page.getByLabel("Advance by").fill(typed);
    await shows(page.locator(".understood"), [understood]);
  }
  await click("Advance");
  await shows(page.locator(".toast"), ["Write a duration such as 90s, 2h 30m or 7d"]);
  await page.getByLabel("Advance by").fill("1M");
  await shows(page.locator(".understood"), ["Moves the clock ahead by 1 minute"]);
  await page.keyboard.press("Enter");
  await shows(banners, ["The clock is 1m ahead."]);
  equal((await control("GET", "clock")).offsetSeconds, 60);
});

inspect("a double click removes one rule", async ({ page, open, control }) => {
  for (const queue of ["one", "two", "three"])
    await control("POST", "faults", { effect: "error", queue });
  await open("controls");
  await page.getByRole("button", { name: "Remove rule 1" }).click();
  await shows(page.locator(".rule .tag"), ["2", "3"]);
  await secondClick(page.getByRole("button", { name: "Remove rule 2" }));
  await page.getByRole("button", { name: "+30s" }).click();
  await page.getByText("The clock is 30s ahead").waitFor();
  equal((await control("GET", "faults")).faults.length, 2);
  await shows(page.locator(".toast.failed"), []);
});

inspect("an import says what comes and what goes", async (it) => {
  const { page, open, confirm, control, pick, file, orders } = it;
  const cors = (allowedOrigins) => ({ cors: [{ allowedOrigins, allowedMethods: "GET" }] });
  const [comes, goes] = [0, 1].map((side) => page.locator(".changes").nth(side).locator("li"));
  await control("PUT", "state", {
    queues: [{ name: "orders", messages: ["a", "b"] }],
    containers: [{ name: "files", blobs: [{ name: "a" }] }],
    properties: cors("http://old"),
  });
  const held = [
    "1 queue with 2 messages: orders",
    "1 container with 1 blob: files",
    "The Queue CORS rule for http://old (GET)",
  ];
  await open("controls");
  await pick("Import", await file("empty.json", "{}"));
  await shows(comes, ["Nothing: the file holds no queue, container or table"]);
  await shows(goes, held);
  await confirm("Cancel");
  deepEqual(await peek(orders), ["a", "b"]);

  const state = { queues: [{ name: "mail", messages: ["c"] }], properties: cors("http://new") };
  await pick(
    "Import",
    await file("other.json", Buffer.from(`\uFEFF${JSON.stringify(state)}`, "utf16le")),
  );
  await shows(comes, ["1 queue with 1 message: mail", "The Queue CORS rule for http://new (GET)"]);
  await shows(goes, held);
  await confirm("Replace data");
  equal(await orders.exists(), false);
});

inspect("a refused import file is read afresh once it is corrected", async (it) => {
  const { page, open, confirm, pick, file, allow, orders } = it;
  allow(/status of 400/);
  await open("controls");
  await pick("Import", await file("seed.json", '{"queues": [{"name": "Orders"}]}'));
  match(await page.getByRole("alert").textContent(), /^queues\[0\]\.name: .*line 1/);
  const corrected = '{"queues": [{"name": "orders", "messages": ["seen"]}]}';
  await pick("Choose again", await file("seed.json", corrected));
  await page.getByText("1 queue with 1 message: orders").waitFor();
  // What is imported is what the question was about.
  await file("seed.json", "{}");
  await confirm("Replace data");
  deepEqual(await peek(orders), ["seen"]);
});
