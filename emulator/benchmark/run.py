#!/usr/bin/env python3
"""Run Linarite, Azurite and a bare hyper server side by side, and print Markdown tables.

It needs Linux, Rust, Node.js, Valgrind, 6 GB of memory and of disk, and an idle machine.
"""

import argparse
import resource
import signal
import sys
from pathlib import Path

import chart
import cliffs
import comparison
import counts
import first_build
import functions
import servers
import tables
import transfers
from rows import median_row

COMPARISONS = {
    "throughput": comparison.throughput,
    "startup": comparison.startup,
    "depth": comparison.depth,
    "connections": comparison.connections,
    "blobs": transfers.blob_cpu,
    "transfers": transfers.transfers,
    "tables": tables.table_cpu,
    "table-size": tables.table_size,
}
# These repeat well, or take their own medians.
SINGLE_RUNS = {
    "counts": counts.counts,
    "restarts": comparison.restarts,
    "first-build": first_build.first_build,
}
CLIFFS = {
    "variations": cliffs.variations,
    "backlogs": cliffs.backlogs,
}


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(columns: list[str]) -> None:
    print()
    print_row(columns)
    print_row(["---"] * len(columns))


def busy_and_stolen_ticks() -> tuple[int, int]:
    fields = Path("/proc/stat").read_text().split()[1:9]
    user, nice, system, _, _, irq, softirq, stolen = map(int, fields)
    return user + nice + system + irq + softirq, stolen


def main() -> None:
    everything = [*COMPARISONS, *SINGLE_RUNS, *CLIFFS, "functions"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--runs", type=int, default=3, help="report the median of this many")
    parser.add_argument("--chart", type=Path, help="write an SVG chart to this file")
    arguments = parser.parse_args()
    # An exit unwinds, which ends the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    _, files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    servers.build()
    before = busy_and_stolen_ticks()

    rows = []
    if parts := [part for part in (COMPARISONS | SINGLE_RUNS).items() if part[0] in arguments.only]:
        azurite = f"Azurite {servers.AZURITE_VERSION}"
        print_head(["Measure", azurite, "Floor", "Linarite", "Target", "Result"])
        for name, part in parts:
            runs = [list(part()) for _ in range(arguments.runs if name in COMPARISONS else 1)]
            for row in map(median_row, zip(*runs, strict=True)):
                print_row(row.cells())
                rows.append(row)
    if arguments.chart:
        arguments.chart.write_text(chart.draw(rows), encoding="utf-8")
    if cases := [part for name, part in CLIFFS.items() if name in arguments.only]:
        print_head(cliffs.COLUMNS)
        for cells in (cells for part in cases for cells in part()):
            print_row(cells)
    if "functions" in arguments.only:
        print_head(functions.COLUMNS)
        for cells in functions.apps():
            print_row(cells)
    busy, stolen = (now - then for now, then in zip(busy_and_stolen_ticks(), before, strict=True))
    print(f"\nThe hypervisor withheld {stolen / (busy + stolen):.0%} of the CPU time asked for.")


if __name__ == "__main__":
    main()
