#!/usr/bin/env python3
"""Build the packages into dist/, install each outside the checkout, and send a message through it.

  image  the last stage of docker/Dockerfile (Linux; needs root, buildah and iproute2)
  wheel  the Python package
  npm    the launcher, and the package for this platform
  crate  the output of `cargo package` with the release profile, unpacked and installed
  git    `cargo install --git` of the last commit

One static build serves the first three. The last two show that the sources are whole, so they
always take the quick dev profile.
"""

import argparse
import json
import os
import shutil
import sys
import time
import tomllib
import venv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Each package must pass its tests once it is installed, and their tools serve here too.
TESTS = HERE.parents[1] / "compat-tests/packages"
sys.path.append(str(TESTS))

from check import test_npm_packages, test_plugin  # noqa: E402
from tools import ROOT, need, output, python, run, scratch, unpacked_crate  # noqa: E402

DIST = ROOT / "dist"
TARGET = ROOT / "target/packages"
EXECUTABLE = "linarite.exe" if os.name == "nt" else "linarite"
MAX_BINARY_BYTES = 15_000_000
# The same for every step, so that the dependencies are compiled once for each profile.
CARGO = {
    "CARGO_TARGET_DIR": str(TARGET),
    "CARGO_INCREMENTAL": "0",
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "RUSTFLAGS": "-C target-feature=+crt-static",
}


@dataclass
class Build:
    profile: str
    target: str

    @property
    def flags(self) -> list[str]:
        # Without --target, RUSTFLAGS would reach proc macros, which cannot be static.
        return ["--locked", f"--target={self.target}", f"--profile={self.profile}"]

    @cached_property
    def binary(self) -> Path:
        run("cargo", "build", *self.flags, env=CARGO)
        built = TARGET / self.target / ("debug" if self.profile == "dev" else self.profile)
        binary = Path(shutil.copy(built / EXECUTABLE, emptied(DIST / "bin")))
        size = binary.stat().st_size
        print(f"{binary.relative_to(ROOT)} has {size:,} bytes")
        if self.profile == "release" and size >= MAX_BINARY_BYTES:
            sys.exit(f"the binary must stay under {MAX_BINARY_BYTES:,} bytes")
        return binary


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def round_trip(binary: Path) -> None:
    run(binary, "exec", "--", python(), HERE / "round_trip.py", cwd=binary.parent)


def image(build: Build) -> None:
    need("buildah", "Debian: apt-get install buildah")
    # On a network of its own, the image's fixed ports meet no other program.
    private = (need("unshare", "it comes with util-linux"), "--net")
    script = (python(), HERE / "image.py", build.binary, emptied(DIST / "image"))
    run(*private, *script, env={"PYTHONPATH": str(TESTS)})


def wheel(build: Build) -> None:
    # A static binary runs with any C library, but pip must be told so.
    tags = ["--compatibility", "manylinux2014", "musllinux_1_1"] if "musl" in build.target else []
    folder, maturin = emptied(DIST / "wheel"), Path(python()).with_name("maturin")
    print(f"packing {build.binary.relative_to(ROOT)}")
    run(maturin, "build", *build.flags, *tags, "--out", folder, cwd=ROOT / "emulator", env=CARGO)
    with scratch() as environment:
        venv.create(environment)
        scripts = environment / Path(python()).parent.name
        interpreter = scripts / Path(python()).name
        pip = ("-m", "pip", "--python", interpreter, "install", "--quiet", "--no-index")
        run(python(), *pip, *folder.iterdir())
        round_trip(scripts / EXECUTABLE)
        tools = output(python(), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
        test_plugin(interpreter, {"PYTHONPATH": tools})


def npm(build: Build) -> None:
    test_npm_packages(build.binary, emptied(DIST / "npm"))


def cargo_install(build: Build, *source: str | Path) -> None:
    flags = Build("dev", build.target).flags
    # In a shared target folder, Cargo mistakes a build of one copy of the sources for another's.
    forget = ("cargo", "clean", "--package=linarite", *flags)
    run(*forget, env=CARGO)
    with scratch() as root:
        try:
            run("cargo", "install", *flags, "--root", root, *source, cwd=root, env=CARGO)
        finally:
            run(*forget, env=CARGO)
        round_trip(root / "bin" / EXECUTABLE)


def pack_crate(sources: Path, *flags: str) -> Path:
    folder = emptied(TARGET / "package")
    run("cargo", "package", "--locked", "--no-verify", *flags, cwd=sources, env=CARGO)
    (packed,) = folder.glob("*.crate")
    return packed


def crate(build: Build) -> None:
    # Cargo leaves the workspace's profiles out, and `cargo install` would build a slower binary.
    profile = tomllib.loads((ROOT / "Cargo.toml").read_text())["profile"]["release"]
    with unpacked_crate(pack_crate(ROOT, "--allow-dirty")) as sources:
        with (sources / "Cargo.toml").open("a") as manifest:
            manifest.write("\n[profile.release]\n")
            manifest.writelines(f"{key} = {json.dumps(value)}\n" for key, value in profile.items())
        packed = shutil.copy(pack_crate(sources), emptied(DIST / "crate"))
    with unpacked_crate(Path(packed)) as sources:
        if tomllib.loads((sources / "Cargo.toml").read_text())["profile"]["release"] != profile:
            sys.exit("the crate lacks the release profile")
        cargo_install(build, "--path", sources)


def git(build: Build) -> None:
    commit = output("git", "rev-parse", "HEAD")
    cargo_install(build, "--git", ROOT.as_uri(), "--rev", commit, "linarite")


STEPS = {step.__name__: step for step in (image, wheel, npm, crate, git)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--step", action="append", choices=STEPS, help="repeatable; default: all")
    parser.add_argument("--profile", choices=("release", "dev"), default="release")
    parser.add_argument("--target", help="a Rust target that runs here; default: the host's")
    arguments = parser.parse_args()
    target = arguments.target or output(need("rustc", "install Rust"), "--print", "host-tuple")
    build, report = Build(arguments.profile, target), []
    for name in arguments.step or STEPS:
        started = time.monotonic()
        STEPS[name](build)
        report.append(f"ok {name} ({time.monotonic() - started:.0f} s)")
    print("\n".join(report))


if __name__ == "__main__":
    main()
