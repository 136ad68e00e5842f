// How to reach an account: its connection string, and code that sends a first message.

import { h } from "../dom.js";
import { choices, choose } from "../store.js";
import { copyButton, switcher } from "../widgets.js";

/** @import { Account } from "../api.js" */

/** @type {Record<string, (connection: string) => string>} */
const SNIPPETS = {
  Shell: (connection) => `export AZURE_STORAGE_CONNECTION_STRING="${connection}"
linarite queue create orders
linarite send orders "Hello, Linarite"`,

  Python: (connection) => `# pip install azure-storage-queue
from azure.storage.queue import QueueClient

connection = "${connection}"
queue = QueueClient.from_connection_string(connection, "orders")
queue.create_queue()
queue.send_message("Hello, Linarite")`,

  JavaScript: (connection) => `// npm install @azure/storage-queue
import { QueueClient } from "@azure/storage-queue";

const connection = "${connection}";
const queue = new QueueClient(connection, "orders");
await queue.createIfNotExists();
await queue.sendMessage("Hello, Linarite");`,

  "C#": (connection) => `// dotnet add package Azure.Storage.Queues
using Azure.Storage.Queues;

var connection = "${connection}";
var queue = new QueueClient(connection, "orders");
await queue.CreateIfNotExistsAsync();
await queue.SendMessageAsync("Hello, Linarite");`,

  "Azure CLI": (connection) => `export AZURE_STORAGE_CONNECTION_STRING="${connection}"
az storage queue create --name orders
az storage message put --queue-name orders --content "Hello, Linarite"`,
};

/** @param {Account} account */
export function connectionString({ connectionString }) {
  return h(
    "div.connection",
    h("span", "Connection string"),
    h("code", connectionString),
    copyButton("the connection string", connectionString),
  );
}

/** @param {Account} account */
export function firstMessage({ name, connectionString }) {
  const language = choices.language || "Shell";
  const snippet = SNIPPETS[language]?.(connectionString) ?? "";
  return h(
    "div.scroll.ruled",
    h(
      "div.welcome",
      h("h2", "No queues yet"),
      h(
        "p",
        `Point an application at ${name}. Its queues and messages appear here as they arrive.`,
      ),
      h(
        "div.code",
        h(
          "header",
          h("h3", "Connection string"),
          copyButton("the connection string", connectionString),
        ),
        h("pre", connectionString),
      ),
      h(
        "div.code",
        h(
          "header",
          h("h3", "Send a first message"),
          switcher(Object.keys(SNIPPETS), language, (language) => choose({ language })),
          copyButton("the code", snippet),
        ),
        h("pre.unwrapped", snippet),
      ),
    ),
  );
}
