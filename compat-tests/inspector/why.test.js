// "Why is this message poison, and how do I mend it?"

import { deepEqual, equal, match } from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";
import { BINARY, base64, inspect, peek, shows } from "./harness.js";

const BOM = "\uFEFF";

inspect("a poison message tells why, and goes back corrected in one step", async (it) => {
  const { page, open, follow, click, confirm, connectionString, orders, links, detail } = it;
  await orders.create();
  const { messageId } = await orders.sendMessage(base64("{'id': 7}"));
  const parse = 'JSON.parse(require("fs").readFileSync(0, "utf8"))';
  const handler = [process.execPath, "--eval", parse];
  const flags = ["--drain", "--max-dequeue-count", "2", "--connection-string", connectionString];
  await promisify(execFile)(BINARY, ["trigger", "orders", ...flags, "--", ...handler]).catch(
    ({ stderr }) => match(stderr, /poison/),
  );

  await open(`queues/orders?open=${messageId}`);
  await detail.getByRole("link", { name: "orders-poison" }).click();
  await shows(detail.locator(".failure h3"), ["Failed 2 times in orders"]);
  match(await detail.locator(".reason").textContent(), /SyntaxError/);
  match(await page.locator("td.reason").textContent(), /SyntaxError/);
  await detail.getByText("JSON needs double quotes").waitFor();
  await detail.locator(".step", { hasText: "Put on orders-poison" }).waitFor();
  const steps = await detail.locator(".step").allTextContents();
  deepEqual(
    steps.map((step) => step.split(/[:,]/)[0]).filter((step) => step !== "Updated"),
    [
      "Put on orders",
      "Attempt 1",
      "Attempt 2",
      "Given up on",
      "Put on orders-poison",
      "Deleted from orders",
    ],
  );

  await page.getByLabel("Search text or id").fill("syntaxerror ");
  await shows(page.locator(".foot > span"), ["1 found"]);

  await click("Correct and send back");
  await page.locator("textarea").fill('{"id": 7}');
  await shows(page.locator(".caution"), [""]);
  await confirm("Send back");
  await shows(links, []);
  deepEqual(await peek(orders), [base64('{"id": 7}')]);
  await follow("orders");
  await shows(links, ['{"id": 7}']);
});

inspect("a correction that is refused keeps the message and the form", async (it) => {
  const { page, seed, open, click, service, allow, links } = it;
  allow(/status of 400/);
  await seed({ "orders-poison": ["kept"] });
  await open("queues/orders-poison");
  await links.click();
  await click("Correct and send back");
  await page.locator("textarea").fill("x".repeat(70_000));
  await click("Send back");
  await shows(page.getByRole("alert"), ["The text has 70000 bytes; the limit is 65536"]);
  deepEqual(await peek(service.getQueueClient("orders-poison")), ["kept"]);
});

inspect(
  "a copy has the same bytes unless it is edited, and can go to another queue",
  async (it) => {
    const { page, seed, open, click, confirm, control, links, detail } = it;
    const windows = `${BOM}{\r\n"a": 1\r\n}`;
    const packed = gzipSync(windows, { level: 1 }).toString("base64");
    const texts = [windows, base64(windows), packed, "a\rb\r\nc\n", `${base64("wrapped text")}\n`];
    const copies = async () =>
      (await control("GET", "queues/copies/messages")).messages.map(({ text }) => text);
    async function sendCopy(index, edit) {
      await links.nth(index).click();
      await page.locator(`tr.open:nth-child(${index + 1})`).waitFor();
      await click("Send a copy");
      await page.getByRole("dialog").getByLabel("Queue").fill("copies");
      await edit?.();
      await confirm("Send");
    }
    await seed({ orders: texts, copies: [] });
    await open("queues/orders");
    for (const index of texts.keys()) await sendCopy(index);
    deepEqual(await copies(), texts);

    await control("DELETE", "queues/copies/messages");
    await sendCopy(2, () => page.locator("textarea").fill('{\n"a": 2\n}'));
    await sendCopy(1, () => page.getByLabel("Keep the byte order mark").uncheck());
    const [edited, unmarked] = await copies();
    equal(gunzipSync(Buffer.from(edited, "base64")).toString(), windows.replace("1", "2"));
    equal(unmarked, base64(windows.slice(1)));
    await detail.getByRole("button", { name: "Decoded" }).click();
    equal(await it.copy("the text"), windows);
  },
);

inspect("only what is plainly base64 is decoded", async ({ page, seed, open, links }) => {
  const plain = ["1500", "test", "file", "Bill", "1500150015001500", "abcd1234", "SEND", "a/b+"];
  const encoded = [
    "1500",
    "123",
    "foo",
    "hi",
    "é",
    "{}",
    "[1]",
    "Hello, World",
    "img/1.png",
    "a@b.co",
  ];
  await seed({ orders: [...plain, ...encoded.map(base64)] });
  await open("queues/orders");
  await shows(links, [...plain, ...encoded]);
  await links.first().click();
  await shows(page.locator(".code .segments button"), ["Raw"]);
});

inspect("gzip is unpacked up to a stated size", async (it) => {
  const { seed, open, links, detail } = it;
  const packed = (text) => gzipSync(text).toString("base64");
  const damaged = gzipSync("x".repeat(500)).subarray(0, 15).toString("base64");
  await seed({ orders: [packed('{"é":1}'), packed(`start${"é".repeat(10_000_000)}`), damaged] });
  await open("queues/orders");
  await links.first().click();
  await shows(detail.locator("pre"), ['{\n  "é": 1\n}']);
  await links.nth(1).click();
  await shows(detail.locator(".code footer"), ["Only the first 256 KiB of the text are shown."]);
  equal(Buffer.byteLength(await detail.locator("pre").textContent()), 256 * 1024 - 1);
  await links.last().click();
  await detail.getByText("is damaged or cut short").waitFor();
});

inspect("what would trip a JSON parser is named", async ({ page, seed, open, links, detail }) => {
  const cases = [
    [base64(`${BOM}{"a":1}`), /^It starts with a byte order mark/],
    ['{"a":1,}', /^It is not valid JSON\. .*line 1 column 8/],
    ['[{"a":1}', /^It is not valid JSON/],
    [JSON.stringify('{"a":1}'), /^It is JSON inside a JSON string/],
    [
      Buffer.from('{"name":"café"}', "latin1").toString("base64"),
      /^It has bytes that are not UTF-8/,
    ],
    [Buffer.from(`${BOM}{"a":1}`, "utf16le").toString("base64"), /^It holds UTF-16/],
    [base64('{"id":7}\0'), /^It is not valid JSON/],
    ["[INFO] up", /^$/],
    ['{"a":1}', /^$/],
  ];
  await seed({ orders: cases.map(([text]) => text) });
  await open("queues/orders");
  for (const [index, [, hint]] of cases.entries()) {
    await links.nth(index).click();
    await page.locator(`tr.open:nth-child(${index + 1})`).waitFor();
    match((await detail.locator(".notice").allTextContents()).join(), hint);
  }
});

inspect("what can be seen can be found", async ({ page, seed, open, links, detail }) => {
  const packed = gzipSync('{"zipped":[true]}').toString("base64");
  await seed({ orders: ['{"id":7}', base64(String.raw`{"id":8,"name":"Ren\u00e9"}`), packed] });
  await open("queues/orders");
  await links.nth(1).click();
  await detail.getByText('"René"').waitFor();
  for (const [search, marked] of [
    ['"id": 7', '"id":7'],
    ["É", "é"],
    ['"zipped": [ true', '"zipped":[true'],
  ]) {
    await page.getByLabel("Search text or id").fill(search);
    await shows(page.locator(".foot > span"), ["1 found"]);
    await shows(page.locator("mark"), [marked]);
  }
});

inspect("direction controls are shown by number, and reorder nothing", async (it) => {
  const { page, control, open, links, detail } = it;
  const text = "pay \u202Egpj.exe\u2066 now";
  await control("PUT", "state", {
    queues: [{ name: "orders", messages: [base64(text), "שלום 12"] }],
  });
  await open("queues/orders");
  await shows(links, ["pay U+202Egpj.exeU+2066 now", "שלום 12"]);
  await links.first().click();
  await shows(detail.locator(".invisible"), ["U+202E", "U+2066"]);
  equal(/\p{Bidi_Control}/u.test(await page.locator("body").textContent()), false);
  equal(await it.copy("the text"), text);
  await page.getByLabel("Search text or id").fill("U+202Egpj");
  await shows(page.locator(".foot > span"), ["1 found"]);
});

inspect("a blob's URL in a message leads to that blob, or says that it is missing", async (it) => {
  const { page, control, open, blobEndpoint, account, links, detail } = it;
  const message = {
    photo: `${blobEndpoint}/files/2026/a%20b.txt?sig=x`,
    inProse: `${blobEndpoint}/files/c%20(1),${blobEndpoint}/files/d.txt' was lost.`,
    inCompose: `http://azurite:10000/${account}/files/gone.txt`,
    real: `https://${account}.blob.core.windows.net/files/other.txt`,
    foreign: `https://example.com/${account}/files/other.txt`,
  };
  await control("PUT", "state", {
    queues: [
      { name: "orders", messages: [base64(JSON.stringify(message).replaceAll("/", "\\/"))] },
    ],
    containers: [
      {
        name: "files",
        blobs: [{ name: "2026/a b.txt", text: "found" }, { name: "c (1)" }, { name: "d.txt" }],
      },
    ],
  });
  await open("queues/orders");
  await links.click();
  await shows(detail.locator(".blob-links li"), [
    "files/2026/a b.txt5 bytes",
    "files/c (1)0 bytes",
    "files/d.txt0 bytes",
    "files/gone.txtMissing",
  ]);
  await page.getByRole("link", { name: "files/2026/a b.txt", exact: true }).click();
  await shows(detail.locator("pre"), ["found"]);
});
