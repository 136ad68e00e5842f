"""One test's account, and its controls."""

import json
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any, Literal
from urllib.parse import urlsplit

Effect = Literal["error", "delay", "disconnect", "drop-reply", "throttle", "duplicate", "reorder"]
Code = Literal["ServerBusy", "OperationTimedOut", "InternalError"]
Operation = Literal[
    "ListQueues",
    "GetServiceProperties",
    "SetServiceProperties",
    "GetServiceStats",
    "GetUserDelegationKey",
    "CreateQueue",
    "DeleteQueue",
    "GetQueueMetadata",
    "SetQueueMetadata",
    "GetQueueAcl",
    "SetQueueAcl",
    "PutMessage",
    "GetMessages",
    "PeekMessages",
    "UpdateMessage",
    "DeleteMessage",
    "ClearMessages",
    "Preflight",
]

TIMEOUT_SECONDS = 60


class LinariteError(Exception):
    """The emulator could not start, or refused a control. The text names the cause."""


def control(url: str, method: str, path: str, **fields: object) -> Any:
    """Call the control API at a path below `accounts/`, and return its answer."""
    given = {name: _as_json(value) for name, value in fields.items() if value is not None}
    # Unlike urllib, this never goes through a proxy.
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_SECONDS)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request(method, f"/_linarite/v1/accounts/{path}", json.dumps(given), headers)
        response = connection.getresponse()
        answer = json.loads(response.read() or "null")
    if response.status >= HTTPStatus.BAD_REQUEST:
        raise LinariteError(answer["error"])
    return answer


def _as_json(value: object) -> object:
    return f"{value // timedelta(microseconds=1)}us" if isinstance(value, timedelta) else value


@dataclass(frozen=True, kw_only=True)
class Account:
    """A storage account with queues, a clock and fault rules that no other test shares."""

    name: str
    connection_string: str
    url: str
    """The server's address, such as `http://127.0.0.1:49152`."""

    def advance(self, by: timedelta | str) -> None:
        """Move the clock forward, by "90s" or "7d", say, so that delays and leases end at once."""
        control(self.url, "POST", f"{self.name}/clock", advance=by)

    def add_fault(
        self,
        effect: Effect,
        *,
        operation: Operation | None = None,
        queue: str | None = None,
        code: Code | None = None,
        delay: timedelta | str | None = None,
        rate: int | None = None,
        times: int | None = None,
        probability: float | None = None,
        seed: int | None = None,
    ) -> None:
        """Make requests misbehave: all of them and for good, unless the arguments narrow it."""
        control(
            self.url,
            "POST",
            f"{self.name}/faults",
            effect=effect,
            operation=operation,
            queue=queue,
            code=code,
            delay=delay,
            rate=rate,
            times=times,
            probability=probability,
            seed=seed,
        )

    def clear_faults(self) -> None:
        """Remove all fault rules."""
        control(self.url, "DELETE", f"{self.name}/faults")

    def reset(self) -> None:
        """Go back to the seed, with real time and no faults."""
        control(self.url, "POST", f"{self.name}/reset")
