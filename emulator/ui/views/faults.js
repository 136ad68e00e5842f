// Fault rules: in words, as a list, and the form that adds one.

import { call } from "../api.js";
import { ask, once } from "../dialog.js";
import { h } from "../dom.js";
import { readDuration } from "../duration.js";
import { capitalised, count, plural } from "../format.js";
import { route } from "../store.js";
import { durationHint, field, iconButton, input } from "../widgets.js";

/** @import { Fault, Service } from "../api.js" */
/** @import { Values } from "../dialog.js" */

/** @type {Record<string, {label: string, hint: string}>} */
const EFFECTS = {
  error: { label: "Fail", hint: "Answers with an error instead of performing the operation." },
  delay: { label: "Delay", hint: "Waits, then performs the operation." },
  throttle: {
    label: "Throttle",
    hint: "Answers ServerBusy beyond a rate, for each queue, container or table.",
  },
  disconnect: { label: "Disconnect", hint: "Closes the connection instead of performing it." },
  "drop-reply": { label: "Drop the reply", hint: "Performs it, then closes without an answer." },
  duplicate: { label: "Deliver twice", hint: "Delivers received messages once more." },
  reorder: { label: "Reorder", hint: "Delivers messages out of order." },
  "short-page": { label: "Shorten the page", hint: "Ends a page early, with a continuation." },
};
/**
 * The effects that suit only some operations of one service.
 * @type {Record<string, {service: Service, operations: string[]}>}
 */
const NARROW_EFFECTS = {
  duplicate: { service: "queue", operations: ["GetMessages"] },
  reorder: { service: "queue", operations: ["GetMessages"] },
  "short-page": { service: "table", operations: ["QueryEntities", "QueryTables"] },
};
/** The field that names what each service holds, and an example for it. */
const RESOURCES = /** @type {const} */ ({
  queue: ["queue", "orders-*"],
  blob: ["container", "uploads-*"],
  table: ["table", "jobs*"],
});
const CODES = ["ServerBusy", "OperationTimedOut", "InternalError"];
const OPERATIONS = {
  queue: `PutMessage GetMessages PeekMessages UpdateMessage DeleteMessage ClearMessages
    CreateQueue DeleteQueue GetQueueMetadata SetQueueMetadata GetQueueAcl SetQueueAcl ListQueues`,
  blob: `PutBlob GetBlob DeleteBlob PutBlock PutBlockList GetBlockList LeaseBlob CopyBlob
    AbortCopyBlob GetBlobProperties SetBlobProperties GetBlobMetadata SetBlobMetadata GetBlobTags
    SetBlobTags ListBlobs CreateContainer DeleteContainer GetContainerProperties
    GetContainerMetadata SetContainerMetadata GetContainerAcl SetContainerAcl LeaseContainer
    ListContainers GetAccountInfo`,
  table: `QueryEntities GetEntity InsertEntity UpdateEntity MergeEntity InsertOrReplaceEntity
    InsertOrMergeEntity DeleteEntity EntityGroupTransaction QueryTables CreateTable DeleteTable
    GetTableAcl SetTableAcl`,
  all: "GetServiceProperties SetServiceProperties GetServiceStats GetUserDelegationKey Preflight",
};

/** @param {Fault} fault */
function effectOf({ effect, code, delay, rate }) {
  const detail =
    (code && `with ${code}`) ?? (delay && `by ${delay}`) ?? (rate && `to ${count(rate)}/s`);
  return [EFFECTS[effect]?.label ?? effect, detail].filter(Boolean).join(" ");
}

/** @param {Fault} fault */
function scopeOf({ service = "queue", operation, queue, container, table, probability = 1 }) {
  const share = probability < 1 ? `${Number((probability * 100).toPrecision(6))}% of` : "all";
  const name = container ?? table;
  const target =
    queue ??
    (name ? `the ${RESOURCES[service][0]} ${name}` : `the ${capitalised(service)} service`);
  return [share, operation, "requests to", target].filter(Boolean).join(" ");
}

/** @param {Fault} fault */
export function describeFault(fault) {
  return `${effectOf(fault)} on ${scopeOf(fault)}`;
}

/** @param {Fault[]} faults */
export function faultList(faults) {
  return faults.map((fault) => {
    const { id, fired, times, active } = fault;
    const firings = times ? `${count(fired)} of ${plural(times, "time")}` : plural(fired, "time");
    return h(
      "div.setting.rule",
      { key: id, class: !active && "spent" },
      h("span.tag", `${id}`),
      h("p", h("strong", effectOf(fault)), ` on ${scopeOf(fault)}`),
      h("span.quiet", `Fired ${firings}`),
      iconButton("trash", `Remove rule ${id}`, () =>
        once(`rule ${id}`, async () => {
          await call("DELETE", `${route.account}/faults/${id}`);
          return `Removed rule ${id}`;
        }),
      ),
    );
  });
}

export function clearFaults() {
  once("rules", async () => {
    await call("DELETE", `${route.account}/faults`);
    return "No fault rules are left";
  });
}

export function addFault() {
  const { account } = route;
  ask({
    title: "Add a fault rule",
    body: faultForm,
    verb: "Add rule",
    async action({
      effect,
      code,
      delay,
      rate,
      service,
      operation,
      queue,
      container,
      table,
      times,
      percent,
    }) {
      const response = await call("POST", `${account}/faults`, {
        effect,
        code,
        delay: delay && readDuration(delay).span,
        rate: rate ? Number(rate) : undefined,
        service,
        operation: operation || undefined,
        queue: queue?.trim() || undefined,
        container: container?.trim() || undefined,
        table: table?.trim() || undefined,
        times: times ? Number(times) : undefined,
        probability: percent ? Number(percent) / 100 : undefined,
      });
      return `Added rule ${/** @type {Fault} */ (await response.json()).id}`;
    },
  });
}

/** @param {Values} values */
function faultForm({ effect = "error", service, delay = "2s" }) {
  /** @param {string[]} names */
  const options = (names) => names.map((name) => h("option", { key: name }, name));
  const effects = Object.entries(EFFECTS).map(([value, { label }]) =>
    h("option", { value }, label),
  );
  const narrow = NARROW_EFFECTS[effect];
  const offered = narrow ? [narrow.service] : /** @type {Service[]} */ (Object.keys(RESOURCES));
  const services = offered.map((value) => h("option", { key: value, value }, capitalised(value)));
  const chosen = offered.find((each) => each === service) ?? offered[0] ?? "queue";
  const [resource, example] = RESOURCES[chosen];
  const names = `${OPERATIONS[chosen]} ${OPERATIONS.all}`.split(/\s+/);
  const operations = narrow
    ? options(narrow.operations)
    : [h("option", { value: "" }, "Any"), ...options(names)];
  const whole = { type: "number", min: 1 };
  const percent = { type: "number", min: 0, max: 100, step: "any", placeholder: "100" };
  return [
    h(
      "div.pair",
      field("Effect", h("select", { name: "effect" }, effects)),
      effect === "error" && field("Error", h("select", { name: "code" }, options(CODES))),
      effect === "delay" &&
        field(
          "Wait",
          input("delay", { required: true, value: "2s" }),
          durationHint(delay, "", "Waits"),
        ),
      effect === "throttle" &&
        field("Requests a second", input("rate", { ...whole, placeholder: "2000" })),
      h("small", EFFECTS[effect]?.hint),
    ),
    h(
      "div.pair",
      field("Service", h("select", { name: "service" }, services)),
      field("Operation", h("select", { key: operations.length, name: "operation" }, operations)),
    ),
    field(capitalised(resource), input(resource, { placeholder: `Any, or ${example}` })),
    h(
      "div.pair",
      field("Percent of requests", input("percent", percent)),
      field("Times", input("times", { ...whole, placeholder: "Until removed" })),
    ),
  ];
}
