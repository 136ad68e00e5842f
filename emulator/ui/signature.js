// Finds the string to sign in the reason for a refusal, and names each of its lines.

/** @import { Service } from "./api.js" */

const SHARED_KEY = /^(.*?) Server used following string to sign: '(.*?)(?:'\.)?$/s;
const SAS = /^(.*?) String to sign used was (.*)$/s;

const LITE_HEADERS = "Content-MD5 Content-Type Date";
const HEADERS = `Content-Encoding Content-Language Content-Length ${LITE_HEADERS} \
If-Modified-Since If-Match If-None-Match If-Unmodified-Since Range`;

const DELEGATED = "sp st se resource skoid sktid skt ske sks skv";
const OVERRIDES = "rscc rscd rsce rscl rsct";

/** Within each list, no two kinds of SAS sign the same number of lines. */
const SAS_LAYOUTS = {
  account: ["account sp ss srt st se sip spr sv end", "account sp ss srt st se sip spr sv ses end"],
  queue: [
    "sp st se resource si sv",
    "sp st se resource si sip spr sv",
    `${DELEGATED} skdutid sduoid sip spr sv`,
  ],
  table: [
    "sp st se resource si sv spk srk epk erk",
    "sp st se resource si sip spr sv spk srk epk erk",
  ],
  blob: [
    "sp st se resource si sv",
    `sp st se resource si sv ${OVERRIDES}`,
    `sp st se resource si sip spr sv ${OVERRIDES}`,
    `sp st se resource si sip spr sv sr snapshot ${OVERRIDES}`,
    `sp st se resource si sip spr sv sr snapshot ses ${OVERRIDES}`,
    `${DELEGATED} sip spr sv sr snapshot ${OVERRIDES}`,
    `${DELEGATED} saoid suoid scid sip spr sv sr snapshot ${OVERRIDES}`,
    `${DELEGATED} saoid suoid scid sip spr sv sr snapshot ses ${OVERRIDES}`,
    `${DELEGATED} saoid suoid scid skdutid sduoid sip spr sv sr snapshot ses ${OVERRIDES}`,
    `${DELEGATED} saoid suoid scid skdutid sduoid sip spr sv sr snapshot ses srh srq ${OVERRIDES}`,
  ],
};

/**
 * @param {string[]} lines
 * @param {Service} service
 */
function sasLabels(lines, service) {
  const layouts = SAS_LAYOUTS[lines[3]?.startsWith("/") ? service : "account"];
  return layouts.map((layout) => layout.split(" ")).find(({ length }) => length === lines.length);
}

/**
 * @param {string[]} lines
 * @param {Service} service
 */
function sharedKeyLabels(lines, service) {
  if (service === "table") return `Verb ${LITE_HEADERS} Resource`.split(" ").slice(-lines.length);
  const isLite = /^(x-ms-|\/)/.test(lines[4] ?? "") && !/^(x-ms-|\/)/.test(lines[3] ?? "");
  const fixed = ["Verb", ...(isLite ? LITE_HEADERS : HEADERS).split(" ")];
  const resource = lines.findIndex((line, index) => index >= fixed.length && line.startsWith("/"));
  return lines.map((_, index) => {
    if (index === resource) return "Resource";
    return fixed[index] ?? (resource < 0 || index < resource ? "Header" : "Query");
  });
}

/**
 * @param {string} reason
 * @param {Service} service
 * @returns {{summary: string, lines: {label: string, text: string}[]}} No lines if it has none.
 */
export function explainRefusal(reason, service) {
  const sharedKey = reason.match(SHARED_KEY);
  const [, summary = reason, signed] = sharedKey ?? reason.match(SAS) ?? [];
  const lines = signed?.split("\n") ?? [];
  const labels = sharedKey ? sharedKeyLabels(lines, service) : sasLabels(lines, service);
  return { summary, lines: lines.map((text, index) => ({ label: labels?.[index] ?? "", text })) };
}
