// Where a blob is: in the control API, on this page, and as a URL in a message.

import { query } from "./api.js";
import { unescaped } from "./json.js";
import { spellRoute } from "./route.js";
import { directory } from "./store.js";

/** @import { Account } from "./api.js" */
/** @typedef {{account: string, container: string, name: string}} BlobAddress */

const MAX_LINKS = 10;
/** Between quotes a URL may hold blanks, which some SDKs leave as they are. */
const URLS = /(?<=")https?:\/\/[^"\\\n]+(?=")|https?:\/\/[^\s"<>\\]*[^\s"<>\\.,;:!?')\]}]/g;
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
 * This server's blobs whose URLs the text holds.
 * @param {string} text
 */
export function blobsIn(text) {
  const addresses = (unescaped(text).match(URLS) ?? []).flatMap((url) => addressOf(url) ?? []);
  return [...new Map(addresses.map((each) => [blobLink(each), each])).values()].slice(0, MAX_LINKS);
}
