#!/usr/bin/env python3
"""Run real Azure clients against Linarite over HTTP and HTTPS, and print what worked.

With COMPAT_CONNECTION_STRING set they run against that endpoint instead, touching only queues
that they create. Features that change account-wide settings then need COMPAT_ACCOUNT_WIDE=1.
COMPAT_CERTIFICATE names a PEM file to trust there.

A client is a program that takes feature names as arguments and its settings as MATRIX_*
variables. It prints "ok FEATURE" for each one that passed.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from clients import CLIENTS, DEFAULT_CLIENTS, Client
from endpoint import Endpoint, borrowed, linarite
from install import HERE, ROOT, cargo_build, python

# The slowest client, az, needs over four minutes on a busy machine.
CLIENT_SECONDS = 900
# Most of a client's time is start-up, so a few at once keep a small machine busy.
AT_ONCE = 3

Results = dict[str, bool]


def run_client(
    client: Client, command: list[str], target: AbstractContextManager[Endpoint]
) -> tuple[Results, str]:
    """Return each feature's verdict and, if something failed, the evidence."""
    with target as endpoint:
        features = client.features_for(endpoint)
        if not features:
            return {}, ""
        try:
            done = subprocess.run(
                [*command, *features],
                env=endpoint.environment(),
                capture_output=True,
                text=True,
                timeout=CLIENT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return dict.fromkeys(features, False), f"no result after {CLIENT_SECONDS} s"
        lines = done.stdout.splitlines() if done.returncode == 0 else []
        results = {feature: f"ok {feature}" in lines for feature in features}
        return results, "" if all(results.values()) else done.stderr + endpoint.log_tail()


def print_table(title: str, columns: dict[str, Results]) -> None:
    verdicts = {True: "ok", False: "FAIL", None: "-"}
    rows = [[title, *columns]]
    for feature in dict.fromkeys(feature for results in columns.values() for feature in results):
        rows.append([feature, *(verdicts[results.get(feature)] for results in columns.values())])
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("binary", nargs="?", type=Path, help="default: LINARITE_BIN, or else a debug build")
    add("--client", action="append", choices=CLIENTS, help="repeatable; default: all but az")
    add("--install", action="store_true", help="install the clients and stop")
    add("--oauth", action="store_true", help="the other endpoint takes unsigned bearer tokens")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    commands = {name: CLIENTS[name].install() for name in arguments.client or DEFAULT_CLIENTS}
    if arguments.install:
        return 0

    other = None
    if connection_string := os.environ.get("COMPAT_CONNECTION_STRING"):
        other = borrowed(connection_string, oauth=arguments.oauth)
        targets = {(other.scheme, name): nullcontext(other.for_client(name)) for name in commands}
    else:
        binary = arguments.binary or os.environ.get("LINARITE_BIN") or cargo_build("linarite")
        if not Path(binary).is_file():
            sys.exit(f"no binary at {binary}: run `cargo build` in {ROOT}")
        # A server each, so that no client sees the settings of another.
        targets = {
            (scheme, name): linarite(Path(binary).resolve(), tls=scheme == "https")
            for scheme in ("http", "https")
            for name in commands
        }

    started = time.monotonic()
    tables: dict[str, dict[str, Results]] = {}
    with ThreadPoolExecutor(1 if other else AT_ONCE) as pool:
        runs = {
            (scheme, name): pool.submit(run_client, CLIENTS[name], commands[name], target)
            for (scheme, name), target in targets.items()
        }
        for (scheme, name), run in runs.items():
            tables.setdefault(scheme, {})[name], evidence = run.result()
            if evidence:
                print(f"--- {name} over {scheme}\n{evidence}", file=sys.stderr)
    if other:
        subprocess.run([python(), HERE / "tidy.py"], env=other.environment(), check=True)

    for scheme, columns in tables.items():
        print_table(scheme.upper(), columns)
    verdicts = [ok for table in tables.values() for row in table.values() for ok in row.values()]
    print(f"{sum(verdicts)} of {len(verdicts)} passed in {time.monotonic() - started:.0f} s")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
