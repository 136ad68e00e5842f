// A message's history, as a timeline.

import { h } from "../dom.js";
import { count, duration, moment, plural, timeOfDay } from "../format.js";
import { at, route } from "../store.js";

/** @import { Step } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { History } from "../message-feeds.js" */

/** Of a longer history, the middle is left out. */
const STEPS_AT_EACH_END = 15;
const MISHAPS = ["lapsed", "refused", "poisoned", "expired"];

/**
 * @param {Step} step
 * @param {string} queue
 * @returns {Child}
 */
function describe({ type, attempt, leaseSeconds = 0 }, queue) {
  const lease = duration(leaseSeconds * 1000);
  const copy = h(
    "a",
    { href: at({ queue: `${queue}-poison`, open: route.open }) },
    `${queue}-poison`,
  );
  /** @type {Record<string, Child>} */
  const words = {
    put: `Put on ${queue}`,
    received: `Attempt ${count(attempt)}: received for ${lease}`,
    updated: leaseSeconds ? `Updated, and hidden for ${lease}` : "Updated, and made visible",
    lapsed: "The lease ran out",
    refused: "A delete or update failed, as its pop receipt was stale",
    duplicated: "Deleted, but a fault kept it for one more delivery",
    poisoned: queue === route.queue ? ["Given up on, and moved to ", copy] : "Given up on",
    deleted: `Deleted from ${queue}`,
    expired: "Expired",
    cleared: `Lost when ${queue} was cleared or deleted`,
  };
  return words[type] ?? type;
}

/** @param {History[]} histories */
export function timeline(histories) {
  const steps = histories
    .flatMap(({ queue, events }) => events.map((step) => ({ queue, step })))
    .sort((left, right) => Date.parse(left.step.time) - Date.parse(right.step.time));
  const items = steps.map(({ queue, step }, index) =>
    h(
      "li",
      { class: MISHAPS.includes(step.type) && "mishap" },
      h("span.step", describe(step, queue)),
      h("time", { datetime: step.time, title: moment(step.time) }, timeOfDay(step.time)),
      step.client !== steps[index - 1]?.step.client &&
        step.client &&
        h("small", `By ${step.client}`),
    ),
  );
  const middle = items.length - 2 * STEPS_AT_EACH_END;
  if (middle > 1) {
    items.splice(STEPS_AT_EACH_END, middle, h("li.quiet", plural(middle, "more event")));
  }
  return (
    items.length > 0 &&
    h(
      "section",
      h("h3", "History"),
      histories.some(({ complete }) => !complete) &&
        h("p.quiet", "Events from before a start or an import, or from long ago, are not known."),
      h("ol.timeline", items),
    )
  );
}
