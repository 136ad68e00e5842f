#!/usr/bin/env node
// The `linarite` command: runs the binary, passes signals on, and exits as it does.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { binary } = require("./binary.js");

/** @param {string[]} args */
function launch(args) {
  // A server reads no input, so a pipe can tell it that this process is gone, even if killed.
  const serves = /^(-|azurite|$)/.test(args[0] ?? "") && !args.includes("--stop-on-eof");
  const child = spawn(binary(), serves ? [...args, "--stop-on-eof"] : args, {
    stdio: [serves ? "pipe" : "inherit", "inherit", "inherit"],
  });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    // Ctrl-C has reached the child already, and `trigger` takes a second one as "stop now".
    const hasIt = signal === "SIGINT" && !serves && isatty(0);
    process.on(signal, () => hasIt || child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (status, signal) => {
    process.exit(signal ? 128 + constants.signals[signal] : status);
  });
}

/** @param {unknown} error */
function fail(error) {
  console.error(`linarite: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}

try {
  launch(process.argv.slice(2));
} catch (error) {
  fail(error);
}
