"""The columns of the matrix: how to start each client, and which features it has."""

from collections.abc import Callable
from dataclasses import dataclass

from endpoint import Endpoint
from install import HERE, az, cargo_build, need, node, python

BASICS = ("queues", "metadata", "listing", "messages", "text", "errors", "policies")
SERVICE = ("properties", "stats")
SAS = ("account-sas", "service-sas", "policy-sas")
TOKEN = ("oauth", "delegation-sas", "challenge")
EVERYTHING = BASICS + SERVICE + SAS + TOKEN

ACCOUNT_WIDE = {"properties", "cors", "no-cors-rule", "forged-sas"}
# Azure has no public key, and so no need for this guard.
LINARITE_ONLY = {"forged-sas"}


@dataclass(frozen=True)
class Client:
    install: Callable[[], list[str]]
    """Installs what is missing, and returns the command."""
    features: tuple[str, ...]
    need_token: tuple[str, ...] = TOKEN

    def features_for(self, endpoint: Endpoint) -> list[str]:
        return [
            feature
            for feature in self.features
            if (endpoint.oauth or feature not in self.need_token)
            and (endpoint.account_wide or feature not in ACCOUNT_WIDE)
            and (endpoint.log or feature not in LINARITE_ONLY)
        ]


def browser() -> list[str]:
    need("chromium", "Debian: apt-get install chromium; or name one in CHROMIUM", "CHROMIUM")
    return [node(), str(HERE / "browser.js")]


CLIENTS = {
    "python": Client(lambda: [python(), str(HERE / "python_sdk.py"), "sync"], EVERYTHING),
    "python-async": Client(lambda: [python(), str(HERE / "python_sdk.py"), "async"], EVERYTHING),
    "javascript": Client(lambda: [node(), str(HERE / "javascript_sdk.js")], EVERYTHING),
    # This SDK has no Shared Key and ignores the challenge. No SAS may touch policies.
    "rust": Client(
        lambda: [cargo_build("matrix-client")],
        (*BASICS, *SERVICE, "account-sas", "oauth", "delegation-sas"),
        need_token=(*TOKEN, "policies"),
    ),
    "celery": Client(lambda: [python(), str(HERE / "celery_broker.py")], ("tasks",)),
    "chromium": Client(browser, ("cors", "no-cors-rule", "forged-sas")),
    # `az storage queue stats` is left out: it calls the cloud whatever the endpoint says.
    "az": Client(
        lambda: [python(), str(HERE / "azure_cli.py"), az()],
        ("queues", "metadata", "messages", "policy-sas"),
    ),
}
DEFAULT_CLIENTS = [name for name in CLIENTS if name != "az"]
