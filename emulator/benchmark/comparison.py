"""Linarite beside Azurite and the floor, against the targets."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any, TypeVar

from rows import Row
from servers import AZURITE, FLOOR, LINARITE, Load, Program, running

ROUNDS = 5
BACKLOG = 1_000_000
# Azurite takes minutes to accept a larger one.
AZURITE_BACKLOG = 5000
IDLE_SECONDS = 5


T = TypeVar("T")
MEASURED: dict[str, Any] = {}


def once(name: str, measure: Callable[[], T]) -> T:
    """Measure Azurite in the first run only. It is slow to start and to fill."""
    if name not in MEASURED:
        MEASURED[name] = measure()
    figures: T = MEASURED[name]
    return figures


def warmed(program: Program, workload: str, *, disk: bool) -> Load:
    with running(program, disk=disk) as server:
        server.load(workload, seconds=3 if program is AZURITE else 1)
        return server.load(workload, seconds=3)


def throughput() -> Iterator[Row]:
    cases = [(disk, workload) for disk in (False, True) for workload in ("put", "cycle")]
    floors: list[Load] = []
    runs: defaultdict[tuple[bool, str], list[Load]] = defaultdict(list)
    # The rounds alternate, so that a slow spell of the machine hits both sides.
    for _ in range(ROUNDS):
        floors.append(warmed(FLOOR, "put", disk=False))
        for disk, workload in cases:
            runs[disk, workload].append(warmed(LINARITE, workload, disk=disk))
    for (disk, workload), ours in runs.items():
        name = (
            f"{'on disk' if disk else 'in memory'}, {workload.replace('cycle', 'put/get/delete')}"
        )
        sides = [once(name, partial(warmed, AZURITE, workload, disk=disk))], ours, floors
        theirs, own, floor = (median(run.cpu_us for run in side) for side in sides)
        yield Row(f"CPU a request, {name} (µs)", theirs, floor, own, "floor", 1.8 if disk else 1.4)
    theirs, own, floor = (median(run.rate for run in side) for side in sides)
    yield Row(f"Requests a second, {name}", theirs, floor, own, "Azurite", 50, at_least=True)


def startup() -> Iterator[Row]:
    def start_ms(program: Program) -> float:
        with running(program) as server:
            return server.start_ms

    def idle(program: Program) -> tuple[float, float]:
        with running(program) as server:
            time.sleep(1)
            before = server.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            return server.mib(), (server.cpu_seconds() - before) * 1000

    theirs = once("start", lambda: median(start_ms(AZURITE) for _ in range(ROUNDS)))
    pairs = [(start_ms(FLOOR), start_ms(LINARITE)) for _ in range(5 * ROUNDS)]
    floor, own = map(median, zip(*pairs, strict=True))
    yield Row("Spawn to first answer, on disk (ms)", theirs, floor, own, "floor", 1.5)
    sides = once("idle", partial(idle, AZURITE)), idle(FLOOR), idle(LINARITE)
    memory, cpu = zip(*sides, strict=True)
    yield Row("Idle memory (MiB)", memory[0], memory[1], memory[2], limit=7)
    yield Row(f"CPU in {IDLE_SECONDS} idle seconds (ms)", cpu[0], cpu[1], cpu[2], limit=10)


def depth() -> Iterator[Row]:
    def measure(program: Program, backlog: int, delay: int) -> tuple[float, float, float]:
        with running(program, disk=False) as empty, running(program, disk=False) as deep:
            for server in empty, deep:
                server.load("cycle", seconds=2)
            before = deep.mib()
            deep.fill(backlog, delay=delay)
            size = (deep.mib() - before) * 2**20 / backlog
            slowdown = median(
                empty.load("cycle", seconds=2).rate / deep.load("cycle", seconds=2).rate
                for _ in range(1 if program is AZURITE else ROUNDS)
            )
            if program is LINARITE:
                deep.control("DELETE", "queues/load-0/messages")
                time.sleep(5)
            return slowdown, size, deep.mib()

    for kind, delay in ("visible", 0), ("hidden", 3600):
        theirs = once(kind, partial(measure, AZURITE, AZURITE_BACKLOG, delay))
        ours = measure(LINARITE, BACKLOG, delay)
        name = f"Slowdown behind {BACKLOG:,} {kind} messages (Azurite: {AZURITE_BACKLOG:,})"
        yield Row(name, theirs[0], None, ours[0], limit=1.15)
    yield Row("Memory a message (bytes)", theirs[1], None, ours[1], limit=380)
    yield Row(f"Memory 5 s after clearing {BACKLOG:,} (MiB)", None, None, ours[2])


def connections() -> Iterator[Row]:
    def measure(program: Program) -> tuple[float, float, float]:
        runs, peaks = [], []
        for _ in range(1 if program is AZURITE else 3):
            with running(program, disk=False) as server:
                runs.append(server.load("put", may_fail=True, connections=2000, seconds=5))
                peaks.append(server.mib("VmHWM"))
        errors = sum(len(run.errors) for run in runs)
        return median(run.p99_ms for run in runs), errors, median(peaks)

    theirs = once("connections", partial(measure, AZURITE))
    p99, errors, peak = zip(theirs, measure(FLOOR), measure(LINARITE), strict=True)
    yield Row("2,000 connections: p99 (ms)", p99[0], p99[1], p99[2], "floor", 2)
    yield Row("2,000 connections: errors", errors[0], errors[1], errors[2], limit=0)
    yield Row("2,000 connections: peak memory, messages included (MiB)", peak[0], peak[1], peak[2])


def restarts() -> Iterator[Row]:
    with running(LINARITE) as server:
        held, times = 0, []
        for count, limit in (BACKLOG, 500), (10 * BACKLOG, None):
            server.fill(count - held)
            held = count
            time.sleep(2)
            times.append(median(server.restart_ms() for _ in range(3)))
            yield Row(f"Restart with {count:,} messages (ms)", None, None, times[-1], limit=limit)
        yield Row("The second restart over the first", None, None, times[1] / times[0], limit=12)
        yield Row(
            f"Put/get/delete behind {held:,}: p99 (ms)", None, None, server.load("cycle").p99_ms
        )
