"""Linarite alone, on disk, wherever its speed might fall off a cliff."""

import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from comparison import BACKLOG
from rows import shown
from servers import LINARITE, Load, running

COLUMNS = ["Case", "Requests a second", "CPU a request (µs)", "p99 (ms)", "Worst (ms)"]


def cells(case: str, load: Load) -> list[str]:
    return [case, *map(shown, (load.rate, load.cpu_us, load.p99_ms, load.worst_ms))]


@contextmanager
def meanwhile(step: Callable[[], object]) -> Iterator[None]:
    """Repeat `step` once a second on another thread."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(1):
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def variations() -> Iterator[list[str]]:
    with running(LINARITE) as server:
        yield cells("64 KiB messages", server.load("cycle", size=65_536))
        yield cells("10,000 queues", server.load("cycle", queues=10_000))
        server.fill(200_000)
        yield cells("Get 32, delete each", server.load("drain"))
    with running(LINARITE, "--fsync", "always") as server:
        yield cells("`--fsync always`", server.load("cycle"))
    with running(LINARITE, "--tls") as server:
        certificate = server.folder / "__linarite__" / "tls-certificate.pem"
        yield cells("HTTPS", server.load("cycle", certificate=certificate))
    with running(LINARITE, silent=False) as server:
        yield cells("Access log on", server.load("cycle"))
    with running(LINARITE, silent=False, stdout=subprocess.PIPE) as server:
        yield cells("Access log into a pipe that nobody reads", server.load("cycle"))


def backlogs() -> Iterator[list[str]]:
    with running(LINARITE) as server:
        server.fill(BACKLOG, prefix="backlog")
        search = "queues/backlog-0/messages?search=nowhere"
        with meanwhile(
            lambda: [server.control("GET", it) for it in ("queues", "requests", search)]
        ):
            load = server.load("cycle", seconds=5)
        yield cells(f"The inspector's requests, searching {BACKLOG:,} each second", load)

        # Larger messages fill the journal sooner.
        before, runs = set(server.folder.glob("*/*.snapshot")), []
        while set(server.folder.glob("*/*.snapshot")) == before:
            runs.append(server.load("cycle", size=4096, seconds=5))
        worst = max(runs, key=lambda run: run.worst_ms)
        yield cells(f"4 KiB messages, across a compaction of {BACKLOG:,}", worst)

        # The counts wait until all that has expired is gone.
        server.control("POST", "clock", '{"advance": "8d"}')
        with meanwhile(lambda: server.control("GET", "queues")):
            load = server.load("cycle", seconds=5)
        yield cells(f"While {BACKLOG:,} messages expire", load)
