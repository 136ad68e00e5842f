// How to reach an account: its connection string, and code that sends a first message.

import { h } from "../dom.js";
import { IS_WINDOWS, SNIPPETS } from "../snippets.js";
import { at, choices, choose, directory } from "../store.js";
import { copyButton, field, input, notice, switcher } from "../widgets.js";

/** @import { Account } from "../api.js" */

/** What the server writes in the place of a private key. */
const PLACEHOLDER = "<your key>";

function typedKey() {
  const key = choices.key.trim();
  return key.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(key) ? key : undefined;
}

/**
 * Nothing as long as it lacks its key.
 * @param {Account} account
 */
function completed({ connectionString }) {
  const whole = connectionString.replace(PLACEHOLDER, typedKey() ?? PLACEHOLDER);
  return whole.includes(PLACEHOLDER) ? undefined : whole;
}

/** @param {Account} account */
export function connectionString(account) {
  const whole = completed(account);
  return h(
    "div.connection",
    h("span", "Connection string"),
    h("code", account.connectionString),
    whole && copyButton("the connection string", whole),
    h("a.button.small", { href: at({ view: "connect" }) }, "Code"),
  );
}

/** @param {Account} account */
export function connectView(account) {
  return [h("header.heading", h("h1", "Connect")), guide(account, `Connect to ${account.name}`)];
}

/** @param {Account} account */
export function welcome(account) {
  return guide(account, "No queues yet");
}

/**
 * @param {Account} account
 * @param {string} title
 */
function guide(account, title) {
  const connection = completed(account);
  const lead = `Point an application at ${account.name}. Its queues and messages appear here as they arrive.`;
  return h(
    "div.scroll.ruled",
    h(
      "div.welcome",
      h("h2", title),
      h("p", lead),
      account.connectionString.includes(PLACEHOLDER) && keyField(),
      connection && examples(connection),
    ),
  );
}

function keyField() {
  return field(
    "Account key",
    input("key", {
      value: choices.key,
      oninput: ({ target }) => choose({ key: target.value }),
    }),
    choices.key.trim() && !typedKey()
      ? h("span.problem", "A key is base64: letters, digits, + and /, perhaps with = at the end.")
      : "The server never shows a private key. Paste it to get code that works; it stays in this tab.",
  );
}

/** @param {string} connection */
function examples(connection) {
  const language = choices.language || (IS_WINDOWS ? "PowerShell" : "Shell");
  const certificate = directory.last?.server.certificate ?? null;
  const snippet = SNIPPETS[language]?.({ connection, certificate }) ?? "";
  const trust = certificate
    ? "The code trusts the server's certificate file. On another machine or outside its container, name a copy; if an authority signed it, name that one's certificate."
    : "The server uses HTTPS, so your system or SDK must trust its certificate.";
  return [
    h(
      "div.code",
      h("header", h("h3", "Connection string"), copyButton("the connection string", connection)),
      h("pre", connection),
    ),
    h(
      "div.code",
      h(
        "header",
        h("h3", "Send a first message"),
        switcher(Object.keys(SNIPPETS), language, (language) => choose({ language })),
        copyButton("the code", snippet),
      ),
      h("pre.unwrapped", { tabindex: 0 }, snippet),
    ),
    connection.includes("Protocol=https") && notice("plain", "lock", trust),
  ];
}
