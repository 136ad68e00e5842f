// Polls for one thing while the tab is visible. Unlike an event stream, this holds none of the
// browser's six connections, and costs the same however busy a queue is.

import { hasStatus } from "./api.js";

const MAX_REST_MS = 30_000;
const RETRY_MS = 1000;

/**
 * @template T
 * @typedef {object} Source
 * @property {() => string} subject What is wanted now; empty for nothing.
 * @property {(subject: string, signal: AbortSignal, previous?: T) => Promise<T>} load
 * @property {number} [everyMs]
 * @property {number} [restFactor] Rests this many times as long as a load took, so that a search
 *   of a huge queue leaves the server mostly idle.
 */

/** @template T */
export class Feed {
  /**
   * The last answer, which may be about an earlier subject.
   * @type {T | undefined}
   */
  last;
  /**
   * The last answer about the present subject.
   * @type {T | undefined}
   */
  value;
  /** @type {Error | undefined} */
  error;
  #subject = "";
  #controller = new AbortController();
  #timer = 0;
  #source;
  #changed;

  /**
   * @param {Source<T>} source
   * @param {() => void} changed
   */
  constructor({ subject, load, everyMs = 1000, restFactor = 1 }, changed) {
    this.#source = { subject, load, everyMs, restFactor };
    this.#changed = changed;
  }

  /** Starts afresh if something else is wanted by now. */
  follow() {
    const subject = this.#source.subject();
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.value = this.error = undefined;
    this.refresh();
  }

  async refresh() {
    this.#controller.abort();
    clearTimeout(this.#timer);
    if (!this.#subject || document.hidden) return;
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const { load, everyMs, restFactor } = this.#source;
    const start = performance.now();
    let rest = RETRY_MS;
    try {
      const value = await load(this.#subject, signal, this.value);
      if (signal.aborted) return;
      this.value = this.last = value;
      this.error = undefined;
      const took = performance.now() - start;
      rest = Math.min(Math.max(everyMs - took, took * restFactor), MAX_REST_MS);
    } catch (error) {
      if (signal.aborted) return;
      this.error = /** @type {Error} */ (error);
      // Each try without the token is a line in the server's log.
      if (hasStatus(error, 401)) rest = MAX_REST_MS;
    }
    this.#timer = setTimeout(() => this.refresh(), rest);
    this.#changed();
  }
}
