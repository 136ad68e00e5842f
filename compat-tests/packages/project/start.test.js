// Tests of `start()`. check.py runs them in a project that has the packages installed.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { generateAccountSASQueryParameters, QueueServiceClient } from "@azure/storage-queue";
import { start } from "linarite";
import { listens, PATIENCE_MS, printedUrl, waitUntilClosed } from "./processes.js";

async function started(t, options = { queues: ["orders"] }) {
  const emulator = await start(options);
  t.after(emulator.stop);
  const service = QueueServiceClient.fromConnectionString(emulator.connectionString, {
    retryOptions: { maxTries: 1 },
  });
  return { emulator, service, orders: service.getQueueClient("orders") };
}

async function texts(queue) {
  const { peekedMessageItems } = await queue.peekMessages({ numberOfMessages: 32 });
  return peekedMessageItems.map((message) => message.messageText);
}

function endpoint({ connectionString }, name) {
  return connectionString.match(`${name}Endpoint=([^;]+)`)[1];
}

/** Sends a request to the Blob endpoint of the connection string. */
function blobCall({ emulator, service }, method, path, body) {
  const expiresOn = new Date("2100-01-01");
  const terms = { services: "b", resourceTypes: "sco", permissions: "rwl", expiresOn };
  const sas = generateAccountSASQueryParameters(terms, service.credential);
  const headers = { "x-ms-blob-type": "BlockBlob" };
  return fetch(`${endpoint(emulator, "Blob")}/${path}?${sas}`, { method, headers, body });
}

test("two emulators share nothing", async (t) => {
  const [first, second] = await Promise.all([started(t), started(t)]);
  await first.orders.sendMessage("héllo");
  assert.deepEqual(await texts(second.orders), []);
  const { receivedMessageItems } = await first.orders.receiveMessages();
  assert.equal(receivedMessageItems[0].messageText, "héllo");
});

test("each emulator has blobs of its own, until a reset", async (t) => {
  const options = { containers: ["uploads"] };
  const [first, second] = await Promise.all([started(t, options), started(t, options)]);
  const failure = async (one) =>
    (await blobCall(one, "GET", "uploads/a.txt")).headers.get("x-ms-error-code");
  assert.equal((await blobCall(first, "PUT", "uploads/a.txt", "héllo")).status, 201);
  assert.equal(await (await blobCall(first, "GET", "uploads/a.txt")).text(), "héllo");
  assert.equal(await failure(second), "BlobNotFound");
  await first.emulator.reset();
  assert.equal(await failure(first), "BlobNotFound");
});

test("the connection string names three ports of this server", async (t) => {
  const { emulator } = await started(t);
  assert.equal(endpoint(emulator, "Queue"), `${emulator.url}/devstoreaccount1`);
  assert.equal(endpoint(emulator, "Blob"), `${emulator.blobUrl}/devstoreaccount1`);
  const table = new URL(endpoint(emulator, "Table"));
  assert.equal(table.hostname, "127.0.0.1");
  assert.notEqual(table.port, "10002");
  assert.equal(table.origin, emulator.tableUrl);
  assert.equal((await fetch(`${table}/Tables?sig=x`)).status, 403);
  await emulator.stop();
  for (const url of [emulator.blobUrl, table]) assert.ok(!(await listens(url)));
});

test("a fault reaches Blob only when it says so", async (t) => {
  const one = await started(t, { containers: ["uploads"] });
  for (const [scope, status] of [
    [{}, 201],
    [{ service: "blob" }, 503],
    [{ container: "up*" }, 503],
    [{ operation: "PutBlob" }, 503],
  ]) {
    await one.emulator.addFault({ effect: "error", ...scope });
    assert.equal((await blobCall(one, "PUT", "uploads/a.txt", "hello")).status, status);
    await one.emulator.clearFaults();
  }
});

test("advance ends a lease", async (t) => {
  const { emulator, orders } = await started(t);
  await orders.sendMessage("hello");
  await orders.receiveMessages({ visibilityTimeout: 3600 });
  await emulator.advance("50m");
  assert.deepEqual(await texts(orders), []);
  await emulator.advance("10m");
  assert.deepEqual(await texts(orders), ["hello"]);
});

test("a fault fires until it is cleared", async (t) => {
  const { emulator, orders } = await started(t);
  await emulator.addFault({ effect: "error", code: "InternalError", operation: "PutMessage" });
  await assert.rejects(orders.sendMessage("first"), { statusCode: 500 });
  await emulator.clearFaults();
  await orders.sendMessage("second");
  assert.deepEqual(await texts(orders), ["second"]);
});

test("messages are all there, whatever their state or number", async (t) => {
  const ready = Array.from({ length: 2500 }, (_, number) => String(number));
  const messages = [...ready, { text: "héllo", delay: "1h" }];
  writeFileSync("many.json", JSON.stringify({ queues: [{ name: "orders", messages }] }));
  const { emulator } = await started(t, { seedFile: "many.json" });
  const found = await emulator.messages("orders");
  assert.deepEqual(
    found.map(({ text }) => text),
    [...ready, "héllo"],
  );
  assert.equal(found.at(-1).state, "delayed");
  await assert.rejects(emulator.messages("ordres"), /no queue "ordres"/);
});

test("history and findings tell of a late delete", async (t) => {
  const { emulator, orders } = await started(t);
  await orders.sendMessage("slow");
  const [{ messageId, popReceipt }] = (await orders.receiveMessages()).receivedMessageItems;
  await emulator.advance("10m");
  await orders.deleteMessage(messageId, popReceipt);
  const types = (await emulator.history("orders", messageId)).map(({ type }) => type);
  assert.deepEqual(types, ["put", "received", "lapsed", "deleted"]);
  const [{ kind, queue, messageIds }, ...others] = await emulator.findings();
  assert.deepEqual([kind, queue, messageIds, others], ["lease-overrun", "orders", [messageId], []]);
  assert.equal(await emulator.reset(), undefined);
  assert.deepEqual(await emulator.findings(), []);
});

test("a handle knows how often its rule fired", async (t) => {
  const { emulator, orders } = await started(t);
  const fault = await emulator.inject({ effect: "error" });
  await assert.rejects(orders.sendMessage("first"), { statusCode: 503 });
  await fault.remove();
  await fault.remove();
  await orders.sendMessage("second");
  assert.equal(await fault.fired(), 1);
  const log = (await emulator.requests()).map(({ status, fault }) => `${status} ${fault?.id}`);
  assert.deepEqual(log, [`503 ${fault.id}`, "201 undefined"]);
  assert.equal(await emulator.addFault({ effect: "error" }), undefined);
});

test("a wait ends when the queue is so, or says what is left", async (t) => {
  const { emulator, orders } = await started(t);
  const filled = emulator.waitForMessages("orders", 1, "1m");
  await orders.sendMessage("stuck");
  assert.equal((await filled)[0].text, "stuck");
  await assert.rejects(emulator.waitUntilEmpty("orders", 10), /10ms: it holds 1 ready.*"stuck"/s);
  await Promise.all([emulator.waitUntilEmpty("orders", "1m"), orders.clearMessages()]);
});

test("chaos repeats for the same seed", async (t) => {
  const statuses = async (chaos) => {
    const { emulator, orders } = await started(t, { queues: ["orders"], chaos });
    for (let turn = 0; turn < 60; turn++) await orders.sendMessage("hello").catch(() => {});
    return (await emulator.requests()).map(({ status }) => status).join();
  };
  const [first, again, other] = await Promise.all([0, 0, 1].map(statuses));
  assert.equal(first, again);
  assert.notEqual(first, other);
});

test("reset goes back to the seed file", async (t) => {
  const seed = { queues: [{ name: "orders", messages: ["seeded"] }] };
  writeFileSync("my seed.json", JSON.stringify(seed));
  const { emulator, orders } = await started(t, { seedFile: "my seed.json" });
  await orders.sendMessage("later");
  await emulator.addFault({ effect: "error" });
  await emulator.reset();
  assert.deepEqual(await texts(orders), ["seeded"]);
});

test("strict keeps a deleted queue's name", async (t) => {
  const { orders } = await started(t, { queues: ["orders"], strict: true });
  await orders.delete();
  await assert.rejects(orders.create(), { statusCode: 409 });
});

test("a refusal names the cause", async (t) => {
  const { emulator } = await started(t);
  await assert.rejects(emulator.advance("soon"), /advance: "soon" is not a duration/);
  await assert.rejects(emulator.addFault({ effect: "explode" }), /effect: .*explode/);
  await assert.rejects(start({ seedFile: "missing.json" }), /seed file missing.json/);
  await assert.rejects(start({ queues: ["No_Good"] }), /No_Good/);
  await assert.rejects(start({ containers: ["No_Good"] }), /--container.*No_Good/);
  await assert.rejects(start({ seed: "seed.json" }), /no option seed/);
});

test("stop closes the port, and may be called twice", async () => {
  const emulator = await start();
  assert.ok(await listens(emulator.url));
  await emulator[Symbol.asyncDispose]();
  assert.ok(!(await listens(emulator.url)));
  await emulator.stop();
  await assert.rejects(emulator.reset(), { code: "ECONNREFUSED" });
});

const REQUIRE = "require('linarite').start().then(({ url }) => console.log(url))";

function script(env, code = REQUIRE) {
  const options = { env: { ...process.env, ...env }, encoding: "utf8", timeout: PATIENCE_MS };
  return spawnSync(process.execPath, ["-e", code], options);
}

test("a script that forgets to stop it ends, whatever the environment", async () => {
  const other = "meant for another server";
  const { status, stdout, stderr } = script({ LINARITE_LOCATION: other, AZURITE_ACCOUNTS: other });
  assert.equal(status, 0, stderr);
  await waitUntilClosed(stdout.trim());
});

test("under exec --check, findings make stop reject, also those before a reset", () => {
  const code = `require("linarite").start().then(async (emulator) => {
    await emulator.addFault({ effect: "error" });
    await emulator.reset();
    await emulator.stop();
  })`;
  const failed = script({ LINARITE_CHECK: "1" }, code);
  assert.deepEqual([failed.status, /Linarite found unused-fault/.test(failed.stderr)], [1, true]);
  assert.equal(script({ LINARITE_CHECK: "1", LINARITE_ALLOW: "unused-fault" }, code).status, 0);
  assert.equal(script({}, code).status, 0);
});

test("LINARITE_BIN names another binary", () => {
  assert.match(script({ LINARITE_BIN: "./not-there" }).stderr, /not-there ENOENT/);
});

test("the server does not outlive a killed parent", async (t) => {
  const parent = spawn(process.execPath, ["-e", `${REQUIRE}; process.stdin.resume()`]);
  t.after(() => parent.kill());
  const url = await printedUrl(parent);
  assert.ok(await listens(url));
  parent.kill("SIGKILL");
  await waitUntilClosed(url);
});
