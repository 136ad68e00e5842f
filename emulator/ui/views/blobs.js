// One container: a page of its blobs, folder by folder.

import { call, find, get, query } from "../api.js";
import { blobLink, blobPath, folderOf } from "../blob-address.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { snapshot } from "../files.js";
import { capitalised, count, duration, plural, size } from "../format.js";
import { icon } from "../icons.js";
import { linkedRow, rowLink, table } from "../list.js";
import { at, feed, here, route } from "../store.js";
import {
  blank,
  button,
  checkbox,
  chips,
  field,
  forwardLinks,
  input,
  searchBox,
  servingNotice,
} from "../widgets.js";
import { blobDetail } from "./blob.js";
import { containerNamed, containers, deleteContainer, leaseLabel } from "./containers.js";

/** @import { Container, StoredBlob } from "../api.js" */
/** @import { Feed } from "../feed.js" */
/** @typedef {{folders: string[], blobs: StoredBlob[], next: string | null}} Listing */

const PAGE_SIZE = 100;
const COLUMNS = {
  main: "Name",
  "lease minor": "Lease",
  "type spare": "Type",
  "number size": "Size",
  "number optional": "Changed",
};

/** @type {Feed<Listing>} */
const listing = feed({
  subject() {
    const { account, container, search: prefix, page: from } = route;
    const options = query({ limit: PAGE_SIZE, delimiter: "/", prefix, from });
    return containerNamed() ? `${account}/containers/${container}/blobs?${options}` : "";
  },
  load: (url, signal) => get(url, signal),
});

export function blobsView() {
  const container = containerNamed();
  if (!container) {
    const link = h("a.button", { href: at({ view: "blobs" }) }, "All containers");
    const title = `There is no container ${route.container}`;
    return containers.value && blank("blobs", title, "It appears here once it is created.", link);
  }
  const { folders = [], blobs = [] } = listing.value ?? {};
  return [
    heading(container),
    servingNotice("blob"),
    h(
      "div.split",
      h(
        "div.pane",
        h("div.toolbar", trail(), searchBox("Names that start with", { asksServer: true })),
        h(
          "div.scroll",
          { key: route.page, tabindex: -1, "aria-busy": `${!listing.value}` },
          table("Blobs", COLUMNS, [folders.map(folderRow), blobs.map(blobRow)]),
          listing.value &&
            folders.length + blobs.length === 0 &&
            (container.blobs
              ? blank("search", "No blob's name starts with that")
              : blank("blobs", "This container is empty")),
        ),
        pager(container, folders.length, blobs.length),
      ),
      route.open && blobDetail(),
    ),
  ];
}

/** @param {Container} container */
function heading({ name, metadata, lease, publicAccess }) {
  return h(
    "header.heading",
    h("h1", name),
    leaseLabel(lease),
    publicAccess && h("span.aside", `Public: ${capitalised(publicAccess)}`),
    chips(metadata),
    h(
      "div.actions",
      button("Delete container", () => deleteContainer(name)),
      button("Upload", upload, { icon: "upload", class: "primary" }),
    ),
  );
}

function trail() {
  const parts = folderOf(route.search).match(/[^/]*\//g) ?? [];
  const { container } = route;
  const links = parts.map((part, index) =>
    h("a", { href: at({ container, search: parts.slice(0, index + 1).join("") }) }, h("bdi", part)),
  );
  return h(
    "nav.trail.links",
    { "aria-label": "Folders" },
    h("a", { href: at({ container }) }, `${container}/`),
    links,
  );
}

/** @param {string} name */
function shortName(name) {
  return name.slice(folderOf(route.search).length) || name;
}

/** @param {string} folder */
function folderRow(folder) {
  const href = here({ search: folder, page: "", open: "" });
  return linkedRow(
    href,
    { key: `folder ${folder}` },
    h("td.main", h("div.long-name", icon("folder"), rowLink(href, shortName(folder)))),
    [h("td.minor"), h("td.spare"), h("td"), h("td.optional")],
  );
}

/** @param {StoredBlob} blob */
function blobRow({ name, lease, contentType, bytes, lastModified }) {
  const href = here({ open: name });
  return linkedRow(
    href,
    { key: name, class: name === route.open && "open" },
    h("td.main", h("div.long-name", rowLink(href, shortName(name)))),
    h("td.lease.minor", leaseLabel(lease)),
    h("td.type.spare.quiet", h("bdi", contentType)),
    h("td.number", size(bytes)),
    h("td.number.optional.quiet", duration(Date.now() - Date.parse(lastModified))),
  );
}

/**
 * @param {Container} container
 * @param {number} folders
 * @param {number} blobs
 */
function pager(container, folders, blobs) {
  const shown = `${folders ? `${plural(folders, "folder")} and ` : ""}${plural(blobs, "blob")}`;
  return h(
    "footer.foot",
    h(
      "span",
      `${shown} here; ${count(container.blobs)} in the container, ${size(container.bytes)}`,
    ),
    forwardLinks(listing.value?.next),
  );
}

function upload() {
  const [{ account, container }, folder] = [route, folderOf(route.search)];
  const chosen = () =>
    /** @type {HTMLInputElement | null} */ (document.querySelector("dialog [type=file]"))
      ?.files?.[0];
  const usualName = () => folder + (chosen()?.name ?? "");
  ask({
    title: `Upload to ${container}`,
    body: () => [
      field("File", h("input", { type: "file", required: true })),
      field("Name", input("name", { placeholder: usualName() })),
      checkbox("replace", false, "Replace a blob of this name, even if it is leased"),
    ],
    verb: "Upload",
    async action({ name: typed = "", replace }) {
      const name = typed.endsWith("/") ? typed + chosen()?.name : typed || usualName();
      const [address, file] = [{ account, container, name }, chosen()];
      if (!file) throw new Error("choose a file");
      if (!replace && (await find(blobPath("blob", address)))) {
        throw new Error(`there is a blob ${name} already`);
      }
      const response = await call("PUT", blobPath("content", address), await snapshot(file));
      /** @type {StoredBlob} */
      const stored = await response.json();
      location.hash = blobLink({ ...address, name: stored.name });
      return `Uploaded ${size(stored.bytes)}`;
    },
  });
}
