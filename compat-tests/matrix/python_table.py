"""Scenarios for `azure-data-tables`, each with a table: python_table.py sync|async FEATURE..."""

import asyncio
import json
import math
import os
import ssl
import sys
import urllib.request
import uuid
from datetime import UTC, datetime
from typing import Any

from azure.core import MatchConditions
from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential
from azure.data import tables as sdk
from azure.data.tables import EdmType, EntityProperty, UpdateMode, aio

from python_support import ACCOUNT, ASYNC, HOUR, KEY, NOW, URL, FakeCredential, done, every, refused
from report import reporting, same

Table = sdk.TableClient | aio.TableClient
ServiceClient = aio.TableServiceClient if ASYNC else sdk.TableServiceClient
OWNER = AzureNamedKeyCredential(ACCOUNT, KEY)
UNCHANGED = MatchConditions.IfNotModified
opened: list[Any] = []


def connect(credential: Any = OWNER, url: str = URL) -> Any:
    # A retry would hide a fault.
    opened.append(ServiceClient(url, credential=credential, retry_total=0))
    return opened[-1]


def under(sas: str, table: Table) -> Any:
    return connect(AzureSasCredential(sas)).get_table_client(table.table_name)


def job(row: object, **properties: object) -> dict[str, Any]:
    return {"PartitionKey": "jobs", "RowKey": str(row), **properties}


async def rows(entities: Any) -> str:
    return " ".join(entity["RowKey"] for entity in await every(entities))


async def fill(table: Table, count: int) -> None:
    await done(table.submit_transaction([("create", job(n, N=n)) for n in range(count)]))


async def tables(table: Table) -> None:
    service, name = connect(), table.table_name
    with refused(409, "TableAlreadyExists"):
        await done(service.create_table(name.upper()))
    await done(service.create_table_if_not_exists(f"{name}B"))
    found = service.query_tables(
        f"TableName ge '{name}' and TableName lt '{name}{{'", results_per_page=1
    )
    same([item.name for item in await every(found)], [name, f"{name}B"])
    await done(service.delete_table(name))
    with refused(404, "TableNotFound"):
        await done(table.create_entity(job(1)))


async def types(table: Table) -> None:
    entity = job(
        "it's ž+%20,(x)",
        Text="a\n😀",
        Yes=True,
        Small=-7,
        Big=EntityProperty(2**62, EdmType.INT64),
        Whole=3.0,
        Fine=0.1 + 0.2,
        Endless=math.inf,
        When=datetime(2030, 1, 31, 12, 0, 0, 120000, UTC),
        Id=uuid.UUID(int=7),
        Bytes=b"\0\xff",
    )
    await done(table.create_entity(entity))
    read = await done(table.get_entity("jobs", entity["RowKey"]))
    same((dict(read), type(read["Whole"])), (entity, float))


async def etags(table: Table) -> None:
    first = (await done(table.create_entity(job(1, A=1, B=1))))["etag"]
    with refused(409, "EntityAlreadyExists"):
        await done(table.create_entity(job(1)))
    await done(table.update_entity(job(1, A=2), etag=first, match_condition=UNCHANGED))
    for mode in UpdateMode:
        with refused(412, "UpdateConditionNotSatisfied"):
            await done(table.update_entity(job(1), mode, etag=first, match_condition=UNCHANGED))
    await done(table.upsert_entity(job(1, C=3)))
    read = await done(table.get_entity("jobs", "1"))
    same(dict(read), job(1, A=2, B=1, C=3))
    await done(table.delete_entity(read, match_condition=UNCHANGED))
    await done(table.upsert_entity(job(2, A=1), UpdateMode.REPLACE))
    same(await rows(table.list_entities()), "2")


async def queries(table: Table) -> None:
    await fill(table, 7)
    parameters = {"n": 2, "text": "it's", "since": NOW - 24 * HOUR}
    text = "N gt @n and RowKey ne @text and Timestamp gt @since"
    same(
        await rows(table.query_entities(text, parameters=parameters, results_per_page=3)), "3 4 5 6"
    )
    selected = await every(table.query_entities("N eq 1", select=["N", "Missing"]))
    same([dict(entity) for entity in selected], [{"N": 1, "Missing": None}])
    with refused(400, "InvalidInput", "Syntax error"):
        await every(table.query_entities("N == 1"))


async def transactions(table: Table) -> None:
    await fill(table, 3)
    changes: list[Any] = [("update", job(0, M=1)), ("delete", job(1)), ("upsert", job(3))]
    try:
        await done(table.submit_transaction([*changes, ("create", job(2))]))
    except sdk.TableTransactionError as error:
        same((error.index, error.error_code), (3, "EntityAlreadyExists"))
    same(await rows(table.list_entities()), "0 1 2")
    results = await done(table.submit_transaction(changes))
    read = await done(table.get_entity("jobs", "0"))
    same((dict(read), read.metadata["etag"]), (job(0, N=0, M=1), results[0]["etag"]))
    same(await done(table.submit_transaction([])), [])


async def policies(table: Table) -> None:
    policy = sdk.TableAccessPolicy(permission="ra", expiry=NOW + HOUR)
    await done(table.set_table_access_policy({"workers": policy, "bare": None}))
    read = await done(table.get_table_access_policy())
    same(
        (read["workers"].permission, read["workers"].expiry, read["bare"]), ("ra", NOW + HOUR, None)
    )


async def localhost(table: Table) -> None:
    """Under this name the SDK takes a free port for Cosmos DB, and sends merges as POST."""
    table = connect(url=URL.replace("127.0.0.1", "localhost")).get_table_client(table.table_name)
    await etags(table)
    await done(table.delete_entity("jobs", "2"))
    await transactions(table)


async def account_sas(table: Table) -> None:
    kinds, letters = sdk.ResourceTypes(object=True), sdk.AccountSasPermissions(read=True, add=True)
    limited = under(sdk.generate_account_sas(OWNER, kinds, letters, NOW + HOUR), table)
    await done(limited.create_entity(job(1)))
    same(await rows(limited.list_entities()), "1")
    with refused(403, "AuthorizationPermissionMismatch"):
        await done(limited.upsert_entity(job(1)))


async def service_sas(table: Table) -> None:
    await fill(table, 5)
    keys = {"start_pk": "jobs", "start_rk": "1", "end_pk": "jobs", "end_rk": "3"}
    sas = sdk.generate_table_sas(
        OWNER, table.table_name, permission="rd", expiry=NOW + HOUR, **keys
    )
    limited = under(sas, table)
    await done(limited.submit_transaction([("delete", job(2))]))
    same(await rows(limited.list_entities()), "1 3")
    with refused(403, "AuthorizationFailure"):
        await done(limited.delete_entity("jobs", "4"))


async def policy_sas(table: Table) -> None:
    await policies(table)
    limited = under(sdk.generate_table_sas(OWNER, table.table_name, policy_id="workers"), table)
    await fill(limited, 2)
    same(await rows(limited.list_entities()), "0 1")


async def properties(_: Table) -> None:
    service = connect()
    await done(service.set_service_properties(cors=[sdk.TableCorsRule(["http://app"], ["GET"])]))
    [rule] = (await done(service.get_service_properties()))["cors"]
    same((rule.allowed_origins, rule.allowed_methods), (["http://app"], ["GET"]))
    same((await done(service.get_service_stats()))["geo_replication"]["status"], "live")


async def short_page(table: Table) -> None:
    await fill(table, 9)
    url = os.environ["MATRIX_QUEUE_URL"].replace(f"/{ACCOUNT}", f"/_linarite/v1/accounts/{ACCOUNT}")
    rule = json.dumps({"effect": "short-page", "table": table.table_name}).encode()
    context = ssl.create_default_context()
    (
        await asyncio.to_thread(urllib.request.urlopen, f"{url}/faults", rule, context=context)
    ).close()
    pages = [await rows(page) for page in await every(table.list_entities().by_page())]
    same((len(pages) > 1, " ".join(pages).split()), (True, list("012345678")))


async def oauth(table: Table) -> None:
    await transactions(connect(FakeCredential("TOKEN")).get_table_client(table.table_name))


async def main() -> None:
    for feature in sys.argv[2:]:
        with reporting(feature):
            name = os.environ["MATRIX_PREFIX"] + feature.replace("-", "")
            await globals()[feature.replace("-", "_")](await done(connect().create_table(name)))
    for client in opened:
        await done(client.close())


asyncio.run(main())
