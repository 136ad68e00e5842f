"""The pytest plugin: one server for each process, and one account for each test."""

import os
import re
import secrets
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any

import pytest

from ._account import Account
from ._control import Control
from ._server import Server, serve
from ._settings import (
    MARKER,
    Access,
    Settings,
    add_options,
    identity_of_exec,
    server_flags,
    settings_of,
)
from ._verdict import Verdict

MAX_SUMMARIZED = 20
_SETTINGS_WITH_VARIABLES = ("env", "tls", "identity", "roles")
_VERDICT = pytest.StashKey[Verdict]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)
    # Or each worker of pytest-xdist would pick a random seed of its own.
    if given := getattr(config, "workerinput", None):
        config.option.linarite_chaos = given.get("linarite_chaos")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["linarite_chaos"] = node.config.option.linarite_chaos


@pytest.fixture(scope="session")
def _linarite_servers(pytestconfig: pytest.Config) -> Iterator[Callable[[Access], Server]]:
    """Start each kind of server when it is first asked for."""
    with ExitStack() as stack:
        yield cache(
            lambda access: stack.enter_context(
                serve(server_flags(pytestconfig, access), pytestconfig.rootpath)
            )
        )


@pytest.fixture(autouse=True)
def _linarite_first(request: pytest.FixtureRequest) -> None:
    """Bring the fixture in for the marker, and before others that may read its variables."""
    sets_variables = "linarite" in request.fixturenames and (
        identity_of_exec()
        or any(request.config.getini(f"linarite_{name}") for name in _SETTINGS_WITH_VARIABLES)
    )
    if sets_variables or request.node.get_closest_marker("linarite"):
        request.getfixturevalue("linarite")


@pytest.fixture
def linarite(request: pytest.FixtureRequest) -> Iterator[Account]:
    """An Azure Storage account for this test alone: queues, blobs, tables, a clock and faults."""
    settings = settings_of(request.node)
    with ExitStack() as stack:
        url, certificate, variables = _server(request, stack, settings.access)
        name = f"test{secrets.token_hex(8)}"
        control = Control(url, name, certificate)
        string = control.call("PUT")["connectionString"]
        stack.callback(control.call, "DELETE")
        account = Account(
            name=name,
            connection_string=string,
            url=url,
            certificate=certificate,
            _variables=variables,
        )
        if settings.roles:
            account.assign_roles(*settings.roles)
        verdict = request.node.stash[_VERDICT] = Verdict(account, settings)
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        for variable, value in _variables(account, settings).items():
            if value is not None:
                environment.setenv(variable, value)
            elif variable in os.environ:
                environment.delenv(variable)
                verdict.withheld.append(variable)
        yield account
        verdict.take_last_look()


def _server(request: pytest.FixtureRequest, stack: ExitStack, access: Access) -> Server:
    config = request.config
    if (chaos := config.option.linarite_chaos) is None:
        shared: Server = request.getfixturevalue("_linarite_servers")(access)
        return shared
    # A server and a seed for each test, which then meets the same faults when it runs alone.
    seed = zlib.crc32(f"{chaos} {request.node.nodeid}".encode())
    flags = [*server_flags(config, access), f"--chaos={seed}"]
    return stack.enter_context(serve(flags, config.rootpath))


def _variables(account: Account, settings: Settings) -> dict[str, str | None]:
    variables: dict[str, str | None] = {}
    # Under `exec --identity`, those that it has set would name another server.
    if settings.env or (settings.access == "identity" and "LINARITE_URL" in os.environ):
        variables["AZURE_STORAGE_CONNECTION_STRING"] = account.connection_string
        variables["AzureWebJobsStorage"] = account.connection_string
        variables["LINARITE_URL"] = account.url
    if account.certificate:
        variables["LINARITE_CERTIFICATE"] = str(account.certificate)
    for name, value in account._variables.items():
        variables[name] = value and re.sub("/devstoreaccount1$", f"/{account.name}", value)
    return variables


# The older kind of wrapper, which every pytest 7 takes.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    if verdict := item.stash.get(_VERDICT, None):
        verdict.is_test_running = True
    yield
    if verdict:
        verdict.is_test_running = False


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if verdict := item.stash.get(_VERDICT, None):
        verdict.amend(report)
        # A test that has failed or was skipped needs no second verdict for its teardown.
        if report.when == "teardown" or not (report.passed or verdict.is_test_running):
            del item.stash[_VERDICT]


def _gathered(terminalreporter: Any, name: str) -> list[Any]:
    reports = (report for reports in terminalreporter.stats.values() for report in reports)
    return sorted(item for report in reports for item in getattr(report, name, []))


def _least_roles(terminalreporter: Any) -> list[str]:
    """Join what each server said last."""
    latest = {url: roles for _, url, roles in _gathered(terminalreporter, "linarite_roles")}
    roles = {role for of_server in latest.values() for role in of_server}
    return sorted(role for role in roles if role.rpartition(":")[0] not in roles)


def _capped(lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_SUMMARIZED} more"] if len(lines) > MAX_SUMMARIZED else []
    return "\n".join(lines[:MAX_SUMMARIZED] + more)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    found = [
        f"{report.nodeid}: {finding}"
        # Teardowns that pass are under "".
        for outcome in ("passed", "")
        for report in terminalreporter.stats.get(outcome, [])
        for finding in getattr(report, "linarite_findings", [])
    ]
    if found:
        terminalreporter.section("Linarite's findings; --linarite-check fails on them", yellow=True)
        terminalreporter.line(_capped(found))
    if roles := _least_roles(terminalreporter):
        terminalreporter.section("Linarite: the roles that the tests needed")
        terminalreporter.line(_capped(roles))
    if withheld := ", ".join(dict.fromkeys(_gathered(terminalreporter, "linarite_withheld"))):
        terminalreporter.line(
            f"Linarite: hidden from tests, as they bypass the identity: {withheld}"
        )
    if (seed := config.option.linarite_chaos) is not None:
        terminalreporter.line(f"Linarite: --linarite-chaos={seed} repeats this run's faults")
