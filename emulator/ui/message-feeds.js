// The feeds of one queue's view: a page of messages, the open one, and what is known about it.

import { find, get, query } from "./api.js";
import { blobLink, blobPath, blobsIn } from "./blob-address.js";
import { readMessage } from "./decode.js";
import { sourceOf } from "./queue.js";
import { feed, overview, queueNamed, queuePath, route } from "./store.js";

/** @import { Message, Step, StoredBlob } from "./api.js" */
/** @import { BlobAddress } from "./blob-address.js" */
/** @import { Reading } from "./decode.js" */
/** @import { Feed } from "./feed.js" */

/** @typedef {Message & {reading: Reading}} ReadMessage */
/**
 * @typedef {object} Page
 * @property {string} path Of its queue.
 * @property {ReadMessage[]} messages
 * @property {string | null} next
 * @property {number} [total] How many a search has found.
 */
/** @typedef {{queue: string, events: Step[], complete: boolean}} History */

export const PAGE_SIZE = 50;

export function pageNumber() {
  return /^[1-9]\d{0,8}$/.test(route.page) ? Number(route.page) : 1;
}

/** With an invisible character in the place of the number that the page shows for it. */
export function searched() {
  /** @type {(shown: string, hex: string) => string} */
  const hidden = (shown, hex) => {
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return /[\p{C}\p{Z}]/u.test(character) ? character : shown;
  };
  return route.search.trim().replace(/U\+([\dA-F]{4})(?: (?=U\+))?/g, hidden);
}

/**
 * @param {Message} message
 * @param {ReadMessage} [earlier] Saves unpacking the same text each second.
 * @returns {Promise<ReadMessage>}
 */
async function withReading(message, earlier) {
  const isSame = earlier?.text === message.text;
  return { ...message, reading: isSame ? earlier.reading : await readMessage(message.text) };
}

/** @type {Feed<Page>} */
export const page = feed({
  subject() {
    const [state, search] = [route.show, searched()];
    const skip = (pageNumber() - 1) * PAGE_SIZE;
    const options = query({ limit: PAGE_SIZE, state, search, skip, count: search !== "" });
    return queueNamed() ? `${queuePath()}/messages?${options}` : "";
  },
  restFactor: 5,
  async load(url, signal, previous) {
    const path = queuePath();
    /** @type {Page} */
    const listing = await get(url, signal);
    const earlier = new Map(previous?.messages.map((message) => [message.id, message]));
    const read = listing.messages.map((message) => withReading(message, earlier.get(message.id)));
    return { ...listing, path, messages: await Promise.all(read) };
  },
});

/**
 * A poison message also answers to the id that it had in its own queue.
 * @param {Message} message
 */
export function isOpen({ id, poison }) {
  return id === route.open || poison?.id === route.open;
}

function openPath() {
  return overview.value && route.queue && route.open ? `${queuePath()}/messages/${route.open}` : "";
}

/**
 * It stays readable after a worker has deleted it.
 * @type {Feed<{message?: ReadMessage, gone?: boolean}>}
 */
const opened = feed({
  subject: openPath,
  restFactor: 5,
  async load(url, signal, previous) {
    const listed = page.value?.messages.find(isOpen);
    if (listed) return { message: listed };
    if (previous?.gone) return previous;
    /** @type {Message | undefined} */
    const message = await find(url, signal);
    if (!message) return { ...previous, gone: true };
    return { message: await withReading(message, previous?.message) };
  },
});

export function openMessage() {
  const listed = page.value?.messages.find(isOpen);
  return listed ? { message: listed } : (opened.value ?? {});
}

/**
 * Of a poison message, first the one in its source queue.
 * @type {Feed<History[]>}
 */
export const histories = feed({
  subject: () => openPath() && `${openPath()} ${openMessage().message?.poison?.id}`,
  restFactor: 5,
  async load(_, signal) {
    const { message } = openMessage();
    const places = [
      [sourceOf(route.queue), message?.poison?.id],
      [route.queue, message?.id ?? route.open],
    ];
    const told = places.map(async ([queue, id]) => {
      if (!queue || !id) return [];
      /** @type {History | undefined} */
      const history = await find(`${queuePath(queue)}/messages/${id}/history`, signal);
      return history ? { ...history, queue } : [];
    });
    return (await Promise.all(told)).flat();
  },
});

/**
 * The blobs whose URLs the open message holds.
 * @type {Feed<(BlobAddress & {blob: StoredBlob | undefined})[]>}
 */
export const linkedBlobs = feed({
  subject: () => (openPath() && openMessage().message?.reading.text) || "",
  everyMs: 3000,
  async load(text, signal) {
    const links = blobsIn(text).map(async (guesses) => {
      for (const address of guesses.toReversed()) {
        /** @type {StoredBlob | undefined} */
        const blob = await find(blobPath("blob", address), signal);
        if (blob || address === guesses[0]) return { ...address, blob };
      }
      return [];
    });
    const found = (await Promise.all(links)).flat();
    return [...new Map(found.map((link) => [blobLink(link), link])).values()];
  },
});
