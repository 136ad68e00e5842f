// Leads this process to an emulator's managed identity, and back.

const { readFileSync } = require("node:fs");
const tls = require("node:tls");

/** The certificate of each emulator's host and port. */
const certificates = /** @type {Map<string, Buffer>} */ (new Map());
let usualContext = tls.createSecureContext;

/** @param {tls.ConnectionOptions} [options] */
function trustingContext(options) {
  const ca = certificates.get(`${options?.host}:${options?.port}`);
  return usualContext(ca ? { ...options, ca } : options);
}

/**
 * Node.js reads `NODE_EXTRA_CA_CERTS` only as it starts, so this hands the certificate to each
 * connection to the emulator. All others stay as they are.
 * @param {string} certificate
 * @param {string[]} urls
 */
function trust(certificate, urls) {
  const hosts = urls.map((url) => new URL(url).host);
  if (certificates.size === 0)
    [usualContext, tls.createSecureContext] = [tls.createSecureContext, trustingContext];
  for (const host of hosts) certificates.set(host, readFileSync(certificate));
  return () => {
    for (const host of hosts) certificates.delete(host);
    if (certificates.size === 0) tls.createSecureContext = usualContext;
  };
}

/** @param {[string, string | null | undefined][]} variables */
function assign(variables) {
  for (const [name, value] of variables) {
    if (typeof value === "string") process.env[name] = value;
    else delete process.env[name];
  }
}

/** What each running emulator sets, the newest last, after what was there before them. */
const layers = /** @type {Record<string, string | null | undefined>[]} */ ([]);

/**
 * Returns what undoes it.
 * @param {{certificate: string, environment: Record<string, string | null>, endpoints: Record<string, string>}} ready
 */
function adopt({ certificate, environment, endpoints }) {
  const withheld = Object.keys(environment).filter(
    (name) => !environment[name] && process.env[name],
  );
  if (withheld.length > 0) {
    process.emitWarning(`Linarite hides what would bypass its identity: ${withheld.join(", ")}`);
  }
  if (layers.length === 0) {
    layers.push(
      Object.fromEntries(Object.keys(environment).map((name) => [name, process.env[name]])),
    );
  }
  layers.push(environment);
  assign(Object.entries(environment));
  const distrust = trust(certificate, Object.values(endpoints));
  return () => {
    if (!layers.includes(environment)) return;
    distrust();
    layers.splice(layers.indexOf(environment), 1);
    assign(Object.entries(layers.at(-1) ?? {}));
    if (layers.length === 1) layers.pop();
  };
}

exports.adopt = adopt;
