// Small charts of a queue's last two minutes, which the server keeps.

import { get, query } from "./api.js";
import { h } from "./dom.js";
import { feed, queueNamed, route } from "./store.js";

/** @import { Trend } from "./api.js" */
/** @import { Feed } from "./feed.js" */
/** @typedef {"depth" | "arrived" | "left"} Measure */

/** As the server's rates, which would otherwise jump with each message. */
const RATE_SECONDS = 5;

/** @type {string[]} */
let inSight = [];

/** @type {Feed<{account: string, trends: Record<string, Trend>}>} */
export const trends = feed({
  subject: () => (route.view === "queues" ? `${route.account} ${queueNamed()?.name}` : ""),
  async load(_, signal) {
    const { account } = route;
    const queues = queueNamed()?.name ?? inSight.filter(queueNamed).join();
    const answer = queues && (await get(`${account}/trends?${query({ queues })}`, signal));
    return { account, trends: {}, ...answer };
  },
});

/** @param {string[]} queues Those whose rows the list has drawn. */
export function wantTrends(queues) {
  inSight = queues;
}

/**
 * @param {string} queue
 * @param {Measure} measure
 */
function series(queue, measure) {
  const known = trends.last?.account === route.account ? trends.last.trends : {};
  const values = known[queue]?.[measure] ?? [0, 0, 0];
  if (measure === "depth") return values;
  /** @param {number} end */
  const sum = (end) =>
    values.slice(Math.max(end - RATE_SECONDS, 0), end).reduce((total, each) => total + each, 0);
  // The last second is not over.
  return values.slice(0, -1).map((_, index) => sum(index + 1) / RATE_SECONDS);
}

/**
 * @param {string} queue
 * @param {Measure[]} measures
 */
export function peak(queue, measures) {
  return Math.max(...measures.flatMap((measure) => series(queue, measure)));
}

/**
 * One line for each measure, on a common scale from zero. The first is filled.
 * @param {string} queue
 * @param {Measure[]} measures
 */
export function chart(queue, measures) {
  const top = peak(queue, measures);
  const paths = measures.flatMap((measure, index) => {
    const points = series(queue, measure).flatMap((value, second, all) => {
      if (value === all[second - 1] && value === all[second + 1]) return [];
      const [x, y] = [(100 * second) / (all.length - 1), 100 - (92 * value) / (top || 1)];
      return `${x.toFixed(1)},${y.toFixed(1)}`;
    });
    const line = `M${points.join(" ")}`;
    return [
      index === 0 && h("path.area", { class: measure, d: `${line} V100 H0z` }),
      h("path.line", { class: measure, d: line }),
    ];
  });
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true };
  return h("svg.chart", { ...frame, class: top === 0 && "idle" }, paths);
}
