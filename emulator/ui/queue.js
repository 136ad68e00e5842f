// What follows from the list of queues: which are in trouble, and in what order they come.

/** @import { Finding, Queue } from "./api.js" */

/**
 * @typedef {object} Verdict
 * @property {number} depth
 * @property {number} oldest The age of the oldest ready message in ms, or -1.
 * @property {boolean} poison Whether it holds failed messages.
 * @property {number} findings
 * @property {boolean} backlog
 */
/** @typedef {Queue & Verdict} JudgedQueue */

/** A queue is backing up if this many messages are ready, or if one is this old. */
export const BACKLOG = { ready: 100, ms: 300_000 };

/** @type {Record<string, (left: JudgedQueue, right: JudgedQueue) => number>} */
const ORDERS = {
  name: (left, right) => (place(left) < place(right) ? -1 : 1),
  trouble: (left, right) =>
    gravity(left) - gravity(right) ||
    (gravity(left) && (left.ready - right.ready || left.depth - right.depth)),
  ready: (left, right) => left.ready - right.ready,
  oldest: (left, right) => left.oldest - right.oldest,
  delayed: (left, right) => left.delayed - right.delayed,
  leased: (left, right) => left.leased - right.leased,
  depth: (left, right) => left.depth - right.depth,
  in: (left, right) => left.rateIn - right.rateIn,
  out: (left, right) => left.rateOut - right.rateOut,
  growth: (left, right) => left.rateIn - left.rateOut - (right.rateIn - right.rateOut),
};

/**
 * The queue whose failed messages this one holds, by the convention of Azure Functions.
 * @param {string} name
 */
export function sourceOf(name) {
  return name.match(/^(.{3,})-poison$/)?.[1];
}

/**
 * Puts a poison queue right after its source.
 * @param {Queue} queue
 */
function place({ name }) {
  return name.endsWith("-poison") ? `${name.slice(0, -7)} ` : name;
}

/** @param {JudgedQueue} queue */
function gravity({ poison, findings, backlog }) {
  return poison ? 3 : findings ? 2 : Number(backlog);
}

/**
 * A rule that has not fired yet is a finding only once a test is over.
 * @param {Finding} finding
 */
export function isMistake({ kind }) {
  return kind !== "unused-fault";
}

/**
 * In the order of their names.
 * @param {Queue[]} queues
 * @param {Finding[]} findings
 * @param {number} now By the account's clock.
 * @returns {JudgedQueue[]}
 */
export function judge(queues, findings, now) {
  const mistakes = Map.groupBy(findings.filter(isMistake), ({ queue }) => queue);
  const judged = queues.map((queue) => {
    const { name, ready, delayed, leased, oldestReadyTime } = queue;
    const depth = ready + delayed + leased;
    const oldest = oldestReadyTime ? Math.max(now - Date.parse(oldestReadyTime), 0) : -1;
    const poison = depth > 0 && sourceOf(name) !== undefined;
    const backlog = !poison && (ready >= BACKLOG.ready || oldest >= BACKLOG.ms);
    const findings = mistakes.get(name)?.length ?? 0;
    return Object.assign(queue, { depth, oldest, poison, findings, backlog });
  });
  return judged.sort(ORDERS.name);
}

/**
 * The order that an address asks for; trouble first if it names none.
 * @param {string} sort
 */
export function orderOf(sort) {
  return Object.hasOwn(ORDERS, sort.replace(/^-/, "")) ? sort : "-trouble";
}

/**
 * Queues that tie keep their order.
 * @param {JudgedQueue[]} queues
 * @param {string} order
 */
export function sorted(queues, order) {
  const [compare, sign] = [ORDERS[order.replace(/^-/, "")], order.startsWith("-") ? -1 : 1];
  return queues.toSorted((left, right) => sign * (compare?.(left, right) ?? 0));
}
