"""What the scripts in this folder and in emulator/packaging share."""

import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "matrix"))

from install import ROOT, cargo_build, need, node, python  # noqa: E402

__all__ = ["HERE", "ROOT", "cargo_build", "need", "node", "output", "python", "run", "scratch"]


def run(
    *command: str | Path,
    cwd: Path = ROOT,
    env: dict[str, str] | None = None,
    capture: bool = False,
) -> str:
    """Run a command with these further variables, and exit if it fails."""
    words = list(map(str, command))
    print(f"$ {shlex.join(words)}", flush=True)
    # LINARITE_BIN, above all, would hide a package that lacks its binary.
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LINARITE_", "AZURITE_"))}
    stdout = subprocess.PIPE if capture else None
    done = subprocess.run(words, cwd=cwd, env=clean | (env or {}), stdout=stdout, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout or ''}failed with status {done.returncode}: {shlex.join(words)}")
    return done.stdout


def output(*command: str | Path) -> str:
    return run(*command, capture=True).strip()


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder outside the checkout."""
    with tempfile.TemporaryDirectory(prefix="linarite-") as folder:
        yield Path(folder).resolve()


@contextmanager
def unpacked_crate(packed: Path) -> Iterator[Path]:
    """Yield its sources, as Cargo can pack them again."""
    with scratch() as folder, tarfile.open(packed) as files:
        files.extractall(folder, filter="data")
        for reserved in ("Cargo.toml.orig", ".cargo_vcs_info.json"):
            (folder / packed.stem / reserved).unlink(missing_ok=True)
        yield folder / packed.stem
