// Code that sends a first message, in each language.

/**
 * @typedef {object} Target
 * @property {string} connection
 * @property {string | null} certificate The file to trust, under HTTPS.
 */
/** @typedef {(name: string, value: string) => string} Setter */

const GREETING = '"Hello, Linarite"';
const CONNECTION = "AZURE_STORAGE_CONNECTION_STRING";
export const IS_WINDOWS = navigator.platform.startsWith("Win");

/** @type {Setter} */
const inShell = (name, value) => `export ${name}='${value.replaceAll("'", "'\\''")}'`;
/** @type {Setter} */
const inPowerShell = (name, value) =>
  `$env:${name} = '${value.replace(/['\u2018-\u201B]/g, "$&$&")}'`;
const quoted = JSON.stringify;

/** @param {(string | null)[]} lines */
function script(...lines) {
  return lines.filter((line) => line !== null).join("\n");
}

/** @type {(set: Setter) => (target: Target) => string} */
const commands =
  (set) =>
  ({ connection, certificate }) =>
    script(
      set(CONNECTION, connection),
      certificate && set("LINARITE_CERTIFICATE", certificate),
      "linarite queue create orders",
      `linarite send orders ${GREETING}`,
    );

/** @type {Record<string, (target: Target) => string>} */
export const SNIPPETS = {
  Shell: commands(inShell),
  PowerShell: commands(inPowerShell),

  Python: ({ connection, certificate }) =>
    script(
      "# pip install azure-storage-queue",
      "from contextlib import suppress\n",
      "from azure.core.exceptions import ResourceExistsError",
      "from azure.storage.queue import QueueClient\n",
      `connection = ${quoted(connection)}`,
      certificate && `certificate = ${quoted(certificate)}`,
      `queue = QueueClient.from_connection_string(connection, "orders"${certificate ? ", connection_verify=certificate" : ""})`,
      "with suppress(ResourceExistsError):",
      "    queue.create_queue()\n",
      `queue.send_message(${GREETING})`,
    ),

  JavaScript: ({ connection, certificate }) =>
    script(
      "// npm install @azure/storage-queue",
      certificate && 'import { readFileSync } from "node:fs";',
      'import { QueueClient } from "@azure/storage-queue";\n',
      `const connection = ${quoted(connection)};`,
      certificate && `const tlsOptions = { ca: readFileSync(${quoted(certificate)}) };`,
      `const queue = new QueueClient(connection, "orders"${certificate ? ", { tlsOptions }" : ""});`,
      "await queue.createIfNotExists();",
      `await queue.sendMessage(${GREETING});`,
    ),

  "C#": ({ connection, certificate }) =>
    script(
      "// dotnet add package Azure.Storage.Queues",
      certificate &&
        "using System.Security.Cryptography.X509Certificates;\nusing Azure.Core.Pipeline;",
      "using Azure.Storage.Queues;\n",
      `var connection = ${quoted(connection)};`,
      certificate &&
        script(
          `var trusted = X509Certificate2.CreateFromPem(File.ReadAllText(${quoted(certificate)}));`,
          "var handler = new HttpClientHandler();",
          "handler.ServerCertificateCustomValidationCallback =",
          "    (_, sent, _, _) => sent!.RawData.SequenceEqual(trusted.RawData);",
          "var options = new QueueClientOptions { Transport = new HttpClientTransport(handler) };",
        ),
      `var queue = new QueueClient(connection, "orders"${certificate ? ", options" : ""});`,
      "await queue.CreateIfNotExistsAsync();",
      `await queue.SendMessageAsync(${GREETING});`,
    ),

  "Azure CLI"({ connection, certificate }) {
    const set = IS_WINDOWS ? inPowerShell : inShell;
    return script(
      set(CONNECTION, connection),
      certificate && set("REQUESTS_CA_BUNDLE", certificate),
      "az storage queue create --name orders",
      `az storage message put --queue-name orders --content ${GREETING}`,
    );
  },
};
