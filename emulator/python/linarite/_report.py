"""What a failing test's report says of its account."""

from collections.abc import Iterator, Sequence
from http import HTTPStatus

from ._account import Account
from ._control import Control
from ._sights import Finding, Request, read_message

MAX_QUEUES = 10
MAX_MESSAGES = 3
MAX_REFUSALS = 5
MAX_CHARACTERS = 200


def describe(account: Account, findings: Sequence[Finding]) -> str:
    parts = {
        "Queues": list(_queues(Control(account.url, account.name, account.certificate))),
        "Last refusals": list(_refusals(account.requests()))[-MAX_REFUSALS:],
        "Findings": [line for finding in findings for line in str(finding).splitlines()],
    }
    return "\n".join(
        "\n  ".join([f"{title}:", *lines]) if lines else f"{title}: none"
        for title, lines in parts.items()
    )


def _queues(control: Control) -> Iterator[str]:
    queues = control.call("GET", "queues")["queues"]
    queues.sort(key=lambda queue: not (queue["ready"] or queue["leased"] or queue["delayed"]))
    for queue in queues[:MAX_QUEUES]:
        yield "{name}: {ready} ready, {leased} leased, {delayed} delayed".format_map(queue)
        # The code under test may still be running, and delete the queue.
        _, page = control.exchange("GET", f"queues/{queue['name']}/messages", limit=MAX_MESSAGES)
        for message in map(read_message, page.get("messages", [])):
            text = _clipped(message.text)
            yield f"  {message.id} {message.state}, dequeue count {message.dequeue_count}: {text!r}"
            if note := message.poison:
                yield f"    poison after attempt {note.attempts}: {note.reason[-MAX_CHARACTERS:]!r}"
    if len(queues) > MAX_QUEUES:
        yield f"and {len(queues) - MAX_QUEUES} more"


def _refusals(requests: Sequence[Request]) -> Iterator[str]:
    for request in requests:
        place = (request.queue, request.container, request.blob, request.table)
        subject = (request.operation or "A request", *place)
        if request.status is None:
            outcome = "a fault closed the connection"
        elif request.error_code and request.status != HTTPStatus.NOT_MODIFIED:
            outcome = f"{request.status} {request.error_code}: {_clipped(request.reason or '')}"
        else:
            continue
        line = f"{' '.join(filter(None, subject))}: {outcome}"
        yield line if line.isprintable() else repr(line)


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}..."
