#!/usr/bin/env python3
"""Turn what build.py made on each platform, in FOLDER/built/PLATFORM, into a release.

  gather   makes the archives, their checksums and the npm packages in FOLDER, and tries them
  publish  sends those to npm, crates.io and GitHub

Any failure stops `publish`, and running it again sends only what is missing.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

sys.path.append(str(Path(__file__).resolve().parents[2] / "compat-tests/packages"))

from tools import ROOT, output, run, scratch, unpacked_crate

LAUNCHER = "linarite"
PLATFORMS = ("linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64")


def only(folder: Path, pattern: str) -> Path:
    found = list(folder.glob(pattern))
    if len(found) != 1:
        sys.exit(f"{folder} must hold one {pattern}, and has {len(found)}")
    return found[0]


def archive(binary: Path, platform: str, folder: Path) -> None:
    """Only the two files: an entry for their folder would change the one they are unpacked in."""
    modes = {binary: 0o755, ROOT / "LICENSE": 0o644}
    if binary.suffix == ".exe":
        with ZipFile(folder / f"linarite-{platform}.zip", "w", ZIP_DEFLATED) as zipped:
            for path in modes:
                zipped.write(path, path.name)
        return
    with tarfile.open(folder / f"linarite-{platform}.tar.gz", "w:gz") as packed:
        for path, mode in modes.items():
            entry, facts = tarfile.TarInfo(path.name), path.stat()
            entry.mode, entry.size, entry.mtime = mode, facts.st_size, int(facts.st_mtime)
            with path.open("rb") as content:
                packed.addfile(entry, content)


def gather(folder: Path, version: str) -> None:
    built, archives, wheels = folder / "built", folder / "archives", folder / "wheels"
    archives.mkdir()
    wheels.mkdir()
    binaries = {name: only(built / name, "bin/linarite*") for name in PLATFORMS}
    only(built / "linux-x64", f"crate/linarite-{version}.crate")
    for platform, binary in binaries.items():
        archive(binary, platform, archives)
        shutil.copy(only(built / platform, "wheel/linarite-*.whl"), wheels)
    sums = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
        for path in sorted(archives.iterdir())
    ]
    (archives / "SHA256SUMS").write_text("".join(sums))

    given = [f"{platform}={binary}" for platform, binary in binaries.items()]
    tarballs = output("node", "emulator/npm/pack.js", folder / "npm", *given).splitlines()
    with scratch() as project:
        # With --force, npm takes the other platforms' packages too, and the launcher must choose.
        install = ("install", "--offline", "--force", "--ignore-scripts", "--loglevel=error")
        run("npm", *install, f"--prefix={project}", *tarballs, cwd=project)
        said = output(project / "node_modules/.bin" / LAUNCHER, "--version")
    if said != f"linarite {version}":
        sys.exit(f"the release is {version}, but its launcher says {said}")


def knows(*question: str) -> bool:
    """A registry that is down seems not to know; then the publishing fails too."""
    answer = subprocess.run(question, capture_output=True)
    return answer.returncode == 0 and bool(answer.stdout.strip())


def npm_name(tarball: Path) -> str:
    with tarfile.open(tarball) as files:
        manifest = files.extractfile("package/package.json")
        assert manifest
        return str(json.load(manifest)["name"])


def publish(folder: Path, version: str) -> None:
    tarballs = {npm_name(path): path for path in (folder / "npm").glob("*.tgz")}
    # The launcher is of no use without every binary.
    for name in [*sorted(tarballs.keys() - {LAUNCHER}), LAUNCHER]:
        if not knows("npm", "view", f"{name}@{version}", "version"):
            run("npm", "publish", tarballs[name])
    if not knows("cargo", "info", "--registry=crates-io", f"linarite@{version}"):
        with unpacked_crate(only(folder / "built/linux-x64", "crate/*.crate")) as sources:
            run("cargo", "publish", "--locked", "--no-verify", cwd=sources)
    tag = f"v{version}"
    if not knows("gh", "release", "view", tag):
        run("gh", "release", "create", tag, "--draft", "--verify-tag", "--generate-notes")
    run("gh", "release", "upload", tag, "--clobber", *sorted((folder / "archives").iterdir()))
    run("gh", "release", "edit", tag, "--draft=false")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = {"gather": gather, "publish": publish}
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--tag", help="such as v0.1.0; default: the version of the npm launcher")
    arguments = parser.parse_args()
    own = json.loads((ROOT / "emulator/npm/package.json").read_text())["version"]
    steps[arguments.step](arguments.folder.resolve(), (arguments.tag or own).removeprefix("v"))


if __name__ == "__main__":
    main()
