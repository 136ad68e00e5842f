// The managed identity, with the real credential: under `exec`, and from `start()`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { test } from "node:test";
import tls from "node:tls";
import { start } from "linarite";
import { clients, credential, roundTrip } from "./fenced.js";
import { PATIENCE_MS } from "./processes.js";

const SEED = { queues: ["orders"], containers: ["files"] };
const APP = [
  "--input-type=module",
  "--eval",
  'console.log(await (await import("./fenced.js")).roundTrip())',
];
const LEAST = [
  "Storage Queue Data Message Sender:orders",
  "Storage Queue Data Message Processor:orders",
  "Storage Blob Data Contributor:files",
];

function node(...words) {
  return spawnSync(process.execPath, words, { encoding: "utf8", timeout: PATIENCE_MS });
}

test("code runs under exec with no set-up", () => {
  const exec = ["node_modules/linarite/cli.js", "exec", "--queue=orders", "--container=files"];
  const { stdout, stderr } = node(...exec, "--identity", "--", process.execPath, ...APP);
  assert.equal(stdout, "hello\n", stderr);
  assert.deepEqual(stderr.match(/Storage [^"]+/g), LEAST);
});

test("start() leads this process and its children to the identity", async (t) => {
  const emulator = await start({ ...SEED, identity: true });
  t.after(emulator.stop);
  assert.equal(await roundTrip(), "hello");
  assert.equal(node(...APP).stdout, "hello\n");
  assert.deepEqual(await emulator.neededRoles(), LEAST);
  await assert.rejects(
    credential().getToken("https://vault.azure.net/.default"),
    /only for the resource/,
  );
});

test("a Sender cannot create its queue, and a Processor cannot renew a lease", async (t) => {
  const emulator = await start({ ...SEED, roles: ["Storage Queue Data Message Sender"] });
  t.after(emulator.stop);
  const refusal = { statusCode: 403, code: "AuthorizationPermissionMismatch" };
  const orders = clients().queues.getQueueClient("orders");
  await assert.rejects(orders.createIfNotExists(), refusal);
  await orders.sendMessage("slow");
  await emulator.assignRoles(["Storage Queue Data Message Processor"]);
  const [{ messageId, popReceipt }] = (await orders.receiveMessages()).receivedMessageItems;
  await assert.rejects(orders.updateMessage(messageId, popReceipt, undefined, 60), refusal);
});

test("stopping puts variables and trust back, in any order", async (t) => {
  process.env.AZURE_CLIENT_SECRET = "real";
  t.after(() => delete process.env.AZURE_CLIENT_SECRET);
  const [before, usual] = [{ ...process.env }, tls.createSecureContext];
  const [first, second] = [await start({ identity: true }), await start({ identity: true })];
  assert.equal(process.env.AZURE_CLIENT_SECRET, undefined);
  const bundle = process.env.NODE_EXTRA_CA_CERTS;
  await first.stop();
  assert.ok(process.env.AZURE_STORAGE_QUEUE_ENDPOINT.startsWith(second.url));
  assert.deepEqual(await second.findings(), []);
  await second.stop();
  assert.deepEqual({ ...process.env }, before);
  assert.equal(tls.createSecureContext, usual);
  assert.equal(existsSync(bundle), false);
});
