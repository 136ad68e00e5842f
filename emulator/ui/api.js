// Calls the control API, and names the shapes of its answers.

/** @typedef {{name: string, connectionString: string, configured: boolean}} Account */
/** @typedef {"queue" | "blob" | "table"} Service */
/** @typedef {"ready" | "delayed" | "leased"} State */
/** @typedef {{services: Service[], certificate: string | null}} Server */
/**
 * @typedef {Record<State, number> & {
 *   name: string,
 *   rateIn: number,
 *   rateOut: number,
 *   oldestReadyTime: string | null,
 *   metadata: Record<string, string>,
 * }} Queue
 */
/** @typedef {Record<"depth" | "arrived" | "left", number[]>} Trend A value for each second. */
/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} text
 * @property {State} state
 * @property {number} dequeueCount
 * @property {string} insertionTime
 * @property {string | null} expirationTime
 * @property {string} nextVisibleTime
 * @property {{id: string, attempts: number, reason: string}} [poison]
 */
/**
 * @typedef {object} Step An event in a message's history.
 * @property {string} type
 * @property {string} time
 * @property {number} attempt
 * @property {string | null} client
 * @property {number} [leaseSeconds]
 */
/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string | null} queue
 * @property {number} count
 * @property {string[]} messageIds
 * @property {string} what
 * @property {string} cure
 */
/** @typedef {{state: string, until: string | null}} Lease */
/**
 * @typedef {object} Stored What containers and blobs have in common.
 * @property {string} name
 * @property {number} bytes
 * @property {string} lastModified
 * @property {Lease} lease
 * @property {Record<string, string>} metadata
 */
/** @typedef {Stored & {blobs: number, publicAccess: string | null}} Container */
/**
 * @typedef {Stored & {
 *   etag: string,
 *   tags: Record<string, string>,
 *   contentType?: string,
 *   contentEncoding?: string,
 * }} StoredBlob
 */
/**
 * @typedef {object} Fault
 * @property {number} id
 * @property {string} effect
 * @property {string} [operation]
 * @property {string} [queue]
 * @property {string} [container]
 * @property {string} [table]
 * @property {Service} [service] Always there for Blob and Table.
 * @property {string} [code]
 * @property {string} [delay]
 * @property {number} [rate]
 * @property {number} [times]
 * @property {number} [probability]
 * @property {number} fired
 * @property {boolean} active
 */
/**
 * @typedef {object} LoggedRequest
 * @property {number} sequence
 * @property {string} time
 * @property {Service} service
 * @property {string | null} operation
 * @property {string | null} queue
 * @property {string | null} [container]
 * @property {string | null} [blob]
 * @property {string | null} [table]
 * @property {string | null} [entity] Its two keys, with a slash between them.
 * @property {string} [requestLine] Verb and path, if they name no operation.
 * @property {number | null} status Null if a fault closed the connection.
 * @property {number} durationMicros
 * @property {string | null} errorCode
 * @property {string | null} reason
 * @property {{id: number, effect: string} | null} fault
 */

/** @type {readonly State[]} */
export const STATES = ["ready", "delayed", "leased"];

const TOKEN = "linarite-control-token";

/** An answer other than success. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export function hasStatus(error, status) {
  return error instanceof Refusal && error.status === status;
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

/**
 * @param {string} method
 * @param {string} path Below `v1/accounts/`; `../requests` leaves that.
 * @param {object} [body] A file, or a value to send as JSON.
 * @param {AbortSignal} [signal]
 */
export async function call(method, path, body, signal) {
  const response = await fetch(`v1/accounts/${path}`, {
    method,
    headers: hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {},
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal,
  }).catch((cause) => {
    throw new Error("the server does not answer", { cause });
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { error } = await response.json().catch(() => ({ error: `status ${response.status}` }));
  // A position in JSON means something only to someone who wrote that JSON.
  const why = body instanceof Blob ? error : error.replace(/ at line \d+ column \d+$/, "");
  throw new Refusal(response.status, why);
}

/**
 * @template T
 * @param {string} path Below `v1/accounts/`.
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  return (await call("GET", path, undefined, signal)).json();
}

/**
 * The same, but gives nothing for what does not exist.
 * @template T
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<T | undefined>}
 */
export function find(path, signal) {
  return get(path, signal).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
  });
}

/**
 * A query string of the options that have a value.
 * @param {Record<string, string | number | boolean>} options
 */
export function query(options) {
  const given = Object.entries(options).filter(([, value]) => value);
  return `${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`;
}
