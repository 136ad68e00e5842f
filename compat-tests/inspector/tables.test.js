// Tables and their entities.

import { equal, rejects } from "node:assert/strict";
import { TableClient } from "@azure/data-tables";
import { inspect, shows } from "./harness.js";

const rowKey = (number) => `${number}`.padStart(3, "0");

inspect("a table is found, paged and filtered, and an entity shows its types", async (it) => {
  const { page, links, detail } = it;
  it.allow(/status of 400/);
  const entities = Array.from({ length: 150 }, (_, Attempts) => ({
    PartitionKey: "a",
    RowKey: rowKey(Attempts),
    Attempts,
  }));
  entities.push({
    PartitionKey: "<b>",
    RowKey: "x",
    Price: 5,
    "Price@odata.type": "Edm.Double",
    Note: "<img src=x>",
  });
  await it.control("PUT", "state", { tables: [{ name: "Jobs", entities }, { name: "audit" }] });
  await it.open("tables");
  await shows(links, ["audit", "Jobs"]);
  await page.getByRole("searchbox").fill("JOB");
  await page.keyboard.press("Enter");
  await shows(page.locator(".foot > span"), ["100 entities here; 151 entities in the table"]);
  await it.follow("Next");
  await shows(links.first(), ["099"]);

  await page.getByRole("searchbox").fill("Attempts gt 147 or Price eq 5.0");
  await shows(links, ["x", "148", "149"]);
  await links.first().click();
  await shows(detail.locator(".properties dt"), ["PriceDouble", "NoteString"]);
  await shows(detail.locator(".properties dd"), ["5", "<img src=x>"]);

  await page.getByRole("searchbox").fill("Attempts > 3");
  await page.getByText("Syntax error at position 10").waitFor();
  equal(await detail.locator(".properties dd").count(), 2);
});

inspect("a transaction that failed is among the failures, and leads to its table", async (it) => {
  const options = { allowInsecureConnection: true, retryOptions: { maxRetries: 0 } };
  const jobs = TableClient.fromConnectionString(it.connectionString, "Jobs", options);
  await jobs.createTable();
  await rejects(jobs.submitTransaction([["delete", { partitionKey: "a", rowKey: "gone" }]]));
  await it.open("requests?show=failures");
  await it.links.click();
  await shows(it.detail.locator(".refusal p"), ["Operation 0: there is no entity a/gone"]);
  await it.detail.getByRole("link", { name: "jobs" }).click();
  await it.page.getByText("This table is empty").waitFor();
});
