"""Runs the binary for as long as this process needs it."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ._control import LinariteError

FLAGS = ("--in-memory", "--blob", "--table", "--silent", "--stop-on-eof", "--ready-json")
FREE_PORTS = ("--port=0", "--blobPort=0", "--tablePort=0", "--identity-port=0")


class Server(NamedTuple):
    url: str
    certificate: Path | None
    environment: dict[str, str | None]
    """What a client needs for HTTPS and the identity; `None` for what must not be set."""


def _binary() -> str:
    """Ask the installer where it put the binary, which need not be on PATH."""
    files = metadata.files("linarite") or []
    return next(str(file.locate()) for file in files if file.name in ("linarite", "linarite.exe"))


@contextmanager
def serve(flags: Sequence[str], folder: Path) -> Iterator[Server]:
    """Start an in-memory server on free ports."""
    # Settings for a long-running server must not reach a private one.
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LINARITE_", "AZURITE_"))}
    with subprocess.Popen(
        [os.environ.get("LINARITE_BIN") or _binary(), *FLAGS, *FREE_PORTS, *flags],
        cwd=folder,
        env=clean,
        # However this process ends, the pipe closes, and that stops the server.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        # Ctrl-C in a debugger is not meant for the server.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as server:
        try:
            yield _announced(server)
        finally:
            # A forked child may hold the pipe open. But on Windows this is a kill, which would
            # leave the certificate behind.
            if os.name != "nt":
                server.terminate()


def _announced(server: subprocess.Popen[str]) -> Server:
    output = ""
    for line in server.stdout or ():
        # Warnings and errors share the pipe.
        if line.startswith("{"):
            ready = json.loads(line)
            certificate = ready["certificate"] and Path(ready["certificate"])
            return Server(ready["url"], certificate, ready["environment"])
        output += line
    raise LinariteError(output.strip() or f"the server ended with status {server.wait()}")
