// A page from another site uses a SAS in headless Chromium, which enforces CORS for real.

import { deepEqual, equal, rejects } from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { QueueSASPermissions } from "@azure/storage-queue";
import { launchChromium } from "../browsers.js";
import { newQueue, service, texts } from "./queues.js";
import { report } from "./report.js";
import { inHours } from "./support.js";

const MESSAGE = "<QueueMessage><MessageText>from a page</MessageText></QueueMessage>";
// This content type, like any PUT or DELETE, makes the browser send a preflight first.
const XML = { "content-type": "application/xml" };

const site = createServer((_, response) => {
  response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html><title>App</title>");
});
await once(site.listen(0, "127.0.0.1"), "listening");
// To a browser, localhost and 127.0.0.1 are different sites.
const origin = `http://localhost:${site.address().port}`;
const browser = await launchChromium([new URL(service.url).hostname]);
// Chromium has no variable for trusting a certificate; the other clients verify it.
const page = await browser.newPage({ ignoreHTTPSErrors: "MATRIX_CERTIFICATE" in process.env });
await page.goto(origin);

/** Calls `fetch` in the page, for a path below the queue. */
function fetchInPage(queue, path, query, init = {}) {
  const permissions = QueueSASPermissions.parse("raup");
  const url = new URL(queue.generateSasUrl({ permissions, expiresOn: inHours(1) }));
  url.pathname += path;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return page.evaluate(
    async ([href, options]) => {
      const response = await fetch(href, options);
      const xml = new DOMParser().parseFromString(await response.text(), "application/xml");
      const fields = [...xml.querySelectorAll("QueueMessage > *")];
      return {
        status: response.status,
        headers: Object.fromEntries(response.headers),
        message: Object.fromEntries(fields.map((field) => [field.tagName, field.textContent])),
      };
    },
    [url.href, init],
  );
}

function put(queue, init = { headers: XML }) {
  return fetchInPage(queue, "/messages", {}, { method: "POST", body: MESSAGE, ...init });
}

/** Runs `action` while the account allows exactly these origins. */
async function allowing(origins, action) {
  const { cors } = await service.getProperties();
  const rules = origins.map((allowedOrigins) => ({
    allowedOrigins,
    allowedMethods: "GET,POST,DELETE",
    allowedHeaders: "content-type",
    exposedHeaders: "x-ms-error-*",
    maxAgeInSeconds: 0,
  }));
  await service.setProperties({ cors: rules });
  try {
    await action();
  } finally {
    await service.setProperties({ cors });
  }
}

await report(newQueue, {
  cors: (queue) =>
    allowing([origin], async () => {
      equal((await put(queue)).status, 201);
      const { message, headers } = await fetchInPage(queue, "/messages", {});
      equal(message.MessageText, "from a page");
      equal(headers["x-ms-request-id"], undefined, "the rule does not expose this header");

      const path = `/messages/${message.MessageId}`;
      const query = { popreceipt: message.PopReceipt, visibilitytimeout: 0 };
      await rejects(fetchInPage(queue, path, query, { method: "PUT" }), /Failed to fetch/);
      const remove = () =>
        fetchInPage(queue, path, { popreceipt: message.PopReceipt }, { method: "DELETE" });
      equal((await remove()).status, 204);
      equal((await remove()).headers["x-ms-error-code"], "MessageNotFound");
    }),

  async "no-cors-rule"(queue) {
    for (const origins of [[], ["https://other.example"]]) {
      await allowing(origins, async () => {
        await rejects(put(queue), /Failed to fetch/);
        await rejects(fetchInPage(queue, "/messages", { peekonly: true }), /Failed to fetch/);
      });
    }
    deepEqual(await texts(queue), []);
  },

  // Any page can sign with the public key, and a plain POST needs no preflight.
  async "forged-sas"(queue) {
    await allowing([], () => put(queue, { mode: "no-cors" }));
    deepEqual(await texts(queue), []);
    await allowing([origin], () => put(queue, {}));
    deepEqual(await texts(queue), ["from a page"]);
  },
});

await browser.close();
site.close();
