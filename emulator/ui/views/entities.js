// One table: a page of the entities that match a filter, and one of them in full.

import { get, hasStatus, query } from "../api.js";
import { h } from "../dom.js";
import { duration, plural } from "../format.js";
import { linkedRow, rowLink, table } from "../list.js";
import { at, feed, here, route } from "../store.js";
import {
  blank,
  copyButton,
  detail,
  facts,
  forwardLinks,
  searchBox,
  servingNotice,
  when,
} from "../widgets.js";
import { tableNamed, tables } from "./tables.js";

/** @import { Feed } from "../feed.js" */
/**
 * @typedef {{PartitionKey: string, RowKey: string, Timestamp: string}
 *   & Record<string, string | number | boolean>} Entity
 */
/** @typedef {{entities: Entity[], next: string | null, problem?: string}} Page */

const PAGE_SIZE = 100;
/** More than a row has room for. */
const SUMMARY_LENGTH = 300;
const SYSTEM = ["PartitionKey", "RowKey", "Timestamp"];
const EXAMPLE = "PartitionKey eq 'orders' and Attempts gt 3";
const COLUMNS = {
  "key partition": "PartitionKey",
  "key row": "RowKey",
  "main minor": "Properties",
  "number optional": "Changed",
};

/** @param {Record<string, string | number>} options */
function entitiesPath(options) {
  return tableNamed() ? `${route.account}/tables/${route.table}/entities?${query(options)}` : "";
}

/** @type {Feed<Page>} */
const page = feed({
  subject: () => entitiesPath({ limit: PAGE_SIZE, filter: route.search, from: route.page }),
  restFactor: 3,
  async load(url, signal, previous) {
    if (previous?.problem) return previous;
    return get(url, signal).catch((error) => {
      if (!hasStatus(error, 400)) throw error;
      return { entities: [], next: null, problem: error.message.replace(/^filter: /, "") };
    });
  },
});

/**
 * By its keys, so that it stays open when it no longer matches the filter.
 * @type {Feed<Page>}
 */
const opened = feed({
  subject: () => route.open && entitiesPath({ limit: 1, from: route.open }),
  load: (url, signal) => get(url, signal),
});

/** @param {Entity} entity */
function keysOf({ PartitionKey, RowKey }) {
  return `${PartitionKey}/${RowKey}`;
}

/** @param {Entity} entity */
function propertiesOf(entity) {
  /** @type {Record<string, string>} */
  const plain = { string: "String", number: "Int32", boolean: "Boolean" };
  return Object.entries(entity)
    .filter(([name]) => !SYSTEM.includes(name) && !name.includes("odata."))
    .map(([name, value]) => {
      const type = `${entity[`${name}@odata.type`] ?? plain[typeof value]}`.replace("Edm.", "");
      return { name, type, text: `${value}` };
    });
}

/** @param {string} text */
function orEmpty(text) {
  return text ? h("bdi", text) : h("span.quiet", "(empty)");
}

export function entitiesView() {
  const shown = tableNamed();
  if (!shown) {
    const link = h("a.button", { href: at({ view: "tables" }) }, "All tables");
    const title = `There is no table ${route.table}`;
    return tables.value && blank("tables", title, "It appears here once it is created.", link);
  }
  const { entities = [], next } = page.value ?? {};
  return [
    h("header.heading", h("h1", shown.name)),
    servingNotice("table"),
    h(
      "div.split",
      h(
        "div.pane",
        h("div.toolbar.filtering", searchBox(`Filter, such as ${EXAMPLE}`, { asksServer: true })),
        h(
          "div.scroll",
          { key: route.page, tabindex: -1, "aria-busy": `${!page.value}` },
          table("Entities", COLUMNS, entities.map(row)),
          page.value && entities.length === 0 && nothing(page.value),
        ),
        h(
          "footer.foot",
          h(
            "span",
            `${plural(entities.length, "entity")} here; ${plural(shown.entities, "entity")} in the table`,
          ),
          forwardLinks(next),
        ),
      ),
      route.open && entityDetail(),
    ),
  ];
}

/** @param {Page} page */
function nothing({ problem, next }) {
  if (problem) {
    const advice = [problem, " A filter looks like ", h("code", EXAMPLE), "."];
    return blank("alert", "Azure would refuse this filter", advice);
  }
  if (next) return blank("search", "No match so far", "Next goes on through the table.");
  return route.search
    ? blank(
        "search",
        "No entity matches",
        "Names and text count their case, and text goes in single quotes.",
      )
    : blank("tables", route.page ? "There are no more entities" : "This table is empty");
}

/** @param {Entity} entity */
function row(entity) {
  const [key, { PartitionKey, RowKey, Timestamp }] = [keysOf(entity), entity];
  const href = here({ open: key });
  const summary = propertiesOf(entity).map(
    ({ name, text }) => `${name}: ${text.slice(0, SUMMARY_LENGTH)}`,
  );
  return linkedRow(
    href,
    { key, class: key === route.open && "open" },
    h("td.key", { title: PartitionKey }, orEmpty(PartitionKey)),
    h("td.key", { title: RowKey }, rowLink(href, orEmpty(RowKey))),
    h("td.main.minor.text", h("bdi", summary.join(" · ").slice(0, SUMMARY_LENGTH))),
    h("td.number.optional.quiet", duration(Date.now() - Date.parse(Timestamp))),
  );
}

function entityDetail() {
  const entity = opened.value?.entities.find((each) => keysOf(each) === route.open);
  if (!entity)
    return detail("Entity", "Entity", opened.value && blank("tables", "There is no such entity"));
  const properties = propertiesOf(entity).map(({ name, type, text }) =>
    h(
      "div",
      { key: name },
      h("dt", h("bdi", name), h("span.tag", type)),
      h("dd", orEmpty(text), copyButton(name, text)),
    ),
  );
  return detail(
    "Entity",
    "Entity",
    facts([
      [
        "PartitionKey",
        [orEmpty(entity.PartitionKey), copyButton("the PartitionKey", entity.PartitionKey)],
      ],
      ["RowKey", [orEmpty(entity.RowKey), copyButton("the RowKey", entity.RowKey)]],
      ["Timestamp", when(entity.Timestamp, Date.now())],
    ]),
    h("dl.properties", properties),
  );
}
