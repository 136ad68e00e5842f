// `start()`: a private emulator for a test. This is CommonJS, which Jest loads without set-up.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");
const { text } = require("node:stream/consumers");
const { binary } = require("./binary.js");
const { controls } = require("./controls.js");
const { adopt } = require("./identity.js");
const { Verdict } = require("./verdict.js");

const FLAGS = ["--in-memory", "--blob", "--table", "--silent", "--stop-on-eof", "--ready-json"];
const FREE_PORTS = ["--port=0", "--blobPort=0", "--tablePort=0", "--identity-port=0"];

/** @param {import("./types.js").Options} options */
function flagsFor({
  queues = [],
  containers = [],
  seedFile,
  strict,
  chaos,
  identity,
  roles,
  ...unknown
}) {
  for (const name of Object.keys(unknown)) {
    throw new TypeError(
      `start() has no option ${name}; it has queues, containers, seedFile, strict, chaos, identity and roles`,
    );
  }
  const flags = [...FLAGS, ...FREE_PORTS, ...queues.map((name) => `--queue=${name}`)];
  flags.push(...containers.map((name) => `--container=${name}`));
  if (seedFile) flags.push(`--seed=${seedFile}`);
  if (strict) flags.push("--strict");
  // `linarite exec` hands its own flags on in variables.
  const seed = chaos ?? (process.env.LINARITE_CHAOS || undefined);
  if (seed !== undefined) flags.push(`--chaos=${seed}`);
  const usualIdentity = !/^(0|f|false|n|no|off|)$/i.test(process.env.LINARITE_IDENTITY ?? "");
  if (identity ?? (roles || usualIdentity)) flags.push("--identity");
  const usualRoles = identity === false ? [] : (process.env.LINARITE_ROLES?.match(/[^,]+/g) ?? []);
  return flags.concat([roles ?? usualRoles].flat().map((role) => `--role=${role}`));
}

/** @type {typeof import("./types.js").start} */
async function start(options = {}) {
  const flags = flagsFor(options);
  // Settings for a long-running server must not reach a private one.
  const env = Object.entries(process.env).filter(([name]) => !/^(LINARITE|AZURITE)_/.test(name));
  // However this process ends, the server's input closes, and that stops it.
  const server = spawn(binary(), flags, { env: Object.fromEntries(env), windowsHide: true });
  await once(server, "spawn");
  const exited = once(server, "exit");
  const announced = await ready(server);
  const { url, connectionString, endpoints, certificate } = announced;
  // Under `exec`, these would name its server, and the identity's variables ours.
  const byKey = { AZURE_STORAGE_CONNECTION_STRING: connectionString, LINARITE_URL: url };
  const environment = { ...announced.environment, ...(process.env.LINARITE_URL && byKey) };
  const leave = certificate ? adopt({ certificate, environment, endpoints }) : undefined;
  // A test that forgets to stop it still ends.
  server.stdout.destroy();
  server.stderr.destroy();
  server.unref();

  const steering = controls(url);
  const verdict = process.env.LINARITE_CHECK ? new Verdict(steering) : undefined;
  const stop = async () => {
    try {
      if (!server.stdin.writableEnded) await verdict?.pronounce();
    } finally {
      server.ref();
      leave?.();
      server.stdin.on("error", () => {}).end();
      // With certificates to remove, it must stop by itself.
      if (!leave) server.kill("SIGKILL");
      await exited;
    }
  };
  return {
    url,
    blobUrl: new URL(endpoints.blob).origin,
    tableUrl: new URL(endpoints.table).origin,
    connectionString,
    ...steering,
    async reset() {
      await verdict?.gather();
      await steering.reset();
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

/**
 * @param {import("node:child_process").ChildProcessWithoutNullStreams} server
 * @returns {Promise<{
 *   url: string,
 *   connectionString: string,
 *   endpoints: {blob: string, table: string},
 *   certificate: string | null,
 *   environment: Record<string, string | null>,
 * }>}
 */
async function ready(server) {
  const complaint = text(server.stderr).catch(() => "");
  for await (const line of createInterface(server.stdout)) return JSON.parse(line);
  throw new Error((await complaint).trim() || "linarite ended before it was ready");
}

exports.start = start;
