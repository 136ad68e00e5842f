// Runs the scenarios named on the command line, and tells run.py how each fared.

import { QueueServiceClient } from "@azure/storage-queue";

/** A retry would hide a fault. */
export const noRetries = { retryOptions: { maxTries: 1 } };

export const service = QueueServiceClient.fromConnectionString(
  process.env.MATRIX_CONNECTION_STRING,
  noRetries,
);

/** @param {number} hours */
export function inHours(hours) {
  return new Date((Math.floor(Date.now() / 1000) + hours * 3600) * 1000);
}

/** @param {import("@azure/storage-queue").QueueClient} queue */
export async function texts(queue) {
  const { peekedMessageItems } = await queue.peekMessages({ numberOfMessages: 32 });
  return peekedMessageItems.map((message) => message.messageText);
}

/**
 * Gives each scenario a new queue.
 * @param {Record<string, (queue: import("@azure/storage-queue").QueueClient) => Promise<void>>} scenarios
 */
export async function report(scenarios) {
  for (const feature of process.argv.slice(2)) {
    try {
      const queue = service.getQueueClient(process.env.MATRIX_PREFIX + feature);
      await queue.create();
      await scenarios[feature](queue);
      console.log("ok", feature);
    } catch (error) {
      console.error(`${feature}: ${error.stack}`);
    }
  }
}
