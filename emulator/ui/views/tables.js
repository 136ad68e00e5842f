// All tables of an account.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { linkedRow, longTable, rowLink } from "../list.js";
import { at, currentAccount, feed, route } from "../store.js";
import { blank, searchBox, servingNotice } from "../widgets.js";

/** @import { Feed } from "../feed.js" */
/** @typedef {{name: string, entities: number}} Table */

/** @type {Feed<Table[]>} */
export const tables = feed({
  subject: () => (route.view === "tables" && currentAccount() ? route.account : ""),
  restFactor: 3,
  async load(account, signal) {
    /** @type {{tables: Table[]}} */
    const answer = await get(`${account}/tables`, signal);
    return answer.tables;
  },
});

/** In any case, as on Azure. */
export function tableNamed(name = route.table) {
  return tables.value?.find((table) => table.name.toLowerCase() === name.toLowerCase());
}

function matching() {
  const part = route.search.trim().toLowerCase();
  return tables.value?.filter(({ name }) => name.toLowerCase().includes(part)) ?? [];
}

function openMatch() {
  const match = tableNamed(route.search.trim()) ?? matching()[0];
  if (match) location.hash = at({ table: match.name });
}

export function tablesView() {
  const all = tables.value;
  const entities = all?.reduce((sum, table) => sum + table.entities, 0) ?? 0;
  return [
    h(
      "header.heading",
      h("h1", "Tables"),
      all && h("span.aside", `${plural(entities, "entity")} in ${plural(all.length, "table")}`),
      h("div.actions", searchBox("Filter tables", { onEnter: openMatch })),
    ),
    servingNotice("table"),
    h("div.ruled"),
    longTable({
      label: "Tables",
      columns: { main: "Table", number: "Entities" },
      items: matching(),
      row,
      empty: all?.length
        ? blank("search", "No table has that in its name")
        : all && blank("tables", "No tables yet", "They appear here as they are created."),
    }),
  ];
}

/** @param {Table} table */
function row({ name, entities }) {
  const href = at({ table: name });
  return linkedRow(
    href,
    { key: name },
    h("td.main", h("div.long-name", rowLink(href, name))),
    h("td.number", { class: !entities && "zero" }, count(entities)),
  );
}
