"""Entities in and out, and what a table's size and a scan of it do to other requests."""

import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

from comparison import ROUNDS, once
from rows import Row
from servers import AZURITE_ALL, LINARITE, START_SECONDS, Load, Program, Server, running

# Each partition has a hundred entities.
SMALL, LARGE = 10, 1000
# Azurite takes a millisecond or more for an entity, so it is sent this share of the requests.
AZURITE_SHARE = 20


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def with_tables(program: Program) -> Iterator[tuple[Server, Callable[..., Load]]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(program, "--tablePort", str(port), "--blobPort", "0") as server:
        # Azurite opens this port last.
        deadline = time.monotonic() + START_SECONDS
        while not is_open(port) and time.monotonic() < deadline:
            time.sleep(0.05)
        yield server, partial(server.load, port=port, seconds=120)


def table_cpu() -> Iterator[Row]:
    def measure(program: Program, share: int) -> list[float]:
        with with_tables(program) as (_, load):
            load("transact", count=SMALL, connections=1)
            load("insert", prefix="warm", count=10_000 // share)
            return [
                load("insert", prefix="single", count=20_000 // share).cpu_us,
                load("read", count=20_000 // share).cpu_us,
                load("query", count=2000 // share).cpu_us,
                load("transact", prefix="many", count=200 // share, connections=1).cpu_us,
            ]

    theirs = once("tables", partial(measure, AZURITE_ALL, AZURITE_SHARE))
    names = ["insert an entity", "read one", "query a partition of 100", "insert 100 at once"]
    for name, their, our in zip(names, theirs, measure([*LINARITE, "azurite"], 1), strict=True):
        yield Row(f"CPU to {name} (µs)", their, None, our, "Azurite", 0.05)


def table_size() -> Iterator[Row]:
    with with_tables([*LINARITE, "azurite"]) as (server, load):
        load("transact", prefix="small", count=SMALL)
        before = server.mib()
        load("transact", prefix="large", count=LARGE, connections=1)
        size = (server.mib() - before) * 2**20 / (100 * LARGE)
        yield Row("Memory an entity (bytes)", None, None, size)
        for workload, count in ("read", 10_000), ("query", 1000):
            ratio = median(
                load(workload, prefix="large", partitions=LARGE, count=count).cpu_us
                / load(workload, prefix="small", partitions=SMALL, count=count).cpu_us
                for _ in range(ROUNDS)
            )
            yield Row(f"CPU of a {workload} among 100,000 entities, over 1,000", None, None, ratio)
        alone = server.load("cycle", seconds=2).p99_ms
        with ThreadPoolExecutor() as pool:
            scans = pool.submit(load, "scan", prefix="large", connections=1, seconds=3)
            beside = server.load("cycle", seconds=2).p99_ms
        yield Row("Put/get/delete beside no scan: p99 (ms)", None, None, alone)
        yield Row("Put/get/delete beside scans of 100,000: p99 (ms)", None, None, beside)
        scans.result()
        scan = load("scan", prefix="large", connections=1, count=20).cpu_us / 1000
        yield Row("CPU to scan 100,000 entities (ms)", None, None, scan)
