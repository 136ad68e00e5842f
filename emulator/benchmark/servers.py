"""Builds, starts and watches the three servers. It reads /proc, so it needs Linux."""

import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
WORK = TARGET / "bench"
AZURITE_VERSION = "3.37.0"
START_SECONDS = 120

Program = Sequence[str | Path]
FLOOR: Program = [TARGET / "release/examples/floor"]
LINARITE: Program = [os.environ.get("LINARITE_BIN") or TARGET / "release/linarite"]
AZURITE: Program = ["node", WORK / "node_modules/azurite/dist/src/queue/main.js"]
AZURITE_ALL: Program = ["node", WORK / "node_modules/azurite/dist/src/azurite.js"]


def build() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    # Built apart, so that neither is compiled with the other's features.
    packages = [["--package=bench", "--examples"]]
    # Its symbols, which no running server loads, tell SHA-256 from the other instructions.
    ours = ["--package=linarite", "--config=profile.release.package.linarite.strip=false"]
    packages += [] if os.environ.get("LINARITE_BIN") else [ours]
    for package in packages:
        subprocess.run(["cargo", "build", "--release", "--locked", *package], cwd=ROOT, check=True)
    if not Path(AZURITE[1]).exists():
        if shutil.which("npm") is None:
            sys.exit("the benchmark needs Node.js and npm on PATH, for Azurite")
        install = ["install", "--ignore-scripts", "--prefix", str(WORK)]
        subprocess.run(["npm", *install, f"azurite@{AZURITE_VERSION}"], check=True, stdout=2)


@dataclass
class Load:
    """One run of the load generator."""

    requests: int
    rate: float
    cpu_us: float
    p99_ms: float
    worst_ms: float
    errors: list[str]


class Server:
    def __init__(self, command: Program, folder: Path, stdout: int) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.command = [*command, "--queuePort", str(self.port), "--disableTelemetry"]
        self.folder, self.stdout = folder, stdout
        self.start_ms = self._start()

    def _start(self) -> float:
        began = time.perf_counter()
        self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=self.stdout)
        while (
            self.process.poll() is None and (waited := time.perf_counter() - began) < START_SECONDS
        ):
            try:
                self.call("GET", "/devstoreaccount1?comp=list")
                return (time.perf_counter() - began) * 1000
            except (OSError, HTTPException):
                time.sleep(max(0.0002, waited / 100))
        self.kill()
        sys.exit(f"did not start: {' '.join(map(str, self.command))}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart_ms(self) -> float:
        """Kill the server, and return the time from spawning it again to its first answer."""
        self.kill()
        return self._start()

    def call(self, method: str, path: str, body: str | None = None) -> tuple[int, bytes]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=START_SECONDS)) as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read()

    def control(self, method: str, path: str, body: str | None = None) -> Any:
        status, reply = self.call(method, f"/_linarite/v1/accounts/devstoreaccount1/{path}", body)
        if status >= 300:
            sys.exit(f"{method} {path}: {status} {reply!r}")
        return json.loads(reply or "null")

    def mib(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        """User and system time of all threads, ended ones too."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)

    def load(self, workload: str, *, may_fail: bool = False, **options: int | str | Path) -> Load:
        command = [TARGET / "release/examples/load", workload]
        command += [f"--{name}={value}" for name, value in {"port": self.port, **options}.items()]
        before = self.cpu_seconds()
        report = json.loads(subprocess.check_output(list(map(str, command))))
        cpu = self.cpu_seconds() - before
        if report["errors"] and not may_fail:
            sys.exit(f"{workload} on {self.command[0]} failed: {report['errors'][0]}")
        requests = report["requests"]
        return Load(
            requests=requests,
            rate=requests / report["seconds"],
            cpu_us=cpu * 1e6 / requests,
            p99_ms=report["p99_us"] / 1000,
            worst_ms=report["max_us"] / 1000,
            errors=report["errors"],
        )

    def fill(self, count: int, **options: int | str) -> None:
        if self.load("put", may_fail=False, count=count, seconds=600, **options).requests != count:
            sys.exit(f"ten minutes were too few to put {count} messages")


@contextmanager
def running(
    program: Program,
    *flags: str,
    disk: bool = True,
    silent: bool = True,
    stdout: int = subprocess.DEVNULL,
) -> Iterator[Server]:
    """Start a server in an empty folder, with Azurite's flags, which all three take."""
    command = [*program, *flags]
    command += [] if disk else ["--inMemoryPersistence"]
    command += ["--silent"] if silent else []
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        server = Server(command, Path(folder), stdout)
        try:
            yield server
        finally:
            server.kill()
