"""Instructions and system calls a request, which repeat even where timings do not."""

import re
import subprocess
from collections.abc import Iterator
from functools import partial

from rows import Row
from servers import FLOOR, LINARITE, Program, running

# Fills the history, which then stops growing.
WARM_UP = 51_000
REQUESTS = 12_000
HASH = "sha2::sha256::compress"
CALLGRIND = [
    "valgrind",
    "--quiet",
    "--tool=callgrind",
    "--callgrind-out-file=counted",
    "--collect-systime=yes",
    "--compress-strings=no",
]


def totals(profile: str) -> tuple[int, int]:
    """Return the instructions and the system calls, without those that only Valgrind causes.

    It hides the processor's instructions for SHA-256, and the way to the clock that needs no call.
    """
    instructions = calls = 0
    function, is_callees = "", False
    for line in profile.splitlines():
        if line.startswith("fn="):
            function = line
        elif re.match(r"[\d+*-]", line) and not is_callees:
            costs = [*map(int, line.split()[1:]), 0, 0]
            instructions += 0 if HASH in function else costs[0]
            calls += 0 if "clock_gettime" in function else costs[1]
        is_callees = line.startswith("calls=")
    return instructions, calls


def count(program: Program, workload: str, *, disk: bool = False) -> list[float]:
    with running([*CALLGRIND, *program], disk=disk) as server:
        run = partial(subprocess.run, check=True, capture_output=True)
        server.fill(WARM_UP, prefix="warm")
        run(["callgrind_control", "--dump", str(server.process.pid)])
        rounds = REQUESTS // 3 if workload == "cycle" else REQUESTS
        requests = server.load(workload, count=rounds, seconds=600).requests
        run(["callgrind_control", "--dump", str(server.process.pid)])
        profile = (server.folder / "counted.2").read_text()
    if program is LINARITE and HASH not in profile:
        raise SystemExit("counting needs a binary with its symbols")
    return [total / requests for total in totals(profile)]


def counts() -> Iterator[Row]:
    floor = count(FLOOR, "put")
    for name, workload, disk, limit in [
        ("in memory, put", "put", False, 22_000),
        ("in memory, put/get/delete", "cycle", False, None),
        ("on disk, put", "put", True, None),
    ]:
        instructions, calls = count(LINARITE, workload, disk=disk)
        yield Row(f"Instructions a request, {name}", None, floor[0], instructions, limit=limit)
        if workload == "put":
            yield Row(f"System calls a request, {name}", None, floor[1], calls)
