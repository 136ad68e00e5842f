#!/usr/bin/env python3
"""Run real Azure clients against Linarite over HTTP and HTTPS, and print what worked.

With COMPAT_CONNECTION_STRING set they run against that endpoint instead, touching only queues,
containers and tables that they create. Features that change account-wide settings then need
COMPAT_ACCOUNT_WIDE=1. COMPAT_CERTIFICATE names a PEM file to trust there.

A client is a program that takes feature names as arguments and its settings as MATRIX_*
variables. It prints "ok FEATURE" for each one that passed. For the one feature that takes two
processes, see election.py.
"""

import argparse
import os
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import election
from clients import CLIENTS, DEFAULT_CLIENTS, QUEUE_CLIENTS, Client
from endpoint import Endpoint, borrowed, linarite
from install import HERE, ROOT, cargo_build, python

# The slowest client, az, needs over four minutes on a busy machine.
CLIENT_SECONDS = 900
# Most of a client's time is start-up, so a few at once keep a small machine busy.
AT_ONCE = 3

Results = dict[str, bool]


def run_features(
    command: list[str], features: list[str], endpoint: Endpoint
) -> tuple[Results, str]:
    try:
        done = subprocess.run(
            [*command, *features],
            cwd=HERE,
            env=endpoint.environment(),
            capture_output=True,
            text=True,
            timeout=CLIENT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return dict.fromkeys(features, False), f"no result after {CLIENT_SECONDS} s\n"
    lines = done.stdout.splitlines() if done.returncode == 0 else []
    return {feature: f"ok {feature}" in lines for feature in features}, done.stderr


def run_client(
    client: Client, command: list[str], target: AbstractContextManager[Endpoint]
) -> tuple[Results, str]:
    """Return each feature's verdict and, if something failed, the evidence."""
    with target as endpoint:
        features = client.features_for(endpoint)
        if not features:
            return {}, ""
        alone = [feature for feature in features if feature != election.FEATURE]
        results, evidence = run_features(command, alone, endpoint)
        if election.FEATURE in features:
            try:
                election.hold(command, endpoint.environment(), CLIENT_SECONDS)
                results[election.FEATURE] = True
            except (AssertionError, OSError):
                results[election.FEATURE] = False
                evidence += f"{election.FEATURE}: {traceback.format_exc()}"
        if endpoint.log:
            # No client provokes one.
            found = endpoint.findings()
            results["no-findings"] = not found
            evidence += "".join(f"finding: {finding}\n" for finding in found)
        return results, "" if all(results.values()) else evidence + endpoint.log_tail()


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
    add("--client", action="append", choices=QUEUE_CLIENTS, help="repeatable; default: all but az")
    add("--service", choices=CLIENTS, help="default: all")
    add("--install", action="store_true", help="install the clients and stop")
    add("--oauth", action="store_true", help="the other endpoint takes unsigned bearer tokens")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    commands = {
        (service, name): CLIENTS[service][name].install()
        for service in ([arguments.service] if arguments.service else CLIENTS)
        for name in arguments.client or DEFAULT_CLIENTS
        if name in CLIENTS[service]
    }
    if arguments.install:
        return 0

    others: dict[str, Endpoint] = {}
    if connection_string := os.environ.get("COMPAT_CONNECTION_STRING"):
        for service in dict.fromkeys(service for service, _ in commands):
            if (other := borrowed(connection_string, service, oauth=arguments.oauth)).url:
                others[service] = other
            else:
                print(f"skipping {service}: the string names no such endpoint", file=sys.stderr)
        targets = {
            (service, other.scheme, name): nullcontext(other.for_client(name))
            for service, name in commands
            if (other := others.get(service))
        }
    else:
        binary = arguments.binary or os.environ.get("LINARITE_BIN") or cargo_build("linarite")
        if not Path(binary).is_file():
            sys.exit(f"no binary at {binary}: run `cargo build` in {ROOT}")
        # A server each, so that no client sees the settings of another.
        targets = {
            (service, scheme, name): linarite(
                Path(binary).resolve(), service, tls=scheme == "https"
            )
            for scheme in ("http", "https")
            for service, name in commands
        }

    started = time.monotonic()
    tables: dict[str, dict[str, Results]] = {}
    with ThreadPoolExecutor(1 if others else AT_ONCE) as pool:
        runs = {
            (f"{service.title()}, {scheme.upper()}", name): pool.submit(
                run_client, CLIENTS[service][name], commands[service, name], target
            )
            for (service, scheme, name), target in targets.items()
        }
        for (title, name), run in runs.items():
            tables.setdefault(title, {})[name], evidence = run.result()
            if evidence:
                print(f"--- {name}: {title}\n{evidence}", file=sys.stderr)
    for service, other in others.items():
        subprocess.run([python(), HERE / "tidy.py", service], env=other.environment(), check=True)

    for title, columns in tables.items():
        print_table(title, columns)
    verdicts = [ok for table in tables.values() for row in table.values() for ok in row.values()]
    print(f"{sum(verdicts)} of {len(verdicts)} passed in {time.monotonic() - started:.0f} s")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
