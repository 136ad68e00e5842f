// The test controls of an account: its clock, its fault rules and its data.

import { call } from "../api.js";
import { ask, attempt, once } from "../dialog.js";
import { h } from "../dom.js";
import { readDuration } from "../duration.js";
import { download } from "../files.js";
import { duration, moment } from "../format.js";
import { choices, choose, now, route } from "../store.js";
import { button, durationHint, input } from "../widgets.js";
import { addFault, faultList } from "./faults.js";
import { importState } from "./import.js";

/** @import { Child } from "../dom.js" */
/** @import { Overview } from "../store.js" */

const STEPS = ["30s", "5m", "1h", "1d"];

/** @param {Overview} overview */
export function controlsView({ faults, offsetMs }) {
  const ahead = offsetMs > 0 ? `${duration(offsetMs)} ahead` : "Real time";
  return [
    h("header.heading", h("h1", "Controls"), h("span.aside", `For ${route.account} only`)),
    h(
      "div.scroll.ruled",
      card(
        "Clock",
        "Skip a message's delay, lease or lifetime instead of waiting for it. Blob leases keep real time. Only a reset turns the clock back.",
        h("div.setting", h("div.clock", h("time", moment(now())), h("span.quiet", ahead))),
        h(
          "div.setting",
          h(
            "div.actions",
            STEPS.map((step) => button(`+${step}`, () => attempt(() => advance(step)))),
          ),
          advanceForm(),
          h(
            "small.understood",
            { id: "understood" },
            durationHint(choices.advance, "Such as 90s, 2h 30m or 7d", "Moves the clock ahead by"),
          ),
        ),
      ),
      card(
        "Faults",
        "Make requests fail the ways that they do in Azure. The oldest rule that matches fires.",
        faultList(faults),
        h(
          "div.setting",
          h("p.quiet", faults.length === 0 && "No rules: every request is served as usual."),
          button("Add rule", addFault, { icon: "plus" }),
        ),
      ),
      card(
        "Data",
        "An export is also a seed file, so a state that shows a bug can become a test.",
        setting(
          "Save all queues, messages, blobs and tables as JSON.",
          button("Export", exportState),
        ),
        setting("Replace them with those of an export.", button("Import", importState)),
        setting(
          "Go back to the start: seed data, real time, no faults.",
          button("Reset", reset, { class: "danger" }),
        ),
      ),
    ),
  ];
}

/**
 * @param {string} title
 * @param {string} purpose
 * @param {Child[]} content
 */
function card(title, purpose, ...content) {
  const about = h("header", h("h2", title), h("p.quiet", purpose));
  return h("section.control", { "aria-label": title }, about, h("div.card", ...content));
}

/**
 * @param {string} text
 * @param {Child} control
 */
function setting(text, control) {
  return h("div.setting", h("p", text), control);
}

function advanceForm() {
  return h(
    "form.actions",
    {
      onsubmit(event) {
        event.preventDefault();
        once("advance", () => advance(choices.advance));
      },
    },
    input("span", {
      required: true,
      size: 10,
      placeholder: "2h 30m",
      value: choices.advance,
      "aria-label": "Advance by",
      "aria-describedby": "understood",
      oninput: ({ target }) => choose({ advance: target.value }),
    }),
    h("button.button", "Advance"),
  );
}

/** @param {string} typed */
async function advance(typed) {
  const { span, words } = readDuration(typed);
  await call("POST", `${route.account}/clock`, { advance: span }).catch((error) => {
    throw new Error(error.message.replace(/^advance: /, ""));
  });
  return `Advanced the clock by ${words}`;
}

function exportState() {
  const { account } = route;
  once(`export ${account}`, async () => {
    await download(`${account}/state`, `${account}.json`);
    return `Exported ${account}.json`;
  });
}

function reset() {
  const { account } = route;
  ask({
    title: `Reset ${account}?`,
    body: () =>
      h(
        "p",
        "This deletes all queues, messages, containers, blobs, tables, fault rules, findings and logged requests, turns the clock back, and loads the seed data again.",
      ),
    verb: "Reset account",
    destroys: true,
    async action() {
      await call("POST", `${account}/reset`);
      return `Reset ${account}`;
    },
  });
}
