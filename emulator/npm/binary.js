// Finds the binary, which a package for this platform holds.

/**
 * npm takes new names that hold `win32` for spam.
 * @param {string} os
 * @param {string} cpu
 */
exports.packageFor = (os, cpu) => `linarite-${os === "win32" ? "windows" : os}-${cpu}`;

/** @returns {string} */
exports.binary = () => {
  if (process.env.LINARITE_BIN) return process.env.LINARITE_BIN;
  const name = exports.packageFor(process.platform, process.arch);
  try {
    return require.resolve(`${name}/linarite${process.platform === "win32" ? ".exe" : ""}`);
  } catch (cause) {
    throw new Error(
      `the package ${name} is not installed. Install linarite with its optional dependencies, ` +
        "or set LINARITE_BIN to a binary that you built",
      { cause },
    );
  }
};
