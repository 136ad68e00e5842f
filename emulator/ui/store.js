// The page's state: where the user is, and the feeds that keep what is shown there current.

import { get, hasStatus } from "./api.js";
import { decodeBase64 } from "./decode.js";
import { Feed } from "./feed.js";
import { withHistory } from "./queue.js";
import { parseRoute, spellRoute } from "./route.js";

/** @import { Account, Fault, LoggedRequest, Message, Queue } from "./api.js" */
/** @import { TrackedQueue } from "./queue.js" */
/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Overview
 * @property {TrackedQueue[]} queues
 * @property {Fault[]} faults
 * @property {number} offsetMs How far the account's clock has been advanced.
 * @property {number} leadMs How far it is ahead of the browser's.
 */
/** @typedef {Message & {decoded: string | undefined}} ListedMessage */
/** @typedef {{path: string, messages: ListedMessage[], next: string | null}} Page */

const PAGE_SIZE = 50;
/** After this long without an answer, the server counts as down. */
const PATIENCE_MS = 10_000;

/** Sends `change` whenever the page needs drawing. */
export const updates = new EventTarget();

export let route = parseRoute(location.hash);

/** Choices that are not worth a place in the address. */
export const choices = { logPaused: false, format: "", language: "" };

/** @type {Feed<Account[]>} */
export const accounts = new Feed(
  {
    // Asks again at once for an account that may be new.
    subject: () => `for ${route.account}`,
    everyMs: 3000,
    async load(_, signal) {
      /** @type {{accounts: Account[]}} */
      const answer = await get("", impatient(signal));
      return answer.accounts;
    },
  },
  changed,
);

/** @type {Feed<Overview>} */
export const overview = new Feed(
  {
    subject: () => currentAccount()?.name ?? "",
    async load(account, signal, previous) {
      /** @type {[{queues: Queue[]}, {faults: Fault[]}, {now: string, offsetSeconds: number}]} */
      const [{ queues }, { faults }, clock] = await Promise.all([
        get(`${account}/queues`, impatient(signal)),
        get(`${account}/faults`, impatient(signal)),
        get(`${account}/clock`, impatient(signal)),
      ]);
      return {
        queues: withHistory(queues, previous?.queues ?? [], Date.now()),
        faults,
        offsetMs: clock.offsetSeconds * 1000,
        leadMs: Date.parse(clock.now) - Date.now(),
      };
    },
  },
  changed,
);

/** @type {Feed<Page>} */
export const page = new Feed(
  {
    subject() {
      const options = { limit: `${PAGE_SIZE}`, state: route.show, search: route.search };
      const given = Object.entries({ ...options, after: route.after }).filter(([, text]) => text);
      return currentQueue() ? `${queuePath()}/messages?${new URLSearchParams(given)}` : "";
    },
    restFactor: 5,
    async load(url, signal) {
      const path = queuePath();
      /** @type {{messages: Message[], next: string | null}} */
      const { messages, next } = await get(url, signal);
      const listed = messages.map((each) => ({ ...each, decoded: decodeBase64(each.text) }));
      return { path, messages: listed, next };
    },
  },
  changed,
);

/**
 * The open message. It stays readable after a worker has deleted it.
 * @type {Feed<{message?: Message, gone?: boolean}>}
 */
export const opened = new Feed(
  {
    subject: () => (currentQueue() && route.open ? `${queuePath()}/messages/${route.open}` : ""),
    restFactor: 5,
    async load(url, signal, previous) {
      const listed = listedMessage();
      if (listed) return { message: listed };
      if (previous?.gone) return previous;
      try {
        return { message: /** @type {Message} */ (await get(url, signal)) };
      } catch (error) {
        if (hasStatus(error, 404)) return { ...previous, gone: true };
        throw error;
      }
    },
  },
  changed,
);

/**
 * Newest first.
 * @type {Feed<LoggedRequest[]>}
 */
export const log = new Feed(
  {
    subject: () => (route.view === "requests" && currentAccount() ? route.account : ""),
    async load(account, signal, previous) {
      /** @type {{requests: LoggedRequest[]}} */
      const { requests } = await get(`${account}/requests`, signal);
      if (previous && choices.logPaused) return previous;
      // The open request stays after the server's log has moved on.
      const open = previous?.find(isOpenRequest);
      if (open && !requests.some(isOpenRequest)) requests.unshift(open);
      return requests.reverse();
    },
  },
  changed,
);

const FEEDS = [accounts, overview, page, opened, log];

/** @param {AbortSignal} signal */
function impatient(signal) {
  return AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
}

export function currentAccount() {
  return accounts.last?.find(({ name }) => name === route.account);
}

export function currentQueue() {
  return overview.value?.queues.find(({ name }) => name === route.queue);
}

export function queuePath(queue = route.queue) {
  return `${route.account}/queues/${queue}`;
}

export function listedMessage() {
  return page.value?.messages.find(({ id }) => id === route.open);
}

/** @param {LoggedRequest} request */
export function isOpenRequest(request) {
  return `${request.sequence}` === route.open;
}

/** The time on the account's clock. */
export function now() {
  return Date.now() + (overview.value?.leadMs ?? 0);
}

/** Why nothing can be shown, if so. A 404 only means that the account has just been removed. */
export function outage() {
  return [accounts.error, overview.error].find((error) => error && !hasStatus(error, 404));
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
  const usual = accounts.last?.find(({ configured }) => configured);
  if (usual && !route.account) {
    replace(spellRoute({ account: usual.name }));
    return;
  }
  for (const feed of FEEDS) feed.follow();
  updates.dispatchEvent(new Event("change"));
}

/** Polls at once, and settles when the queues are current. */
export function refresh() {
  for (const feed of FEEDS) if (feed !== overview) feed.refresh();
  return overview.refresh();
}
