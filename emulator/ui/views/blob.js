// One blob in full. Its content is only ever shown as text or inside an `img`, where nothing runs.

import { call, find } from "../api.js";
import { blobEndpoint, blobPath } from "../blob-address.js";
import { gunzip, isGzip, MAX_TEXT_BYTES, readUpTo, textOf } from "../decode.js";
import { ask, once } from "../dialog.js";
import { h } from "../dom.js";
import { download } from "../files.js";
import { capitalised, plural, size } from "../format.js";
import { currentAccount, feed, here, replace, route } from "../store.js";
import { blank, button, chips, copyButton, detail, facts, notice, when } from "../widgets.js";
import { containerNamed, isLocked, leaseLabel } from "./containers.js";
import { bytesFormat, contentView, textContent } from "./content.js";

/** @import { StoredBlob } from "../api.js" */
/** @import { BlobAddress } from "../blob-address.js" */
/** @import { Feed } from "../feed.js" */
/** @import { Content } from "./content.js" */

const MAX_IMAGE_BYTES = 8 * 1024 * 1024;
const MAX_HEX_BYTES = 1024;
/** SDKs rarely set a content type, so an image is known by how it starts. */
const IMAGE_STARTS = {
  png: /^.PNG/s,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8/,
  webp: /^RIFF....WEBP/s,
  avif: /^....ftypavif/s,
  bmp: /^BM....\0{4}/s,
  "svg+xml": /^[^<]{0,8}(<[?!][^>]*>\s*)*<svg[\s>]/,
};

/** @returns {BlobAddress} */
function openAddress() {
  return { account: route.account, container: route.container, name: route.open };
}

/** @type {Feed<{blob?: StoredBlob, content?: Content}>} */
const opened = feed({
  subject: () => (route.open && containerNamed() ? blobPath("blob", openAddress()) : ""),
  async load(url, signal, previous) {
    const address = openAddress();
    /** @type {StoredBlob | undefined} */
    const blob = await find(url, signal);
    if (!blob) return {};
    if (blob.etag === previous?.blob?.etag) return { ...previous, blob };
    const { body } = await call("GET", blobPath("content", address), undefined, signal);
    const limit = blob.bytes <= MAX_IMAGE_BYTES ? MAX_IMAGE_BYTES : MAX_TEXT_BYTES;
    const { bytes } = await readUpTo(body ?? new Blob().stream(), limit);
    return { blob, content: await contentOf(blob, bytes) };
  },
});

/**
 * @param {StoredBlob} blob
 * @param {Uint8Array<ArrayBuffer>} bytes All of it, or its start if it is too large for an image.
 * @returns {Promise<Content>}
 */
async function contentOf(blob, bytes) {
  const unpacked = isGzip(bytes) ? await gunzip(bytes).catch(() => undefined) : undefined;
  const { bytes: start, isCut } = unpacked ?? {
    bytes: bytes.subarray(0, MAX_TEXT_BYTES),
    isCut: blob.bytes > MAX_TEXT_BYTES,
  };
  const text = textOf(start, isCut);
  const hex = bytesFormat(
    blob.bytes > MAX_HEX_BYTES ? "First bytes" : "Bytes",
    bytes.subarray(0, MAX_HEX_BYTES),
  );
  /** @type {Content} */
  const content =
    text === undefined
      ? { formats: [hex], problems: [] }
      : textContent(unpacked ? "Unzipped" : "Text", text, isCut);
  // JSON Lines and much else start as JSON does.
  if (!/\.json$/i.test(blob.name) && !/\/json/.test(blob.contentType ?? "")) content.problems = [];
  const head = String.fromCharCode(...bytes.subarray(0, 1024));
  const [kind] = Object.entries(IMAGE_STARTS).find(([, start]) => start.test(head)) ?? [];
  if (kind && blob.bytes > MAX_IMAGE_BYTES) {
    content.problems.push(`An image of more than ${size(MAX_IMAGE_BYTES)} is not shown.`);
  } else if (kind) {
    const src = await dataUrl(new Blob([bytes], { type: `image/${kind}` }));
    content.formats.unshift({
      name: "Image",
      view: h("div.picture", h("img", { src, alt: blob.name })),
    });
  }
  return content;
}

/**
 * Unlike an object URL, it has no share in this page's origin if it is opened in a tab.
 * @param {Blob} image
 * @returns {Promise<unknown>}
 */
function dataUrl(image) {
  const reader = new FileReader();
  reader.readAsDataURL(image);
  return new Promise((resolve) => reader.addEventListener("loadend", () => resolve(reader.result)));
}

export function blobDetail() {
  const [{ blob, content } = {}, address] = [opened.value, openAddress()];
  if (!blob || !content) {
    const absence = blank("search", "There is no such blob", h("bdi", route.open));
    const failure = opened.error && notice("danger", "alert", capitalised(opened.error.message));
    return detail("Blob", "Blob", opened.value ? absence : failure);
  }
  const account = currentAccount();
  const path = blob.name.split("/").map(encodeURIComponent).join("/");
  const url = `${account && blobEndpoint(account)}/${address.container}/${path}`;
  /** @param {Record<string, string>} pairs */
  const any = (pairs) => Object.keys(pairs).length > 0 && chips(pairs);
  return detail(
    "Blob",
    "Blob",
    h("h3.blob-name", h("bdi", blob.name)),
    h(
      "div.actions",
      button("Download", () => save(address), { icon: "download" }),
      button("Delete", () => deleteBlob(address), { icon: "trash" }),
    ),
    contentView(content),
    facts([
      ["URL", [h("code", url), copyButton("the URL", url)]],
      ["Lease", leaseLabel(blob.lease) ?? "None"],
      ["Type", h("bdi", blob.contentType)],
      ["Encoding", blob.contentEncoding],
      ["Size", plural(blob.bytes, "byte")],
      ["Changed", when(blob.lastModified, Date.now())],
      ["ETag", h("code", blob.etag)],
      ["Metadata", any(blob.metadata)],
      ["Tags", any(blob.tags)],
    ]),
  );
}

/** @param {BlobAddress} address */
function save(address) {
  const [path, name] = [
    blobPath("content", address),
    address.name.match(/[^/]+(?=\/*$)/)?.[0] ?? "blob",
  ];
  once(path, async () => {
    await download(path, name);
    return "Downloaded the blob";
  });
}

/** @param {BlobAddress} address */
function deleteBlob(address) {
  const list = here({ open: "" });
  ask({
    title: "Delete this blob?",
    body() {
      const lease = opened.value?.blob?.lease;
      const leased = lease && isLocked(lease) && " It is leased, and its holder loses it.";
      return h(
        "p",
        "The blob ",
        h("code", h("bdi", address.name)),
        " cannot be brought back.",
        leased,
      );
    },
    verb: "Delete blob",
    destroys: true,
    async action() {
      await call("DELETE", blobPath("blob", address));
      replace(list);
      return "Deleted the blob";
    },
  });
}
