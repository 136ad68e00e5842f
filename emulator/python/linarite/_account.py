"""One test's account: its controls, and ways to look at it."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Literal, Unpack
from urllib.parse import quote, urlsplit

from ._control import Control, LinariteError
from ._credential import AsyncCredential, Credential
from ._faults import Code, Effect, FaultOptions, Operation
from ._sights import (
    Event,
    Finding,
    Message,
    Request,
    read_event,
    read_finding,
    read_message,
    read_request,
)

MAX_PAGE = 1000


@dataclass(frozen=True)
class FaultHandle:
    """A fault rule that has been added."""

    id: int
    _control: Control = field(repr=False)

    @property
    def fired(self) -> int:
        """How often the rule has fired, also after it is removed."""
        return int(self._control.call("GET", f"faults/{self.id}")["fired"])

    def remove(self) -> None:
        """Remove the rule, if it is still there."""
        self._control.exchange("DELETE", f"faults/{self.id}")


@dataclass(frozen=True, kw_only=True)
class Account:
    """A storage account with queues, blobs, tables, a clock and faults for one test alone."""

    name: str
    connection_string: str
    url: str
    """The server's address, such as `http://127.0.0.1:49152`."""
    certificate: Path | None = None
    """With TLS, the file that clients must trust."""
    _variables: dict[str, str | None] = field(default_factory=dict, repr=False, compare=False)
    _before_resets: list[Finding] = field(default_factory=list, repr=False, compare=False)

    @property
    def _control(self) -> Control:
        return Control(self.url, self.name, self.certificate)

    @property
    def credential(self) -> Credential:
        """What to pass in place of `DefaultAzureCredential()`, with `{url}/{name}` as the URL."""
        self._need_tls()
        return Credential(self._variables)

    @property
    def async_credential(self) -> AsyncCredential:
        """The same for an async client, which also needs `connection_verify=str(certificate)`."""
        self._need_tls()
        return AsyncCredential(self._variables)

    def _need_tls(self) -> None:
        if self.certificate is None:
            raise LinariteError(
                "a token needs TLS: add @pytest.mark.linarite(tls=True), or set linarite_tls"
            )

    @property
    def blob_url(self) -> str:
        """The address of the Blob service, which has a port of its own."""
        return self._origin("BlobEndpoint=")

    @property
    def table_url(self) -> str:
        """The address of the Table service, which has a port of its own."""
        return self._origin("TableEndpoint=")

    def _origin(self, setting: str) -> str:
        endpoint = self.connection_string.partition(setting)[2]
        return urlsplit(endpoint)._replace(path="").geturl()

    def advance(self, by: timedelta | str) -> None:
        """Move the clock forward, by "90s" or "7d", say, to end messages' delays and leases."""
        self._control.call("POST", "clock", advance=by)

    def add_fault(
        self,
        effect: Effect,
        *,
        operation: Operation | None = None,
        queue: str | None = None,
        container: str | None = None,
        table: str | None = None,
        service: Literal["queue", "blob", "table"] | None = None,
        code: Code | None = None,
        delay: timedelta | str | None = None,
        rate: int | None = None,
        times: int | None = None,
        probability: float | None = None,
        seed: int | None = None,
    ) -> None:
        """Make requests misbehave: all to one service and for good, unless the arguments narrow it.

        That service is Queue, unless `service` names another, or the other arguments imply one.
        """
        self.inject(
            effect,
            operation=operation,
            queue=queue,
            container=container,
            table=table,
            service=service,
            code=code,
            delay=delay,
            rate=rate,
            times=times,
            probability=probability,
            seed=seed,
        )

    def inject(self, effect: Effect, **options: Unpack[FaultOptions]) -> FaultHandle:
        """Add a rule as `add_fault` does, and return a handle that knows how often it fires."""
        rule = self._control.call("POST", "faults", effect=effect, **options)
        return FaultHandle(rule["id"], self._control)

    def clear_faults(self) -> None:
        """Remove all fault rules."""
        self._control.call("DELETE", "faults")

    def assign_roles(self, *roles: str | list[str]) -> None:
        """Give the managed identity only these, each as `ROLE[:NAME]`. With none it may do all."""
        listed = ",".join(role if isinstance(role, str) else ",".join(role) for role in roles)
        self._control.call("PUT", "roles", assigned=listed.split(",") if listed else [])

    def needed_roles(self) -> list[str]:
        """The least roles for what the managed identity has asked to do in this account."""
        return self._needed_roles(server="false")

    def _needed_roles(self, server: str) -> list[str]:
        needs = self._control.call("GET", "roles", server=server)["needed"]
        return [need["role"] for need in needs if need["role"]]

    def reset(self) -> None:
        """Go back to the seed, with real time, no faults and no findings."""
        # The test is still judged by them.
        self._before_resets.extend(self.findings())
        has_identity = "IDENTITY_ENDPOINT" in self._variables
        roles = self._control.call("GET", "roles")["assigned"] if has_identity else []
        self._control.call("POST", "reset")
        if roles:
            self.assign_roles(*roles)

    def messages(self, queue: str) -> list[Message]:
        """All messages of a queue, hidden ones too, in delivery order. It changes none."""
        messages: list[Message] = []
        after = None
        while True:
            page = self._control.call("GET", _path(queue, "messages"), limit=MAX_PAGE, after=after)
            messages += map(read_message, page["messages"])
            if (after := page["next"]) is None:
                return messages

    def requests(self) -> list[Request]:
        """The latest 1,000 requests, oldest first."""
        return list(map(read_request, self._control.call("GET", "requests")["requests"]))

    def history(self, queue: str, message_id: str) -> list[Event]:
        """What has happened to a message, oldest first, also after it is gone."""
        story = self._control.call("GET", _path(queue, "messages", message_id, "history"))
        return list(map(read_event, story["events"]))

    def findings(self) -> list[Finding]:
        """The mistakes that the code under test has made since the start or the last reset."""
        return list(map(read_finding, self._control.call("GET", "findings")["findings"]))

    def wait_until_empty(self, queue: str, timeout: timedelta | str | float = "10s") -> None:
        """Block until the queue holds no message, or raise an error that says what is left."""
        __tracebackhide__ = True
        self._control.call("GET", _path(queue, "wait"), until="empty", timeout=_span(timeout))

    def wait_for_messages(
        self, queue: str, count: int, timeout: timedelta | str | float = "10s"
    ) -> list[Message]:
        """Block until the queue holds at least `count` messages, hidden or not, and return all."""
        __tracebackhide__ = True
        self._control.call("GET", _path(queue, "wait"), until=count, timeout=_span(timeout))
        return self.messages(queue)


def _path(*names: str) -> str:
    return "/".join(["queues", *(quote(name, safe="") for name in names)])


def _span(timeout: timedelta | str | float) -> timedelta | str:
    return timeout if isinstance(timeout, timedelta | str) else timedelta(seconds=timeout)
