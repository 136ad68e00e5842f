// All containers of an account.

import { call, get } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { capitalised, count, duration, plural, size } from "../format.js";
import { icon } from "../icons.js";
import { linkedRow, longTable, rowLink } from "../list.js";
import { at, currentAccount, feed, refresh, replace, route } from "../store.js";
import { blank, button, nameField, searchBox, servingNotice } from "../widgets.js";

/** @import { Container, Lease } from "../api.js" */
/** @import { Feed } from "../feed.js" */

const COLUMNS = {
  main: "Container",
  "lease minor": "Lease",
  "access optional": "Public",
  number: "Blobs",
  "number size": "Size",
};

/** @type {Feed<Container[]>} */
export const containers = feed({
  subject: () => (route.view === "blobs" && currentAccount() ? route.account : ""),
  restFactor: 3,
  async load(account, signal) {
    /** @type {{containers: Container[]}} */
    const answer = await get(`${account}/containers`, signal);
    return answer.containers;
  },
});

export function containerNamed(name = route.container) {
  return containers.value?.find((container) => container.name === name);
}

/** @param {Lease} lease */
export function isLocked({ state }) {
  return state === "leased" || state === "breaking";
}

/**
 * Leases keep real time.
 * @param {Lease} lease
 */
export function leaseLabel(lease) {
  if (lease.state === "available") return undefined;
  const left = lease.until ? duration(Date.parse(lease.until) - Date.now()) : "without end";
  return h(
    "span.lease-label",
    { class: isLocked(lease) && "locked" },
    icon("lock"),
    isLocked(lease) ? `${capitalised(lease.state)} ${left}` : `Lease ${lease.state}`,
  );
}

export function containersView() {
  const all = containers.value;
  const part = route.search.trim().toLowerCase();
  const matching = all?.filter(({ name }) => name.includes(part)) ?? [];
  const blobs = all?.reduce((sum, container) => sum + container.blobs, 0) ?? 0;
  function onEnter() {
    const typed = route.search.trim().toLowerCase();
    const match = containerNamed(typed) ?? all?.find(({ name }) => name.includes(typed));
    if (match) location.hash = at({ container: match.name });
  }
  return [
    h(
      "header.heading",
      h("h1", "Blobs"),
      all && h("span.aside", `${plural(blobs, "blob")} in ${plural(all.length, "container")}`),
      h(
        "div.actions",
        searchBox("Filter containers", { onEnter }),
        button("New container", createContainer, { icon: "plus", class: "primary" }),
      ),
    ),
    servingNotice("blob"),
    h("div.ruled"),
    longTable({
      label: "Containers",
      columns: COLUMNS,
      items: matching,
      row,
      empty: all?.length
        ? blank("search", "No container has that in its name")
        : all && blank("blobs", "No containers yet", "They appear here as they are created."),
    }),
  ];
}

/** @param {Container} container */
function row({ name, lease, publicAccess, blobs, bytes }) {
  const href = at({ container: name });
  return linkedRow(
    href,
    { key: name },
    h("td.main", h("div.long-name", rowLink(href, name))),
    h("td.lease.minor", leaseLabel(lease)),
    h("td.access.optional.quiet", publicAccess && capitalised(publicAccess)),
    h("td.number", { class: !blobs && "zero" }, count(blobs)),
    h("td.number", { class: !bytes && "zero" }, size(bytes)),
  );
}

function createContainer() {
  const { account } = route;
  ask({
    title: "New container",
    body: nameField,
    verb: "Create",
    async action({ name }) {
      const { status } = await call("PUT", `${account}/containers/${name}`);
      await refresh();
      location.hash = at({ account, container: name });
      return status === 201 ? `Created ${name}` : `The container ${name} exists already`;
    },
  });
}

/** @param {string} name */
export function deleteContainer(name) {
  const [{ account }, list] = [route, at({ view: "blobs" })];
  ask({
    title: `Delete ${name}?`,
    body() {
      const { blobs = 0, lease } = containerNamed(name) ?? {};
      const leased = lease && isLocked(lease) && " It is leased, and its holder loses it.";
      return h("p", `This deletes the container and its ${plural(blobs, "blob")}.`, leased);
    },
    verb: "Delete container",
    destroys: true,
    async action() {
      await call("DELETE", `${account}/containers/${name}`);
      replace(list);
      return `Deleted ${name}`;
    },
  });
}
