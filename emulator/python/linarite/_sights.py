"""What a test can see of its account."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

EventKind = Literal[
    "put",
    "received",
    "updated",
    "lapsed",
    "refused",
    "duplicated",
    "poisoned",
    "deleted",
    "expired",
    "cleared",
]
FindingKind = Literal[
    "lease-overrun",
    "stale-receipt",
    "poison-loop",
    "mixed-encoding",
    "expired",
    "busy-polling",
    "unused-fault",
]


@dataclass(frozen=True, kw_only=True)
class Poison:
    """A trigger's note on a message that it gave up on."""

    id: str
    """The id that the message had in its own queue."""
    attempts: int
    reason: str
    """The last failure's status, and the end of its standard error or reply."""


@dataclass(frozen=True, kw_only=True)
class Message:
    """A message as its queue holds it."""

    id: str
    text: str
    """As it was sent, so perhaps in base64."""
    state: Literal["ready", "delayed", "leased"]
    dequeue_count: int
    insertion_time: datetime
    expiration_time: datetime | None
    next_visible_time: datetime
    poison: Poison | None


@dataclass(frozen=True, kw_only=True)
class Event:
    """One step in a message's history."""

    type: EventKind
    time: datetime
    attempt: int
    """The dequeue count of the delivery that it belongs to; 0 before the first."""
    client: str | None
    lease_seconds: int | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """A request to Queue, Blob or Table, and how it was answered."""

    time: datetime
    operation: str | None
    queue: str | None
    container: str | None
    blob: str | None
    table: str | None
    """In lower case."""
    status: int | None
    """None if a fault closed the connection."""
    error_code: str | None
    reason: str | None
    fault: int | None
    """The id of the fault rule that fired, or 0 for chaos."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """All cases of one kind of mistake on one queue."""

    kind: FindingKind
    queue: str | None
    count: int
    message_ids: tuple[str, ...]
    what: str
    cure: str

    def __str__(self) -> str:
        place = f" in {self.queue}" if self.queue else ""
        times = f", {self.count} times" if self.count > 1 else ""
        plural = "s" if len(self.message_ids) > 1 else ""
        ids = f"\n  Message{plural}: {' '.join(self.message_ids)}" if self.message_ids else ""
        return f"{self.kind}{place}{times}\n  {self.what}\n  {self.cure}{ids}"


def read_message(given: dict[str, Any]) -> Message:
    expiry, note = given["expirationTime"], given.get("poison")
    return Message(
        id=given["id"],
        text=given["text"],
        state=given["state"],
        dequeue_count=given["dequeueCount"],
        insertion_time=datetime.fromisoformat(given["insertionTime"]),
        expiration_time=expiry and datetime.fromisoformat(expiry),
        next_visible_time=datetime.fromisoformat(given["nextVisibleTime"]),
        poison=note and Poison(id=note["id"], attempts=note["attempts"], reason=note["reason"]),
    )


def read_event(given: dict[str, Any]) -> Event:
    return Event(
        type=given["type"],
        time=datetime.fromisoformat(given["time"]),
        attempt=given["attempt"],
        client=given["client"],
        lease_seconds=given.get("leaseSeconds"),
    )


def read_request(given: dict[str, Any]) -> Request:
    return Request(
        time=datetime.fromisoformat(given["time"]),
        operation=given["operation"],
        queue=given["queue"],
        container=given.get("container"),
        blob=given.get("blob"),
        table=given.get("table"),
        status=given["status"],
        error_code=given["errorCode"],
        reason=given["reason"],
        fault=given["fault"] and given["fault"]["id"],
    )


def read_finding(given: dict[str, Any]) -> Finding:
    return Finding(
        kind=given["kind"],
        queue=given["queue"],
        count=given["count"],
        message_ids=tuple(given["messageIds"]),
        what=given["what"],
        cure=given["cure"],
    )
