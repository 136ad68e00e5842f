// Packs one package for each binary, and the launcher that depends on exactly those.

const { execSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { join, resolve } = require("node:path");
const { packageFor } = require("./binary.js");

const USAGE = `usage: node pack.js FOLDER [PLATFORM=]BINARY...
PLATFORM is as Node names it, such as linux-x64 or darwin-arm64; by default it is this one.`;

const launcher = JSON.parse(fs.readFileSync(join(__dirname, "package.json"), "utf8"));
const { version, license } = launcher;

/**
 * @param {string} destination
 * @param {object} manifest
 * @param {Record<string, string>} files The source of each file, by its name in the package.
 */
function pack(destination, manifest, files) {
  const stage = fs.mkdtempSync(join(tmpdir(), "linarite-"));
  try {
    fs.writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
    fs.copyFileSync(join(__dirname, "../../LICENSE"), join(stage, "LICENSE"));
    for (const [name, source] of Object.entries(files)) {
      fs.copyFileSync(source, join(stage, name));
      // A binary that was downloaded has lost its mode.
      if (name === "linarite") fs.chmodSync(join(stage, name), 0o755);
    }
    const tarball = execSync("npm pack --loglevel=error", { cwd: stage, encoding: "utf8" }).trim();
    fs.copyFileSync(join(stage, tarball), join(destination, tarball));
    console.log(resolve(destination, tarball));
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

const [destination, ...binaries] = process.argv.slice(2);
if (binaries.length === 0) {
  console.error(USAGE);
  process.exit(2);
}
fs.mkdirSync(destination, { recursive: true });

launcher.optionalDependencies = {};
for (const given of binaries) {
  const [, os = process.platform, cpu = process.arch, binary = given] =
    given.match(/^(\w+)-(\w+)=(.+)$/) ?? [];
  const name = packageFor(os, cpu);
  const description = `The linarite binary for ${os} on ${cpu}`;
  // Yarn would otherwise leave the binary in an archive, where it cannot run.
  const manifest = {
    name,
    version,
    description,
    license,
    os: [os],
    cpu: [cpu],
    preferUnplugged: true,
  };
  pack(destination, manifest, { [os === "win32" ? "linarite.exe" : "linarite"]: binary });
  launcher.optionalDependencies[name] = version;
}

/** @type {Record<string, string>} */
const sources = { "README.md": join(__dirname, "../README.md") };
for (const name of launcher.files) sources[name] = join(__dirname, name);
pack(destination, launcher, sources);
