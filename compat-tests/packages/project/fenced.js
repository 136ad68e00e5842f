// The real `ManagedIdentityCredential`, behind a transport that reaches only the emulator.
// Without its variables, the credential would call the cloud's metadata address.

import assert from "node:assert/strict";
import { createDefaultHttpClient } from "@azure/core-rest-pipeline";
import { ManagedIdentityCredential } from "@azure/identity";
import { BlobServiceClient } from "@azure/storage-blob";
import { QueueServiceClient } from "@azure/storage-queue";

function own(variable) {
  const url = new URL(process.env[variable]);
  assert.equal(url.hostname, "127.0.0.1");
  return url;
}

export function credential() {
  const [{ origin }, usual] = [own("IDENTITY_ENDPOINT"), createDefaultHttpClient()];
  const sendRequest = (request) => {
    assert.equal(new URL(request.url).origin, origin);
    return usual.sendRequest(request);
  };
  return new ManagedIdentityCredential({ httpClient: { sendRequest } });
}

export function clients() {
  const options = { retryOptions: { maxTries: 1 } };
  return {
    queues: new QueueServiceClient(own("AZURE_STORAGE_QUEUE_ENDPOINT").href, credential(), options),
    blobs: new BlobServiceClient(own("AZURE_STORAGE_BLOB_ENDPOINT").href, credential(), options),
  };
}

/** Uses a queue and a blob, and gives what it read back. */
export async function roundTrip() {
  const { queues, blobs } = clients();
  const orders = queues.getQueueClient("orders");
  await orders.sendMessage("hello");
  const [message] = (await orders.receiveMessages()).receivedMessageItems;
  await orders.deleteMessage(message.messageId, message.popReceipt);
  const blob = blobs.getContainerClient("files").getBlockBlobClient("a.txt");
  await blob.uploadData(Buffer.from(message.messageText));
  return `${await blob.downloadToBuffer()}`;
}
