// Replacing an account's data with a file's, after saying what comes and what goes.

import { call, Refusal } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { chooseFile, snapshot } from "../files.js";
import { capitalised, count, plural } from "../format.js";
import { route } from "../store.js";

/** @typedef {{cors: {allowedOrigins: string, allowedMethods: string}[]}} Properties */
/**
 * @typedef {object} Inventory
 * @property {Record<string, number>} queues The number of messages in each.
 * @property {Record<string, number>} containers The number of blobs in each.
 * @property {Record<string, number>} tables The number of entities in each.
 * @property {Properties} properties
 * @property {Properties} blobProperties
 * @property {Properties} tableProperties
 */

const MAX_NAMES = 5;
const HOLDERS = /** @type {const} */ ([
  ["queues", "queue", "message"],
  ["containers", "container", "blob"],
  ["tables", "table", "entity"],
]);
const SERVICES = /** @type {const} */ ([
  ["properties", "Queue"],
  ["blobProperties", "Blob"],
  ["tableProperties", "Table"],
]);

export function importState() {
  const { account } = route;
  chooseFile(".json", async (file) => {
    try {
      const content = await snapshot(file);
      if (content.size === 0) throw new Error("the file is empty");
      const preview = await call("PUT", `${account}/state?preview=true`, content);
      confirmImport(account, file.name, content, await preview.json());
    } catch (error) {
      explainRefusal(file.name, /** @type {Error} */ (error));
    }
  });
}

/**
 * @param {string} name
 * @param {Error} error
 */
function explainRefusal(name, error) {
  // The first word of a refusal may be the name of a field.
  const why = error instanceof Refusal ? error.message : capitalised(error.message);
  ask({
    title: `${name} cannot be imported`,
    body: () => [h("p.problem", { role: "alert" }, why), h("p", "Nothing has changed.")],
    verb: "Choose again",
    action: async () => void importState(),
  });
}

/**
 * @param {string} account
 * @param {string} name
 * @param {Blob} content
 * @param {{before: Inventory, after: Inventory}} preview
 */
function confirmImport(account, name, content, { before, after }) {
  /** @type {(title: string, lines: string[], nothing: string) => ReturnType<typeof h>} */
  const side = (title, lines, nothing) =>
    h(
      "section.changes",
      h("h3", title),
      h(
        "ul",
        (lines.length ? lines : [nothing]).map((line) => h("li", line)),
      ),
    );
  const settings = SERVICES.filter(
    ([key]) => !isEqual({ ...before[key], cors: [] }, { ...after[key], cors: [] }),
  ).map(([, service]) => `Other logging, metrics or version settings for ${service}`);
  const body = [
    h("p", `This replaces all that ${account} holds, also what has the same name.`),
    side(
      "Comes",
      [...describe(after, before), ...settings],
      "Nothing: the file holds no queue, container or table",
    ),
    side("Goes", describe(before, after), "Nothing: the account is empty"),
  ];
  ask({
    title: `Import ${name}?`,
    body: () => body,
    verb: "Replace data",
    destroys: true,
    async action() {
      await call("PUT", `${account}/state`, content);
      return `Imported ${name}`;
    },
  });
}

/**
 * @param {object} left
 * @param {object} right
 */
function isEqual(left, right) {
  return JSON.stringify(left) === JSON.stringify(right);
}

/**
 * What one side holds. Names that the other lacks come first, and rules that both have not at all.
 * @param {Inventory} side
 * @param {Inventory} other
 */
function describe(side, other) {
  const holdings = HOLDERS.flatMap(([key, holder, item]) => {
    const isShared = (/** @type {string} */ name) => Number(Object.hasOwn(other[key], name));
    const names = Object.keys(side[key]).sort((left, right) => isShared(left) - isShared(right));
    const items = Object.values(side[key]).reduce((sum, each) => sum + each, 0);
    const more = names.length > MAX_NAMES ? ` and ${count(names.length - MAX_NAMES)} more` : "";
    const amounts = `${plural(names.length, holder)} with ${plural(items, item)}`;
    return names.length ? `${amounts}: ${names.slice(0, MAX_NAMES).join(", ")}${more}` : [];
  });
  const rules = SERVICES.flatMap(([key, service]) =>
    side[key].cors
      .filter((rule) => !other[key].cors.some((each) => isEqual(each, rule)))
      .map(
        (rule) => `The ${service} CORS rule for ${rule.allowedOrigins} (${rule.allowedMethods})`,
      ),
  );
  return [...holdings, ...rules];
}
