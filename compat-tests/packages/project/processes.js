// What the tests need to follow a server in another process.

import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export const PATIENCE_MS = 60_000;

export async function printedUrl(child) {
  for await (const line of createInterface(child.stdout)) {
    const [url] = line.match(/http:\/\/[\d.:]+/) ?? [];
    if (url) return url;
  }
  throw new Error("the process printed no URL");
}

export async function listens(url) {
  const socket = connect(new URL(url).port, "127.0.0.1");
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

export async function waitUntilClosed(url) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  while (await listens(url)) await setTimeout(10, null, { signal });
}
