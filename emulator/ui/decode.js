// Readable forms of a message's text: base64 decoded, JSON laid out, bytes in hex.

/** Beyond this, indentation would only make a deeply nested message huge. */
const MAX_INDENT = 32;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g;

/** @param {string} text */
export function base64Bytes(text) {
  if (text.length % 4 !== 0 || !/^[A-Za-z\d+/]{2,}={0,2}$/.test(text)) return undefined;
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/**
 * What the text stands for, if it is base64 of readable text.
 * @param {string} text
 */
export function decodeBase64(text) {
  const bytes = base64Bytes(text);
  const decoded = bytes && new TextDecoder().decode(bytes);
  return decoded && !/\uFFFD|[^\P{Cc}\t\n\r]/u.test(decoded) ? decoded : undefined;
}

/** @param {string} text */
export function encodeBase64(text) {
  return btoa(Array.from(new TextEncoder().encode(text), (b) => String.fromCharCode(b)).join(""));
}

/**
 * Lays out a JSON object or array as coloured pieces. It moves only white space, since parsing
 * and printing would round long numbers, reorder keys and hide repeated ones.
 * @param {string} text
 * @returns {{kind: string, text: string}[] | undefined}
 */
export function layOutJson(text) {
  try {
    if (!(JSON.parse(text) instanceof Object)) return undefined;
  } catch {
    return undefined;
  }
  let level = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(level, MAX_INDENT))}`;
  return (text.match(JSON_TOKEN) ?? []).map((token, index, tokens) => {
    if (token.startsWith('"')) {
      return { kind: tokens[index + 1] === ":" ? "key" : "string", text: token };
    }
    if (/^[\w-]/.test(token)) return { kind: "literal", text: token };
    if (token === "}" || token === "]") {
      level -= 1;
      return { kind: "", text: newLine() + token };
    }
    if (token === "{" || token === "[") level += 1;
    else if (token !== ",") return { kind: "", text: token.replace(/\s/g, "").replace(":", ": ") };
    return { kind: "", text: token + newLine() };
  });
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
