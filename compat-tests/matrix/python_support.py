"""What the scenarios of both Python SDKs share. The first argument is "sync" or "async"."""

import asyncio
import inspect
import json
import os
import sys
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from azure.core.credentials import AccessToken
from azure.core.exceptions import HttpResponseError

from report import same

ASYNC = sys.argv[1] == "async"
ACCOUNT, KEY, URL = (os.environ[f"MATRIX_{name}"] for name in ("ACCOUNT", "KEY", "URL"))
HOUR = timedelta(hours=1)
NOW = datetime.now(UTC).replace(microsecond=0)


async def done(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def every(items: Iterable[Any] | AsyncIterable[Any]) -> list[Any]:
    return [item async for item in items] if isinstance(items, AsyncIterable) else list(items)


def _code_in_body(error: Any) -> Any:
    return json.loads(error.response.text())["odata.error"]["code"]


@contextmanager
def refused(status: int, code: str, saying: str = "") -> Iterator[None]:
    try:
        yield
    except HttpResponseError as error:
        # The Table SDK's `create_entity` leaves the code in the response.
        found = getattr(error, "error_code", None) or _code_in_body(error)
        same((error.status_code, found), (status, code))
        if saying not in error.message:
            raise
    else:
        raise AssertionError(f"expected {status} {code}")


class FakeCredential:
    """Hands out the given tokens in turn, then the last one for ever."""

    def __init__(self, *names: str) -> None:
        self.tokens = [os.environ[f"MATRIX_{name}"] for name in names]
        self.requests: list[tuple[tuple[str, ...], str | None]] = []

    def get_token(self, *scopes: str, tenant_id: str | None = None, **_: object) -> Any:
        text = self.tokens[min(len(self.requests), len(self.tokens) - 1)]
        self.requests.append((scopes, tenant_id))
        token = AccessToken(text, int((NOW + HOUR).timestamp()))
        return asyncio.sleep(0, token) if ASYNC else token
