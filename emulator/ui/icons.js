// Line icons on a grid of 16.

import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  alert: "M8 2.25 14.25 13.25H1.75zM8 6.5v3M8 11.4v.1",
  blobs: "M8 1.75 13.75 4.75v6.5L8 14.25l-5.75-3v-6.5zM2.25 4.75 8 7.75l5.75-3M8 7.75v6.5",
  branch: "M5 2v5.5a2 2 0 0 0 2 2h5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  close: "m4 4 8 8M12 4l-8 8",
  connect: "M5.5 1.75v3M10.5 1.75v3M3.5 4.75h9v2.5a4.5 4.5 0 0 1-9 0zM8 11.75v2.5",
  controls: "M2 4.5h7M12 4.5h2M2 11.5h2M7 11.5h7M10.5 2.5v4M5.5 9.5v4",
  copy: "M5.75 5.75h8v8h-8zM10.25 3.5V2.25h-8v8H3.5",
  download: "M8 2.25v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  edit: "m2.5 13.5.75-3.25 7.75-7.75L13.5 5l-7.75 7.75zM9.25 4.25l2.5 2.5",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6.5a1.5 1.5 0 1 0 .01 0",
  fault: "M9 1.75 3.25 9H7.5L7 14.25 12.75 7H8.5z",
  findings: "M3.5 14.25V2.5h9l-2 3 2 3h-9",
  folder: "M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z",
  lock: "M3.25 7h9.5v6.75h-9.5zM5.25 7V5a2.75 2.75 0 0 1 5.5 0v2",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3v10l7.5-5z",
  plus: "M8 3v10M3 8h10",
  queues: "M8 2 14 5 8 8 2 5zM2 8l6 3 6-3M2 11l6 3 6-3",
  redrive: "M5.5 2.5 2.5 5.5l3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  requests: "M1.5 8h3l2-5 3 10 2-5h3",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.5 10.5l3.25 3.25",
  send: "M14 2 9.75 14 7 9 2 6.25zM14 2 7 9",
  tables: "M2.25 3.25h11.5v9.5H2.25zM2.25 6.5h11.5M2.25 9.6h11.5M6.25 6.5v6.25",
  theme: `${RING}v12.5M8 5.5l3.25-2.75M8 9l5.5-4M8 12.5l6.1-4.5`,
  trash: "M2.5 4.25h11M6 4V2.25h4V4M4 4.5l.6 9.25h6.8L12 4.5",
  upload: "M8 10.5v-8M4.5 5.75 8 2.25l3.5 3.5M2.5 13.5h11",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: PATHS[name] }),
  );
}
