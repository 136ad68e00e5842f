// Every view, for contrast and the other rules of axe, and on a phone.

import { deepEqual } from "node:assert/strict";
import axe from "axe-core";
import { base64, inspect } from "./harness.js";

const LONG = "q".repeat(56);
const ID = "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77";

/** Each one's address, a text that shows once it is whole, and a button that opens a dialog. */
const VIEWS = [
  ["queues", "Backlog 1", "New queue"],
  ["queues/orders?search=id", "1 found", "Send message"],
  [`queues/${LONG}-poison?open=${ID}`, "Missing", "Correct and send back"],
  ["queues/missing", "There is no queue"],
  ["findings", "Cure:", "Dismiss all"],
  ["blobs", "in 1 container"],
  [`blobs/files?open=${LONG}`, "ETag"],
  ["blobs/files", "1 folder", "Upload"],
  ["tables/Jobs?open=a%2F", "Int64"],
  ["tables/Jobs", "in the table"],
  ["requests?open=2", "string to sign"],
  ["requests", "403"],
  ["controls", "Fired", "Add rule"],
  ["connect", "Send a first message"],
];

async function furnish({ control, orders, blobCall, blobEndpoint }) {
  const text = base64(`\uFEFF{"url":"${blobEndpoint}/files/gone","n":1,"x":"${"x".repeat(900)}"}`);
  const poison = { id: ID, attempts: 5, reason: "KeyError: 'id'" };
  const hidden = [0, 1].map((dequeueCount) => ({ text: "later", delay: "1h", dequeueCount }));
  const lease = { id: ID, seconds: -1 };
  await control("PUT", "state", {
    queues: [
      { name: "orders", metadata: { team: "a" }, messages: [{ text: "id", age: "1h" }, ...hidden] },
      { name: LONG, messages: [{ text: "lost", ttl: "1s" }] },
      { name: `${LONG}-poison`, messages: [{ text, poison }] },
    ],
    containers: [
      { name: "files", lease, blobs: [{ name: LONG, text: "{}", lease }, { name: "a/b" }] },
    ],
    tables: [
      {
        name: "Jobs",
        entities: [
          { PartitionKey: "a", RowKey: "", Text: text, Big: "7", "Big@odata.type": "Edm.Int64" },
        ],
      },
    ],
  });
  await control("POST", "clock", { advance: "2s" });
  await control("POST", "faults", { effect: "delay", delay: "1ms" });
  await orders.sendMessage("logged");
  await blobCall("GET", "files/a", "sv=2020-12-06&sr=b&sp=r&se=2100-01-01&sig=AAAA");
}

/** Runs `check` on each view and each dialog. */
async function tour({ page, open, click, confirm }, check) {
  for (const [place, sign, dialog] of VIEWS) {
    await open(place);
    await page.locator(".view").getByText(sign).filter({ visible: true }).first().waitFor();
    await check(place);
    if (!dialog) continue;
    await click(dialog);
    await check(dialog);
    await confirm("Cancel");
  }
}

for (const theme of ["light", "dark"]) {
  inspect(`axe finds nothing serious in the ${theme} theme`, async (it) => {
    const { page, open, click } = it;
    await furnish(it);
    await open("queues");
    if (theme === "dark") await click("Switch between light and dark");
    await page.evaluate(`${axe.source};0`);
    const found = [];
    await tour(it, async (place) => {
      const { violations } = await page.evaluate(() =>
        axe.run({ preload: false, resultTypes: ["violations"] }),
      );
      for (const { id, impact, nodes } of violations) {
        if (["serious", "critical"].includes(impact))
          found.push(`${place}: ${id} at ${nodes[0].html}`);
      }
    });
    deepEqual(found, []);
  });
}

inspect("no view overflows a phone", async (it) => {
  await furnish(it);
  await it.page.setViewportSize({ width: 360, height: 740 });
  const boxes = it.page.locator("html, .view, .scroll, .detail-body, dialog");
  await tour(it, async (place) => {
    const tooWide = (all) =>
      all.filter((n) => n.scrollWidth > n.clientWidth).map((n) => n.className);
    deepEqual(await boxes.evaluateAll(tooWide), [], place);
  });
});
