"""The plugin's options, and what they come to for one test."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args

import pytest

from ._sights import FindingKind

MARKER = (
    "linarite(check, allow, env, tls, identity, roles): use the fixture, with these in place of"
    " linarite_*"
)
Access = Literal["http", "https", "identity"]


def add_options(parser: pytest.Parser) -> None:
    parser.addini("linarite_queues", "queues that each test starts with", type="args")
    parser.addini("linarite_containers", "containers that each test starts with", type="args")
    parser.addini("linarite_seed", "seed file that each test starts from, relative to rootdir")
    parser.addini("linarite_strict", "run Linarite with --strict", type="bool", default=False)
    parser.addini("linarite_check", "fail a test that has findings", type="bool", default=False)
    parser.addini("linarite_allow", "kinds of finding that are excused", type="args")
    parser.addini("linarite_env", "set the variables of linarite exec", type="bool", default=False)
    parser.addini("linarite_tls", "serve HTTPS, and take tokens", type="bool", default=False)
    parser.addini("linarite_identity", "serve a managed identity", type="bool", default=False)
    parser.addini("linarite_roles", "the identity's roles, one on each line", type="linelist")
    group = parser.getgroup("linarite")
    # `linarite exec` hands its own flags on in variables.
    group.addoption(
        "--linarite-check",
        action="store_true",
        default=bool(os.environ.get("LINARITE_CHECK")),
        help="fail a test that has findings",
    )
    group.addoption(
        "--linarite-chaos",
        type=seed,
        default=os.environ.get("LINARITE_CHAOS") or None,
        metavar="SEED",
        help="duplicate, reorder, answer 503, lose replies and shorten pages; a number, or random",
    )


def seed(text: str) -> int:
    return secrets.randbelow(1_000_000) if text == "random" else int(text)


def server_flags(config: pytest.Config, access: Access) -> list[str]:
    flags = [f"--queue={name}" for name in config.getini("linarite_queues")]
    flags += [f"--container={name}" for name in config.getini("linarite_containers")]
    if file := config.getini("linarite_seed"):
        flags.append(f"--seed={file}")
    if config.getini("linarite_strict"):
        flags.append("--strict")
    return (
        flags
        + {"http": [], "https": ["--tls", "--oauth=basic"], "identity": ["--identity"]}[access]
    )


@dataclass(frozen=True, kw_only=True)
class Settings:
    check: bool
    allow: Sequence[str]
    env: bool
    tls: bool
    identity: bool
    roles: Sequence[str]

    @property
    def access(self) -> Access:
        return "identity" if self.identity or self.roles else "https" if self.tls else "http"


def identity_of_exec() -> bool:
    """Read the variable as the command line does."""
    value = os.environ.get("LINARITE_IDENTITY", "").lower()
    return value not in ("", "0", "f", "false", "n", "no", "off")


def settings_of(item: pytest.Item) -> Settings:
    """The nearest marker wins, but `allow` adds up."""
    names = [field.name for field in fields(Settings)]
    values = {name: item.config.getini(f"linarite_{name}") for name in names}
    values["check"] |= item.config.getoption("linarite_check")
    values["identity"] |= identity_of_exec()
    values["roles"] = os.environ.get("LINARITE_ROLES") or values["roles"]
    allow = [*values["allow"], *os.environ.get("LINARITE_ALLOW", "").replace(",", " ").split()]
    for marker in reversed(list(item.iter_markers("linarite"))):
        if marker.args or marker.kwargs.keys() - names:
            raise pytest.UsageError(f"the linarite marker takes only {'=, '.join(names)}=")
        if marker.kwargs.get("identity") is False:
            values["roles"] = []
        values |= marker.kwargs
        kinds = marker.kwargs.get("allow", ())
        allow += [kinds] if isinstance(kinds, str) else kinds
    for kind in allow:
        if kind not in (known := get_args(FindingKind)):
            raise pytest.UsageError(f"cannot allow {kind!r}: the kinds are {', '.join(known)}")
    values["allow"] = allow
    if isinstance(values["roles"], str):
        values["roles"] = [values["roles"]]
    return Settings(**values)
