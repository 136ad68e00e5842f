#!/usr/bin/env python3
"""Lint all Python, check the types of the Python and npm packages, and test both with a binary.

It installs its pinned tools into folders that Git ignores.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

from tools import HERE, ROOT, cargo_build, need, node, output, python, run, scratch

NODE_MODULES = ROOT / "compat-tests/node_modules"
TSC = NODE_MODULES / "typescript/bin/tsc"


def lint() -> None:
    run(python(), "-m", "ruff", "check")
    run(python(), "-m", "ruff", "format", "--check")
    scripts = [HERE / "check.py", HERE / "tools.py"]
    scripts += (ROOT / "emulator/packaging").glob("*.py")
    mypy = (python(), "-m", "mypy", "--strict", "--cache-dir=target/mypy")
    run(*mypy, "emulator/python", *scripts, env={"MYPYPATH": "compat-tests/matrix"})
    run(
        *mypy,
        "emulator/benchmark",
        "fixtures/functions-app",
        env={"MYPYPATH": "compat-tests/matrix"},
    )
    run(*mypy, "emulator/launchers", "fixtures/functions-app-python")
    scripts = [ROOT / "compat-tests/sample-worker", ROOT / "compat-tests/functions/run.py"]
    scripts.append(ROOT / "compat-tests/sample-app/thumbnails.py")
    run(*mypy, *scripts, env={"MYPYPATH": "compat-tests/matrix"})
    run(*mypy, "compat-tests/platforms/check.py", env={"MYPYPATH": "compat-tests/matrix"})
    run(node(), TSC, "--project", "emulator/launchers")
    run(node(), TSC, "--project", "emulator/npm")


def compare_with_the_server() -> None:
    """Check what the packages repeat: the version, and the names in faults and reports."""
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    if json.loads((ROOT / "emulator/npm/package.json").read_text())["version"] != version:
        sys.exit(f"emulator/npm/package.json must have the version {version}")
    description = json.loads((ROOT / "emulator/src/control/openapi.json").read_text())
    schemas = description["components"]["schemas"]
    fields = schemas["FaultRule"]["properties"]
    choices = [schemas["Operation"], schemas["Service"], fields["effect"], fields["code"]]
    choices += (schemas["Finding"]["properties"]["kind"], schemas["Step"]["properties"]["type"])
    values = [value for schema in choices for value in schema["enum"]]
    patterns = [*(f'"{value}"' for value in values), *(rf" {field}\??:" for field in fields)]
    for path in ("emulator/python/linarite/*.py", "emulator/npm/types.d.ts"):
        source = "".join(file.read_text() for file in ROOT.glob(path))
        if missing := [pattern for pattern in patterns if not re.search(pattern, source)]:
            sys.exit(f"{path} lacks what openapi.json has: {', '.join(missing)}")


def test_plugin(interpreter: str | Path, env: dict[str, str]) -> None:
    """Run the fixture's tests outside the checkout."""
    with scratch() as folder:
        for tests in (*HERE.glob("test_*.py"), HERE / "fenced.py"):
            shutil.copy(tests, folder)
        run(interpreter, "-m", "pytest", "--quiet", "-W", "error", cwd=folder, env=env)


def test_npm_packages(binary: Path, destination: Path) -> None:
    """Pack the binary and the launcher, install them in a new project, and run the tests there."""
    tarballs = output(node(), "emulator/npm/pack.js", destination, binary).splitlines()
    with scratch() as folder:
        # The project finds the SDK above itself.
        (folder / "node_modules").symlink_to(NODE_MODULES, target_is_directory=True)
        project = folder / "project"
        shutil.copytree(HERE / "project", project)
        (project / "package.json").write_text(json.dumps({"type": "module"}))
        install = ("install", "--offline", "--ignore-scripts", "--no-audit", "--loglevel=error")
        run(need("npm", "install Node.js"), *install, f"--cache={folder}", *tarballs, cwd=project)
        run(node(), TSC, "--strict", "--noEmit", "--module", "nodenext", "types.ts", cwd=project)
        run(node(), "--test", "--test-reporter=spec", cwd=project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", help="default: LINARITE_BIN, or else a debug build")
    given = parser.parse_args().binary or os.environ.get("LINARITE_BIN") or cargo_build("linarite")
    binary = Path(given).resolve()
    if not binary.is_file():
        parser.error(f"no binary at {binary}")
    lint()
    compare_with_the_server()
    source = {"PYTHONPATH": str(ROOT / "emulator/python"), "PYTEST_PLUGINS": "linarite._plugin"}
    test_plugin(python(), source | {"LINARITE_BIN": str(binary)})
    with scratch() as destination:
        test_npm_packages(binary, destination)
    run(binary, "exec", "--", python(), "-m", "pytest", "--quiet", "compat-tests/sample-app")
    run(python(), "-m", "pytest", "--quiet", "compat-tests/platforms/test_release.py")


if __name__ == "__main__":
    main()
