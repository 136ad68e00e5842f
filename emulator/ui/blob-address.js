// Where a blob is: in the control API, on this page, and as a URL in a message.

import { query } from "./api.js";
import { unescaped } from "./json.js";
import { spellRoute } from "./route.js";
import { directory } from "./store.js";

/** @import { Account } from "./api.js" */
/** @typedef {{account: string, container: string, name: string}} BlobAddress */

const MAX_LINKS = 10;
const MAX_GUESSES = 6;
/** All that could be part of a URL, since some SDKs leave blanks and quotes as they are. */
const URLS = /https?:\/\/(?:(?!https?:\/\/)[^"<>\\\r\n]){1,2048}/g;
/** Where a URL may end, and the text around it go on. */
const ENDS = /[.:!?]*(?=[\s',;|)\]}]|$)/g;
/** As the control API's rule for hosts. */
const LOCAL_HOST = /^(127(\.\d+){3}|\[::1\]|[^.]+|.+\.(localhost|local|internal))$/;

/**
 * @param {"blob" | "content"} part
 * @param {BlobAddress} address
 */
export function blobPath(part, { account, container, name }) {
  return `${account}/containers/${container}/${part}?${query({ name })}`;
}

/** @param {string} name */
export function folderOf(name) {
  return name.slice(0, name.lastIndexOf("/") + 1);
}

/** @param {BlobAddress} address */
export function blobLink({ account, container, name }) {
  return spellRoute({ account, container, search: folderOf(name), open: name });
}

/** @param {Account} account */
export function blobEndpoint({ connectionString }) {
  return connectionString.match(/BlobEndpoint=([^;]+)/)?.[1] ?? "";
}

/**
 * Containers and port mappings give this server many names and ports, so any local URL will do
 * that names one of its accounts and is not the queue service's.
 * @param {string} text
 * @returns {BlobAddress | undefined}
 */
function addressOf(text) {
  try {
    const { hostname, port, pathname } = new URL(text);
    const isLocal = hostname === location.hostname || LOCAL_HOST.test(hostname);
    const inHost = hostname.match(/^([^.]+)\.blob\./)?.[1];
    const path = decodeURIComponent(inHost ? `/${inHost}${pathname}` : pathname);
    const [, first, container, name] = path.match(/^\/([^/]+)\/([a-z\d$-]{3,63})\/(.+)$/) ?? [];
    const account = directory.last?.accounts.find((each) => each.name === first)?.name;
    if (!isLocal || port === location.port || !account || !container || !name) return undefined;
    return { account, container, name };
  } catch {
    return undefined;
  }
}

/**
 * For each URL of this server in the text, the blobs that it may mean, the shortest first.
 * @param {string} text
 */
export function blobsIn(text) {
  const urls = [...new Set(unescaped(text).match(URLS))].filter(addressOf).slice(0, MAX_LINKS);
  return urls.map((url) => {
    const guesses = [...url.matchAll(ENDS)].flatMap(
      ({ index }) => addressOf(url.slice(0, index)) ?? [],
    );
    const distinct = [...new Map(guesses.map((each) => [each.name, each])).values()];
    return distinct.filter((_, index) => index < MAX_GUESSES || index === distinct.length - 1);
  });
}
