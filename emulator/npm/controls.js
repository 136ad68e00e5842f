// The methods of an emulator, as calls to its control API.

const { once } = require("node:events");
const http = require("node:http");
const https = require("node:https");
const { text } = require("node:stream/consumers");

const ACCOUNT = "/_linarite/v1/accounts/devstoreaccount1";

/**
 * @param {string} url
 * @returns {import("./types.js").Controls}
 */
function controls(url) {
  /** @type {(method: string, path: string, body?: object) => Promise<any>} */
  const call = async (method, path, body) => {
    const { status, answer } = await exchange(url, method, path, body);
    if (status >= 400) throw new Error(answer.error);
    return answer;
  };
  /** @type {(...parameters: Parameters<typeof call>) => Promise<void>} */
  const perform = async (...parameters) => {
    await call(...parameters);
  };
  /** @param {string} queue */
  const messages = async (queue) => {
    const all = [];
    for (let after = ""; ; ) {
      const page = await call("GET", `${pathOf(queue, "messages")}?limit=1000${after}`);
      all.push(...page.messages);
      if (page.next === null) return all;
      after = `&after=${page.next}`;
    }
  };
  /** @type {(queue: string, until: string, timeout?: string | number) => Promise<void>} */
  const wait = (queue, until, span = "10s") => {
    const timeout = typeof span === "number" ? `${span}ms` : span;
    return perform("GET", `${pathOf(queue, "wait")}?${new URLSearchParams({ until, timeout })}`);
  };
  return {
    advance: (by) => perform("POST", "clock", { advance: by }),
    addFault: (fault) => perform("POST", "faults", fault),
    async inject(fault) {
      const { id } = await call("POST", "faults", fault);
      return {
        id,
        fired: async () => (await call("GET", `faults/${id}`)).fired,
        async remove() {
          await exchange(url, "DELETE", `faults/${id}`);
        },
      };
    },
    clearFaults: () => perform("DELETE", "faults"),
    reset: () => perform("POST", "reset"),
    assignRoles: (roles) =>
      perform("PUT", "roles", { assigned: [roles].flat().join().match(/[^,]+/g) ?? [] }),
    async neededRoles() {
      /** @type {{needed: {role: string | null}[]}} */
      const { needed } = await call("GET", "roles");
      return needed.flatMap(({ role }) => role ?? []);
    },
    messages,
    requests: async () => (await call("GET", "requests")).requests,
    history: async (queue, id) =>
      (await call("GET", pathOf(queue, "messages", id, "history"))).events,
    findings: async () => (await call("GET", "findings")).findings,
    waitUntilEmpty: (queue, timeout) => wait(queue, "empty", timeout),
    async waitForMessages(queue, count, timeout) {
      await wait(queue, String(count), timeout);
      return messages(queue);
    },
  };
}

/** @param {string[]} names */
function pathOf(...names) {
  return ["queues", ...names.map(encodeURIComponent)].join("/");
}

/**
 * Does without `fetch`, which tests often replace.
 * @param {string} url
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function exchange(url, method, path, body) {
  const headers = { "content-type": "application/json" };
  const { request } = url.startsWith("https:") ? https : http;
  const call = request(`${url}${ACCOUNT}/${path}`, { method, headers, agent: false });
  const [response] = await once(call.end(JSON.stringify(body)), "response");
  return { status: response.statusCode, answer: JSON.parse((await text(response)) || "null") };
}

exports.controls = controls;
