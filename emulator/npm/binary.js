// Finds the binary, which a package for this platform holds.

/** @returns {string} */
exports.binary = () => {
  if (process.env.LINARITE_BIN) return process.env.LINARITE_BIN;
  const name = `linarite-${process.platform}-${process.arch}`;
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
