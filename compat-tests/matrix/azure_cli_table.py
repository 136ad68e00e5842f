"""Scenarios for `az storage entity` and `az storage table`: azure_cli_table.py PYTHON FEATURE...

A command takes seconds, so each one checks as much as it can.
"""

import os
import sys

from az import EXPIRY, KEY, AzError, az, offline
from report import reporting, same

KEYS = "PartitionKey=jobs RowKey=1"


def entities(name: str, credential: tuple[str, ...] = KEY) -> None:
    def entity(command: str, *arguments: str) -> dict[str, object]:
        return dict(az(f"entity {command}", *arguments, "-t", name, credential=credential) or {})

    first = entity(f"insert -e {KEYS} Text=ž Count=7 Count@odata.type=Edm.Int64")["etag"]
    entity(f"merge -e {KEYS} Done=true Done@odata.type=Edm.Boolean --if-match", str(first))
    try:
        entity(f"replace -e {KEYS} --if-match", str(first))
    except AzError as error:
        same(error.statuses, [412])
    else:
        raise AssertionError("a stale ETag was taken")
    shown = entity("show --partition-key jobs --row-key 1")
    same((shown["Text"], shown["Done"]), ("ž", True))
    entity("delete --partition-key jobs --row-key 1")
    same(entity("query")["items"], [])


def queries(name: str) -> None:
    # az would send 0 as a string.
    for row in (1, 2, 3):
        az(f"entity insert -t {name} -e PartitionKey=jobs RowKey={row} N={row} --if-exists replace")
    query = (f"entity query -t {name} --num-results 1 --select RowKey --filter", "N gt 1")
    first = az(*query)
    second = az(*query, "--marker", *(f"{k}={v}" for k, v in first["nextMarker"].items()))
    same([item["RowKey"] for item in first["items"] + second["items"]], ["2", "3"])


def policy_sas(name: str) -> None:
    az(f"table policy create -t {name} -n workers --permissions raud --expiry {EXPIRY}")
    sas = az(f"table generate-sas -n {name} --policy-name workers")
    url = os.environ["MATRIX_URL"]
    entities(name, ("--connection-string", f"TableEndpoint={url};SharedAccessSignature={sas}"))


def localhost(name: str) -> None:
    entities(name, (KEY[0], KEY[1].replace("127.0.0.1", "localhost")))


with offline():
    for feature in sys.argv[2:]:
        with reporting(feature):
            table = os.environ["MATRIX_PREFIX"] + feature.replace("-", "")
            same(az(f"table create -n {table}"), {"created": True})
            globals()[feature.replace("-", "_")](table)
