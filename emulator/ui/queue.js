// What follows from the list of queues: depth, rates over time, and which is whose poison queue.

/** @import { Queue } from "./api.js" */

/**
 * Rates are messages a second.
 * @typedef {{time: number, depth: number, arrivals: number, rateIn: number, rateOut: number}} Sample
 */
/** @typedef {Queue & {history: Sample[], latest: Sample}} TrackedQueue */

export const HISTORY_MS = 120_000;
/** Rates are averages over about this long, or they would jump with each message. */
const RATE_MS = 5000;

/** @param {Queue} queue */
export function depth({ ready, delayed, leased }) {
  return ready + delayed + leased;
}

/**
 * The queue whose failed messages this one holds, by the convention of Azure Functions.
 * @param {string} name
 */
export function sourceOf(name) {
  return name.match(/^(.{3,})-poison$/)?.[1];
}

/** @param {Queue} queue */
export function holdsPoison(queue) {
  return sourceOf(queue.name) !== undefined && depth(queue) > 0;
}

/**
 * Adds a sample to each queue's history, and puts each poison queue right after its source.
 * @param {Queue[]} queues
 * @param {TrackedQueue[]} earlier
 * @param {number} time
 * @returns {TrackedQueue[]}
 */
export function withHistory(queues, earlier, time) {
  const known = new Map(earlier.map((queue) => [queue.name, queue]));
  const tracked = queues.map((queue) => {
    const before = known.get(queue.name);
    // Fewer arrivals than before mean a new queue under the old name.
    const samples = before && before.arrivals <= queue.arrivals ? before.history : [];
    const history = samples.filter((sample) => sample.time > time - HISTORY_MS);
    const latest = { time, depth: depth(queue), arrivals: queue.arrivals, rateIn: 0, rateOut: 0 };
    const base = history.findLast((sample) => sample.time <= time - RATE_MS) ?? history[0];
    if (base) {
      const seconds = Math.max(time - base.time, 1000) / 1000;
      const arrived = latest.arrivals - base.arrivals;
      latest.rateIn = arrived / seconds;
      latest.rateOut = Math.max(arrived - (latest.depth - base.depth), 0) / seconds;
    }
    // The first sample had none before it to give it a rate.
    if (base && samples.length === 1) [base.rateIn, base.rateOut] = [latest.rateIn, latest.rateOut];
    return { ...queue, history: [...history, latest], latest };
  });
  /** @param {Queue} queue */
  const place = ({ name }) => name.replace(/-poison$/, " ");
  return tracked.sort((left, right) => (place(left) < place(right) ? -1 : 1));
}
