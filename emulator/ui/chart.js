// Small charts of a queue's recent history.

import { h } from "./dom.js";
import { HISTORY_MS } from "./queue.js";

/** @import { Sample, TrackedQueue } from "./queue.js" */
/** @typedef {"depth" | "rateIn" | "rateOut"} Measure */

/** A young history is stretched to this, so that a chart has a shape within seconds. */
const MIN_SPAN_MS = 15_000;

/**
 * How much time the charts of this queue cover.
 * @param {TrackedQueue} queue
 */
export function chartSpan({ history, latest }) {
  const known = latest.time - (history[0] ?? latest).time;
  return known > HISTORY_MS - 3000 ? HISTORY_MS : Math.max(known, MIN_SPAN_MS);
}

/**
 * @param {TrackedQueue} queue
 * @param {Measure[]} measures
 */
export function peak({ history }, measures) {
  return Math.max(...history.flatMap((sample) => measures.map((measure) => sample[measure])));
}

/**
 * One line for each measure, on a common scale from zero. The first is filled.
 * @param {TrackedQueue} queue
 * @param {Measure[]} measures
 */
export function chart(queue, measures) {
  const [span, top] = [chartSpan(queue), peak(queue, measures)];
  /** @param {Sample} sample */
  const x = (sample) => (100 - (100 * (queue.latest.time - sample.time)) / span).toFixed(2);
  const paths = measures.flatMap((measure, index) => {
    const points = queue.history.map(
      (s) => `${x(s)},${(100 - (92 * s[measure]) / (top || 1)).toFixed(1)}`,
    );
    const line = `M${points.join(" ")}`;
    const area = `${line} V100 H${x(queue.history[0] ?? queue.latest)}z`;
    return [
      index === 0 && h("path.area", { class: measure, d: area }),
      h("path.line", { class: measure, d: line }),
    ];
  });
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true };
  return h("svg.chart", { ...frame, class: top === 0 && "idle" }, paths);
}
