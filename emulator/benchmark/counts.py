"""Instructions and system calls a request, which repeat even where timings do not."""

import subprocess
from collections.abc import Iterator
from functools import partial

from rows import Row
from servers import FLOOR, LINARITE, Program, running

# Fills the history, which then stops growing.
WARM_UP = 51_000
REQUESTS = 12_000
CALLGRIND = [
    "valgrind",
    "--quiet",
    "--tool=callgrind",
    "--callgrind-out-file=counted",
    "--collect-systime=yes",
    "--compress-strings=no",
]


def totals(profile: str) -> tuple[int, int]:
    """Return the instructions and the system calls, without SHA-256.

    Valgrind hides the processor's instructions for that hash, so it runs in software.
    """
    instructions = calls = 0
    is_hash = is_callees = False
    for line in profile.splitlines():
        if line.startswith("fn="):
            is_hash = "sha2::sha256" in line and "compress" in line
        elif line[:1].isdigit() or line.startswith(("+", "-", "*")):
            costs = [*map(int, line.split()[1:]), 0, 0]
            if not is_callees and not is_hash:
                instructions, calls = instructions + costs[0], calls + costs[1]
        is_callees = line.startswith("calls=")
    return instructions, calls


def count(program: Program, workload: str, *, disk: bool = False) -> list[float]:
    with running([*CALLGRIND, *program], disk=disk) as server:
        run = partial(subprocess.run, check=True, capture_output=True)
        server.fill(WARM_UP, prefix="warm")
        run(["callgrind_control", "--zero", str(server.process.pid)])
        rounds = REQUESTS // 3 if workload == "cycle" else REQUESTS
        requests = server.load(workload, count=rounds, seconds=600).requests
        run(["callgrind_control", "--dump", str(server.process.pid)])
        profile = (server.folder / "counted.1").read_text()
    if program is LINARITE and "sha2::sha256" not in profile:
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
