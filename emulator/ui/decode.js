// What a message or blob says behind base64 and gzip, and the way back.

/** How much of a compressed message or of a blob is shown. The server searches as much. */
export const MAX_TEXT_BYTES = 256 * 1024;
export const BOM = "\uFEFF";

/**
 * @typedef {object} Reading
 * @property {string} text The most readable form; the text itself if it hides none.
 * @property {boolean} [base64] Whether that was in base64.
 * @property {boolean} [gzip] Whether it was compressed as well.
 * @property {boolean} [isCut] Whether it goes on beyond `MAX_TEXT_BYTES`.
 * @property {Uint8Array} [bytes] What the base64 holds, if that is no text.
 * @property {string} [problem] Why it cannot be unpacked.
 */

/**
 * @param {string} stored
 * @returns {Promise<Reading>}
 */
export async function readMessage(stored) {
  const bytes = base64Bytes(stored);
  if (!bytes) return { text: stored };
  if (!isGzip(bytes)) {
    const text = textOf(bytes);
    // Unpadded and short, much that was never encoded decodes to some letters and signs.
    const rule = stored.length >= 8 ? /^[ -~]+$|^\{"/ : /^[\w .-]+$|^[[{"][ -~]*[\]}"]$/;
    const isPlain = text && (stored.length >= 16 || stored.endsWith("=") || rule.test(text));
    if (isPlain) return { text, base64: true };
    const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
    return {
      text: stored,
      bytes,
      problem: isUtf16 ? "It holds UTF-16, and parsers expect UTF-8." : undefined,
    };
  }
  try {
    const { bytes: unpacked, isCut } = await gunzip(bytes);
    const text = textOf(unpacked, isCut);
    return text ? { text, base64: true, gzip: true, isCut } : { text: stored, bytes };
  } catch {
    return { text: stored, bytes, problem: "It starts as gzip does, but is damaged or cut short." };
  }
}

/**
 * @param {string} text
 * @param {{base64?: boolean, gzip?: boolean}} encoding
 */
export async function encode(text, { base64, gzip }) {
  if (!base64 && !gzip) return text;
  const plain = new Blob([text]).stream();
  const stream = gzip ? plain.pipeThrough(new CompressionStream("gzip")) : plain;
  return toBase64(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
function base64Bytes(text) {
  // Some encoders break their output into lines, or end it with one.
  const joined = /^([\w+/]{60,}\r?\n)*[\w+/=]*(\r?\n)?$/.test(text)
    ? text.replace(/\s/g, "")
    : text;
  const isWordOrNumber = /^([A-Za-z][a-z]+)?\d*$|^[A-Z]+$/.test(joined);
  if (isWordOrNumber || joined.length % 4 || !/^[A-Za-z\d+/]{2,}={0,2}$/.test(joined)) return;
  return Uint8Array.from(atob(joined), (character) => character.charCodeAt(0));
}

/**
 * The bytes as UTF-8 with any byte order mark kept, if they are readable text. A few odd
 * characters in it are what a user needs to see.
 * @param {Uint8Array} bytes
 * @param {boolean} [isCut] Then the last character may be incomplete.
 */
export function textOf(bytes, isCut = false) {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: isCut });
  const odd = text.match(/\uFFFD|[^\P{Cc}\t\n\r]/gu)?.length ?? 0;
  return odd * 8 <= text.length ? text : undefined;
}

/** @param {Uint8Array} bytes */
export function isGzip([first, second, method]) {
  return first === 0x1f && second === 0x8b && method === 8;
}

/** @param {Uint8Array<ArrayBuffer>} bytes */
export function gunzip(bytes) {
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return readUpTo(unpacked, MAX_TEXT_BYTES);
}

/**
 * @param {ReadableStream<Uint8Array<ArrayBuffer>>} stream
 * @param {number} limit
 */
export async function readUpTo(stream, limit) {
  const reader = stream.getReader();
  const chunks = [];
  let length = 0;
  while (length <= limit) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    length += value.length;
  }
  // What lies beyond the limit does not matter, not even if it is damaged.
  reader.cancel().catch(() => {});
  const bytes = new Uint8Array(await new Blob(chunks).slice(0, limit).arrayBuffer());
  return { bytes, isCut: length > limit };
}

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const width = 8;
  return Array.from({ length: Math.ceil(bytes.length / width) }, (_, line) => {
    const row = [...bytes.subarray(line * width, (line + 1) * width)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    return `${(line * width).toString(16).padStart(4, "0")}  ${hex.padEnd(width * 3)} ${letters}`;
  }).join("\n");
}
