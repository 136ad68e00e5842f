#!/usr/bin/env node
// The `linarite` command: runs the binary, passes signals on, and exits as it does.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { binary } = require("./binary.js");

const WINDOWS = process.platform === "win32";
// The second signal ends handlers that outlast the three seconds which a server gives requests.
const WATCHDOG = `read -r pid || exit; read -r _
kill "$pid" && for _ in 1 2 3; do sleep 1; kill -0 "$pid" || exit; done && kill "$pid"`;

/** Starts a shell that is told a process id, and stops that process once this one is gone. */
function watchdog() {
  const shell = spawn("/bin/sh", ["-c", WATCHDOG], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // The command runs without it too.
  for (const part of [shell, shell.stdin]) part.on("error", () => {});
  process.on("exit", () => shell.pid && shell.kill("SIGKILL"));
  return shell;
}

/** @param {string[]} args */
function launch(args) {
  // A server reads no input, so a pipe can tell it that this process is gone, even if killed.
  const serves = /^(-|azurite|$)/.test(args[0] ?? "") && !args.includes("--stop-on-eof");
  // Windows ends a child with its parent.
  const guard = serves || WINDOWS ? undefined : watchdog();
  const child = spawn(binary(), serves ? [...args, "--stop-on-eof"] : args, {
    stdio: [serves ? "pipe" : "inherit", "inherit", "inherit"],
  });
  if (child.pid) guard?.stdin.write(`${child.pid}\n`);
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"])) {
    // Ctrl-C has reached the child too, which knows our copy for an echo. On Windows every signal
    // comes from the console that we share, and a copy would kill the child outright.
    process.on(signal, () => WINDOWS || child.kill(signal));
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
