// The page's state: where the user is, and the feeds that keep what is shown there current.

import { get, hasStatus } from "./api.js";
import { Feed } from "./feed.js";
import { judge } from "./queue.js";
import { parseRoute, spellRoute } from "./route.js";

/** @import { Account, Fault, Finding, Queue, Server } from "./api.js" */
/** @import { JudgedQueue } from "./queue.js" */
/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Overview
 * @property {JudgedQueue[]} queues
 * @property {Map<string, JudgedQueue>} byName
 * @property {number} poison The messages in poison queues.
 * @property {Finding[]} findings
 * @property {Fault[]} faults
 * @property {number} offsetMs How far the account's clock has been advanced.
 * @property {number} leadMs How far it is ahead of the browser's.
 */

/** After this long without an answer, the server counts as down. */
const PATIENCE_MS = 10_000;

/** Sends `change` whenever the page needs drawing. */
export const updates = new EventTarget();

export let route = parseRoute(location.hash);

/** Choices that are not worth a place in the address, or must not have one. */
export const choices = { format: "", language: "", advance: "", key: "" };

/** @type {Pick<Feed<unknown>, "follow" | "refresh">[]} */
const feeds = [];

/**
 * Makes a feed that follows the address.
 * @template T
 * @param {import("./feed.js").Source<T>} source
 */
export function feed(source) {
  const made = new Feed(source, changed);
  feeds.push(made);
  return made;
}

/** @type {Feed<{accounts: Account[], server: Server}>} */
export const directory = feed({
  // Asks again at once for an account that may be new.
  subject: () => `for ${route.account}`,
  everyMs: 3000,
  load: (_, signal) => get("", impatient(signal)),
});

/** @type {Feed<Overview>} */
export const overview = feed({
  subject: () => currentAccount()?.name ?? "",
  restFactor: 3,
  async load(account, signal) {
    /** @type {(part: string) => Promise<any>} */
    const part = (name) => get(`${account}/${name}`, impatient(signal));
    /** @type {Promise<{now: string, offsetSeconds: number}>} */
    const clock = part("clock");
    /** @type {[{queues: Queue[]}, {findings: Finding[]}, {faults: Fault[]}, number]} */
    const [listing, { findings }, { faults }, leadMs] = await Promise.all([
      part("queues?flow=true"),
      part("findings"),
      part("faults"),
      clock.then(({ now }) => Date.parse(now) - Date.now()),
    ]);
    const queues = judge(listing.queues, findings, Date.now() + leadMs);
    return {
      queues,
      byName: new Map(queues.map((queue) => [queue.name, queue])),
      poison: queues.reduce((sum, { poison, depth }) => sum + (poison ? depth : 0), 0),
      findings,
      faults,
      offsetMs: (await clock).offsetSeconds * 1000,
      leadMs,
    };
  },
});

/** @param {AbortSignal} signal */
function impatient(signal) {
  return AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
}

export function currentAccount() {
  return directory.last?.accounts.find(({ name }) => name === route.account);
}

export function queueNamed(name = route.queue) {
  return overview.value?.byName.get(name);
}

export function queuePath(queue = route.queue) {
  return `${route.account}/queues/${queue}`;
}

/** The time on the account's clock. */
export function now() {
  return Date.now() + (overview.value?.leadMs ?? 0);
}

/** Why nothing can be shown, if so. A 404 only means that the account has just been removed. */
export function outage() {
  return [directory.error, overview.error].find((error) => error && !hasStatus(error, 404));
}

/**
 * The address of the present view with some parts changed.
 * @param {Partial<Route>} changes
 */
export function here(changes) {
  return spellRoute({ ...route, ...changes });
}

/**
 * The address of another view of this account.
 * @param {Partial<Route>} place
 */
export function at(place) {
  return spellRoute({ account: route.account, ...place });
}

/**
 * Changes the address without adding a step for the back button.
 * @param {string} hash
 */
export function replace(hash) {
  history.replaceState(null, "", hash);
  changed();
}

/** @param {Partial<typeof choices>} changes */
export function choose(changes) {
  Object.assign(choices, changes);
  changed();
}

export function changed() {
  route = parseRoute(location.hash);
  const usual = directory.last?.accounts.find(({ configured }) => configured);
  if (usual && !route.account) {
    replace(spellRoute({ account: usual.name }));
    return;
  }
  for (const each of feeds) each.follow();
  updates.dispatchEvent(new Event("change"));
}

/** Polls at once, and settles when the page is current. */
export function refresh() {
  return Promise.all(feeds.map((each) => each.refresh()));
}
