// Files that go to the user's disk, and come from it.

import { call } from "./api.js";

/**
 * @param {string} path Of the control API.
 * @param {string} name
 */
export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call("GET", path)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * @param {string} accept
 * @param {(file: File) => unknown} use
 */
export function chooseFile(accept, use) {
  const picker = Object.assign(document.createElement("input"), { type: "file", accept });
  picker.onchange = () => picker.files?.[0] && use(picker.files[0]);
  picker.click();
}

/**
 * What the file holds now. A browser cannot send a file that has changed since it was chosen.
 * @param {File} file
 */
export function snapshot(file) {
  const headers = { "content-type": file.type };
  return new Response(file.stream(), { headers }).blob().catch((cause) => {
    throw new Error(`${file.name} has changed or cannot be read; choose it again`, { cause });
  });
}
