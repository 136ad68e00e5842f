import { deepEqual, equal, rejects } from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { inspect, peek, shows } from "./harness.js";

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
  const { page, seed, open, click, confirm, control, orders, banners, account } = it;
  await seed({ orders: ["saved"] });
  await control("POST", "clock", { advance: "5m" });
  await open("controls");
  const [download] = await Promise.all([page.waitForEvent("download"), click("Export")]);
  equal(download.suggestedFilename(), `${account}.json`);

  await click("Reset");
  await confirm("Reset account");
  await shows(banners, []);
  equal(await orders.exists(), false);

  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click("Import")]);
  const buffer = await readFile(await download.path());
  await chooser.setFiles({ name: "saved.json", mimeType: "application/json", buffer });
  await confirm("Replace data");
  deepEqual(await peek(orders), ["saved"]);
});
