import { deepEqual, equal, match } from "node:assert/strict";
import { eventually, inspect, shows, signedLines } from "./harness.js";

inspect("the log shows containers and blobs as text, apart from queues", async (it) => {
  const { page, open, follow, blobCall, orders, links, detail } = it;
  const name = "a/<img src=x onerror=alert(1)>#?.txt";
  await orders.create();
  await blobCall("PUT", "orders?restype=container");
  equal(await blobCall("PUT", `orders/${encodeURIComponent(name)}`), 201);
  await blobCall("GET", "?restype=service&comp=properties");
  await open("requests");
  await shows(page.locator("td.resource"), ["Blob", `Bloborders/${name}`, "Bloborders", "orders"]);

  await follow("PutBlob");
  await shows(detail.locator("dt"), ["Service", "Container", "Blob", "Time", "Took"]);
  const values = await detail.locator("dd").allTextContents();
  deepEqual(values.slice(0, 3), ["Blob", "orders", name]);
  equal(await page.locator("main img").count(), 0);

  await page.getByLabel("Filter requests").fill("blob orders");
  await shows(links, ["PutBlob", "CreateContainer"]);
  await page.getByLabel("Filter requests").fill("orders/a/");
  await shows(links, ["PutBlob"]);
});

inspect("each kind of Blob SAS shows its signed fields by name", async (it) => {
  const { page, open, control, blobCall, account, detail } = it;
  const versions = ["2013-08-15", "2015-04-05", "2018-11-09", "2020-12-06"];
  const terms = "sp=r&se=2100-01-01&sig=AAAA";
  const cases = [
    ...versions.map((sv) => [`sv=${sv}&sr=b&rsct=a/b`, { sv, rsct: "a/b" }]),
    ["sv=2020-12-06&ss=b&srt=o", { account, srt: "o" }],
  ];
  for (const [sas, expected] of cases) {
    equal(await blobCall("GET", "files/a.txt", `${terms}&${sas}`), 403);
    const { sequence } = (await control("GET", "requests")).requests.at(-1);
    await open(`requests?open=${sequence}`);
    await eventually(async () => {
      const lines = await signedLines(detail);
      deepEqual(lines, { ...lines, sp: "r", se: "2100-01-01", ...expected });
    });
  }
  await shows(page.locator(".error-code"), ["AuthenticationFailed"]);
});

inspect("the form adds a Blob rule, which spares queues", async (it) => {
  const { page, open, click, confirm, control, blobCall, orders } = it;
  await open("controls");
  await click("Add rule");
  await page.locator("[name=queue]").fill("left-behind");
  await page.locator("[name=service]").focus();
  await page.locator("[name=service]").selectOption("blob");
  await page.locator("[name=operation]").selectOption("CreateContainer");
  await page.locator("[name=container]").fill("ord*");
  await confirm("Add rule");
  await shows(page.locator(".banners p"), [
    "A fault rule is active. Fail with ServerBusy on all CreateContainer requests to the container ord*.",
  ]);
  equal(await blobCall("PUT", "orders?restype=container"), 503);
  await orders.create();

  await control("POST", "faults", { effect: "disconnect", service: "blob" });
  await control("POST", "faults", { effect: "disconnect" });
  await shows(page.locator(".rule:not(:first-child) p"), [
    "Disconnect on all requests to the Blob service",
    "Disconnect on all requests to the Queue service",
  ]);
});

inspect("the form offers each operation for the services that have it", async (it) => {
  const { page, url, open, click, confirm, control } = it;
  const offered = new Set();
  await open("controls");
  await click("Add rule");
  for (const service of ["queue", "table", "blob"]) {
    await page.locator("[name=service]").selectOption(service);
    const [, ...operations] = await page.locator("[name=operation] option").allTextContents();
    for (const operation of operations) {
      await control("POST", "faults", { effect: "error", service, operation });
      offered.add(operation);
    }
  }
  const { components } = await (await fetch(`${url}v1/openapi.json`)).json();
  deepEqual(offered, new Set(components.schemas.Operation.enum));

  // Only queues deliver, so this leaves Blob.
  await page.locator("[name=container]").fill("files");
  await page.locator("[name=effect]").focus();
  await page.locator("[name=effect]").selectOption("duplicate");
  await confirm("Add rule");
  const { service, container } = (await control("GET", "faults")).faults.at(-1);
  deepEqual([service, container], ["queue", undefined]);
});

inspect("a reset and an import warn that blobs go, and an export keeps them", async (it) => {
  const { page, open, click, confirm, control, blobCall } = it;
  const warning = (text) => page.getByRole("dialog").getByText(text).waitFor();
  await control("PUT", "state", { containers: [{ name: "files", blobs: [{ name: "a.txt" }] }] });
  await open("controls");
  const saved = await it.download("Export", `${it.account}.json`);
  await click("Reset");
  await warning("containers, blobs");
  await confirm("Reset account");
  equal(await blobCall("GET", "files/a.txt"), 404);

  await it.pick("Import", await it.file("saved.json", saved));
  await warning("1 container with 1 blob: files");
  await confirm("Replace data");
  equal(await blobCall("GET", "files/a.txt"), 200);
});

inspect("a container is created, and a blob uploaded, downloaded and deleted", async (it) => {
  const { page, open, click, follow, confirm, file, blobCall, links, detail } = it;
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));
  async function upload(content) {
    await click("Upload");
    await page.locator("[type=file]").setInputFiles(await file("a b#1.bin", content));
  }
  await open("blobs");
  await click("New container");
  await page.getByLabel("Name").fill("files");
  await confirm("Create");
  await upload("first");
  await confirm("Upload");
  await shows(detail.locator("pre"), ["first"]);

  await upload(bytes);
  await page.getByRole("dialog").getByRole("button", { name: "Upload" }).click();
  await shows(page.getByRole("alert"), ["There is a blob a b#1.bin already"]);
  await page.getByLabel("Replace a blob").check();
  await confirm("Upload");
  await detail.getByText("0000  00 01 02 03").waitFor();
  equal(await blobCall("GET", "files/a%20b%231.bin"), 200);
  deepEqual(await it.download("Download", "a b#1.bin"), bytes);

  await click("Delete");
  await confirm("Delete blob");
  await page.getByText("This container is empty").waitFor();
  await open("blobs");
  await follow("files");
  await click("Delete container");
  await confirm("Delete container");
  await page.getByText("No containers yet").waitFor();
  await shows(links, []);
});

inspect("blobs come by folder and page, with their leases", async (it) => {
  const { page, open, click, follow, confirm, control, links } = it;
  const lease = { id: "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77", seconds: -1 };
  const names = Array.from({ length: 130 }, (_, index) => `${100 + index}.txt`);
  const blobs = [{ name: "..", lease }, ...names.map((name) => ({ name: `2026/12/${name}` }))];
  await control("PUT", "state", { containers: [{ name: "files", lease, blobs }] });
  await open("blobs");
  await page.getByRole("row", { name: "files Leased without end 131" }).waitFor();
  for (const step of ["files", "2026/", "12/"]) await links.filter({ hasText: step }).click();
  await shows(links, names.slice(0, 100));
  await follow("Next");
  await shows(links, names.slice(100));
  await follow("Previous");
  await page.getByLabel("Names that start with").fill("2026/12/22");
  await shows(links, names.slice(120));

  await follow("files/");
  await page.getByRole("row", { name: ".. Leased without end" }).click();
  await click("Delete");
  await page.getByText("its holder loses it").waitFor();
  await confirm("Delete blob");
  await shows(links, ["2026/"]);
});

inspect("an image is shown, and no blob runs as a page", async (it) => {
  const { page, open, follow, control, url, account, detail } = it;
  const script = '<script>console.error("ran")</script>';
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="5" onload="console.error('ran')">${script}</svg>`;
  const blobs = [
    { name: "dot.gif", base64: "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=" },
    { name: "logo.svg", text: svg, contentType: "image/svg+xml" },
    { name: "page.html", text: script, contentType: "text/html" },
    { name: "long.txt", text: "x".repeat(300_000) },
  ];
  await control("PUT", "state", { containers: [{ name: "files", blobs }] });
  await open("blobs/files");
  for (const [name, width] of [
    ["dot.gif", 1],
    ["logo.svg", 7],
  ]) {
    await follow(name);
    const image = detail.getByRole("img", { name });
    await eventually(async () => equal(await image.evaluate((node) => node.naturalWidth), width));
    match(await image.getAttribute("src"), /^data:/);
  }
  await follow("page.html");
  await shows(detail.locator("pre"), [script]);
  equal(await page.locator("main script, iframe, object, embed").count(), 0);
  const { headers } = await fetch(
    `${url}v1/accounts/${account}/containers/files/content?name=page.html`,
  );
  equal(headers.get("content-type"), "application/octet-stream");
  equal(headers.get("content-disposition"), "attachment");
  await follow("long.txt");
  await shows(detail.locator(".code footer"), ["Only the first 256 KiB of the text are shown."]);
});
