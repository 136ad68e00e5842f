"""The columns of the matrix: how to start each client, and which features it has."""

from collections.abc import Callable
from dataclasses import dataclass

import election
from endpoint import Endpoint
from install import HERE, az, cargo_build, need, node, python

BASICS = ("queues", "metadata", "listing", "messages", "text", "errors", "policies")
SERVICE = ("properties", "stats")
SAS = ("account-sas", "service-sas", "policy-sas")
TOKEN = ("oauth", "delegation-sas", "challenge")
EVERYTHING = BASICS + SERVICE + SAS + TOKEN

BLOB_BASICS = (
    *("containers", "upload", "blocks", "stream", "empty", "ranges", "checksums", "headers"),
    *("metadata", "tags", "conditions", "leases", "names", "copy", "listing", "policies"),
    *("public-access", "properties", "account-info", "unsupported", "host-style"),
)
BLOB_KEYS = ("shared-key", "account-sas", "container-sas", "blob-sas", "policy-sas")
FLOWS = ("claim-check", election.FEATURE)
ALL_OF_BLOB = BLOB_BASICS + BLOB_KEYS + TOKEN + FLOWS

TABLE_BASICS = ("tables", "types", "etags", "queries", "transactions", "policies", "localhost")
ALL_OF_TABLE = (*TABLE_BASICS, *SAS, "properties", "short-page", "oauth")

ACCOUNT_WIDE = {"properties", "cors", "no-cors-rule", "forged-sas"}
# Azure has no public key to guard, lacks no feature, takes no fault rule, and is not local.
LINARITE_ONLY = {"forged-sas", "unsupported", "host-style", "localhost", "short-page"}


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
            and (endpoint.url_of("queue") or feature != "claim-check")
        ]


def browser() -> list[str]:
    need("chromium", "Debian: apt-get install chromium; or name one in CHROMIUM", "CHROMIUM")
    return [node(), str(HERE / "browser.js")]


QUEUE_CLIENTS = {
    "python": Client(lambda: [python(), str(HERE / "python_sdk.py"), "sync"], EVERYTHING),
    "python-async": Client(lambda: [python(), str(HERE / "python_sdk.py"), "async"], EVERYTHING),
    "javascript": Client(lambda: [node(), str(HERE / "javascript_sdk.js")], EVERYTHING),
    # This SDK has no Shared Key and ignores the challenge. No SAS may touch policies.
    "rust": Client(
        lambda: [cargo_build("matrix-client"), "queue"],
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
BLOB_CLIENTS = {
    "python": Client(lambda: [python(), "-m", "python_blob", "sync"], ALL_OF_BLOB),
    "python-async": Client(lambda: [python(), "-m", "python_blob", "async"], ALL_OF_BLOB),
    "javascript": Client(lambda: [node(), str(HERE / "javascript_blob/main.js")], ALL_OF_BLOB),
    "rust": Client(
        lambda: [cargo_build("matrix-client"), "blob"],
        (*BLOB_BASICS, "account-sas", "oauth", "delegation-sas", *FLOWS),
        need_token=(*TOKEN, "policies"),
    ),
    # Tokens are left out: az gets them only by signing in to the cloud.
    "az": Client(
        lambda: [python(), str(HERE / "azure_cli_blob.py"), az()],
        (
            *("containers", "upload", "ranges", "metadata", "tags", "conditions", "copy"),
            *("listing", "public-access", "unsupported", "blob-sas", "policy-sas", *FLOWS),
        ),
    ),
}
TABLE_CLIENTS = {
    "python": Client(lambda: [python(), str(HERE / "python_table.py"), "sync"], ALL_OF_TABLE),
    "python-async": Client(
        lambda: [python(), str(HERE / "python_table.py"), "async"], ALL_OF_TABLE
    ),
    "javascript": Client(lambda: [node(), str(HERE / "javascript_table.js")], ALL_OF_TABLE),
    "az": Client(
        lambda: [python(), str(HERE / "azure_cli_table.py"), az()],
        ("entities", "queries", "policy-sas", "localhost"),
    ),
}
CLIENTS = {"queue": QUEUE_CLIENTS, "blob": BLOB_CLIENTS, "table": TABLE_CLIENTS}
DEFAULT_CLIENTS = [name for name in QUEUE_CLIENTS if name != "az"]
