"""Stand-ins for `DefaultAzureCredential`, whose tokens only an emulator takes."""

import base64
import json
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode, urlsplit

from ._control import TIMEOUT_SECONDS, LinariteError

TENANT = "11111111-1111-4111-8111-111111111111"
USER = "22222222-2222-4222-8222-222222222222"
TOKEN_SECONDS = 3600


class _AccessToken(NamedTuple):
    token: str
    expires_on: int


def _fetch(endpoint: str, header: str, resource: str) -> _AccessToken:
    url, query = urlsplit(endpoint), urlencode({"api-version": "2019-08-01", "resource": resource})
    with closing(HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)) as link:
        link.request("GET", f"{url.path}?{query}", headers={"X-IDENTITY-HEADER": header})
        answer = json.load(link.getresponse())
    if "access_token" not in answer:
        raise LinariteError(answer["message"])
    return _AccessToken(answer["access_token"], int(answer["expires_on"]))


@dataclass(eq=False)
class Credential:
    """For the sync clients of the Azure SDK. It asks only the emulator's identity, if any."""

    _variables: Mapping[str, str | None] = field(repr=False)

    def get_token(self, *scopes: str, **_: object) -> Any:
        now = int(time.time())
        audience = scopes[0].removesuffix(".default").rstrip("/")
        if endpoint := self._variables.get("IDENTITY_ENDPOINT"):
            return _fetch(endpoint, self._variables["IDENTITY_HEADER"] or "", audience)
        claims = {"aud": audience, "iss": f"https://sts.windows.net/{TENANT}/", "tid": TENANT}
        times = {"iat": now, "nbf": now, "exp": now + TOKEN_SECONDS}
        header = {"alg": "RS256", "typ": "JWT"}
        parts = [json.dumps(header), json.dumps({**claims, **times, "oid": USER}), "unsigned"]
        encoded = (base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
        return _AccessToken(".".join(encoded), times["exp"])

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


@dataclass(eq=False)
class AsyncCredential:
    """The same for the async clients."""

    _variables: Mapping[str, str | None] = field(repr=False)

    async def get_token(self, *scopes: str, **_: object) -> Any:
        return Credential(self._variables).get_token(*scopes)

    async def close(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass
