"""release.py, with stand-ins for the registries' commands."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "emulator/packaging/release.py"
PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"]
# It knows what it has been sent, and refuses what the file `refused` names.
REGISTRY = """#!/bin/sh
cd "$REGISTRY"
case "$1 $2" in
  view*) grep "^npm publish .*/$(echo "$2" | tr @ -).tgz" sent ;;
  info*) grep "^cargo publish" sent ;;
  "release view") grep "^gh release create" sent ;;
  *) ! echo "$*" | grep -qf refused && echo "${0##*/} $*" >> sent ;;
esac
"""


def release(*arguments, **variables):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def dist(tmp_path):
    version = json.loads((SCRIPT.parents[1] / "npm/package.json").read_text())["version"]
    name, built = f"linarite-{version}", tmp_path / "dist/built"
    for platform in PLATFORMS:
        binary = "linarite.exe" if "win32" in platform else "linarite"
        write(built / platform / "bin" / binary, f"#!/bin/sh\necho linarite {version}")
        write(built / platform / f"wheel/{name}-{platform}.whl")
    (built / "linux-x64/crate").mkdir()
    with tarfile.open(built / f"linux-x64/crate/{name}.crate", "w:gz") as crate:
        crate.add(SCRIPT, f"{name}/Cargo.toml")
    return built.parent


def test_nothing_is_gathered_without_every_platform(dist):
    shutil.rmtree(dist / "built/darwin-x64")
    assert "darwin-x64 must hold one" in release("gather", dist).stderr


def test_a_failure_stops_the_release_and_running_it_again_finishes_it(dist, tmp_path):
    gathered = release("gather", dist)
    assert gathered.returncode == 0, gathered.stderr
    windows = dist / "archives/linarite-win32-x64.zip"
    assert sorted(zipfile.ZipFile(windows).namelist()) == ["LICENSE", "linarite.exe"]
    with tarfile.open(dist / "archives/linarite-linux-x64.tar.gz") as linux:
        entries = [(entry.name, entry.mode, entry.uid) for entry in linux]
    assert entries == [("linarite", 0o755, 0), ("LICENSE", 0o644, 0)]
    sums = (dist / "archives/SHA256SUMS").read_text().splitlines()
    assert f"{hashlib.sha256(windows.read_bytes()).hexdigest()}  {windows.name}" in sums
    assert len(sums) == len(PLATFORMS)

    for command in ("npm", "cargo", "gh"):
        write(tmp_path / "bin" / command, REGISTRY)
    write(tmp_path / "sent")
    variables = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "REGISTRY": str(tmp_path)}
    for refused, status, sent in [("windows", 1, 4), ("upload", 1, 8), ("nothing", 0, 10)]:
        write(tmp_path / "refused", refused)
        assert release("publish", dist, **variables).returncode == status
        lines = (tmp_path / "sent").read_text().splitlines()
        assert len(lines) == len(set(lines)) == sent, lines
    assert "/linarite-windows-x64-" in lines[4] and "/linarite-0." in lines[5]
    assert lines[-1].endswith("--draft=false")
