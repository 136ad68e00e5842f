"""The managed identity, with the real credential: under `exec`, and in the fixture."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError
from azure.storage.blob import BlobClient, generate_blob_sas
from azure.storage.queue import QueueServiceClient

import fenced
from linarite import LinariteError
from linarite._server import _binary

pytest_plugins = ["pytester"]

SENDER = "Storage Queue Data Message Sender"
APP = """
import asyncio, os, fenced
from azure.storage.queue import aio

fenced.queues().get_queue_client("orders").send_message("hello")
blob = fenced.blobs().get_blob_client("files", "a.txt")
blob.upload_blob(b"content")
print(blob.download_blob().readall().decode())

async def work():
    url = os.environ["AZURE_STORAGE_QUEUE_ENDPOINT"]
    async with (
        fenced.async_credential() as tokens,
        aio.QueueClient(url, "orders", tokens, transport=fenced.AsyncFence()) as queue,
    ):
        message = await queue.receive_message()
        await queue.delete_message(message)
        print(message.content)

asyncio.run(work())
"""


def under_exec(flags, *command):
    binary = os.environ.get("LINARITE_BIN") or _binary()
    words = [binary, "exec", *flags, "--", sys.executable, *command]
    here = Path(__file__).parent
    return subprocess.run(words, cwd=here, capture_output=True, text=True, timeout=120)


def test_code_runs_under_exec_with_no_set_up_and_learns_its_roles():
    done = under_exec(["--identity", "--queue=orders", "--container=files"], "-c", APP)
    assert (done.returncode, done.stdout.split()) == (0, ["content", "hello"]), done.stderr
    roles = [line.split('"')[1] for line in done.stderr.splitlines() if "--role" in line]
    assert roles == [
        f"{SENDER}:orders",
        "Storage Queue Data Message Processor:orders",
        "Storage Blob Data Contributor:files",
    ]
    again = [f"--role={role}" for role in roles] + ["--queue=orders", "--container=files"]
    assert under_exec(again, "-c", APP).returncode == 0
    assert "needs the role Storage Queue Data Message S" in under_exec(again[1:], "-c", APP).stderr


def test_plain_tls_is_trusted_too():
    code = """
import os
from azure.storage.queue import QueueClient
string = os.environ["AZURE_STORAGE_CONNECTION_STRING"]
QueueClient.from_connection_string(string, "orders", retry_total=0).create_queue()
"""
    done = under_exec(["--tls"], "-c", code)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.linarite(roles=SENDER)
def test_a_sender_cannot_create_its_queue(linarite):
    with fenced.queues() as service, pytest.raises(HttpResponseError) as refusal:
        service.create_queue("orders")
    assert refusal.value.error_code == "AuthorizationPermissionMismatch"
    assert "CreateQueue needs the role Storage Queue Data Contributor" in refusal.value.message
    assert linarite.needed_roles() == ["Storage Queue Data Contributor:orders"]
    linarite.reset()
    with fenced.queues() as service, pytest.raises(HttpResponseError):
        service.create_queue("orders")


@pytest.mark.linarite(identity=True)
def test_a_processor_cannot_renew_a_lease(linarite):
    with QueueServiceClient(f"{linarite.url}/{linarite.name}", linarite.credential) as service:
        orders = service.create_queue("orders")
        orders.send_message("slow")
        linarite.assign_roles("queue-processor:orders")
        message = orders.receive_message()
        with pytest.raises(HttpResponseError, match="UpdateMessage needs the role"):
            orders.update_message(message, visibility_timeout=60)
        orders.delete_message(message)
    with pytest.raises(LinariteError, match="not a data role"):
        linarite.assign_roles("Owner")


@pytest.mark.linarite(identity=True)
def test_a_delegated_sas_can_do_no_more_than_its_signer(linarite):
    now, hour = datetime.now(UTC), timedelta(hours=1)
    with fenced.blobs() as service:
        url = service.create_container("files").upload_blob("a", b"old").url
        key = service.get_user_delegation_key(now, now + hour)
    terms = {"user_delegation_key": key, "permission": "rw", "expiry": now + hour}
    linarite.assign_roles("blob-reader")
    with BlobClient.from_blob_url(
        url, generate_blob_sas(linarite.name, "files", "a", **terms)
    ) as a:
        assert a.download_blob().readall() == b"old"
        with pytest.raises(HttpResponseError, match="PutBlob needs the role"):
            a.upload_blob(b"new", overwrite=True)


@pytest.mark.linarite(identity=True)
def test_any_user_assigned_identity_gets_a_token_but_only_for_storage():
    with fenced.credential(client_id="5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77") as credential:
        assert credential.get_token("https://storage.azure.com/.default").token
        with pytest.raises(ClientAuthenticationError, match="only for the resource"):
            credential.get_token("https://vault.azure.net/.default")


def test_the_fixture_follows_exec_and_reports_roles_and_hidden_variables(pytester):
    test = pytester.makepyfile(
        """
        import os, pytest, fenced

        @pytest.fixture(scope="session", autouse=True)
        def secret():
            os.environ["AZURE_CLIENT_SECRET"] = "set by a .env file"

        def test(linarite):
            assert "AZURE_CLIENT_SECRET" not in os.environ
            assert linarite.name in os.environ["AZURE_STORAGE_CONNECTION_STRING"]
            with pytest.raises(Exception, match="needs the role"):
                fenced.queues().create_queue("orders")
        """
    )
    done = under_exec(["--role", SENDER], "-m", "pytest", "-p", "no:cacheprovider", test)
    assert done.returncode == 0, done.stdout
    assert "\nStorage Queue Data Contributor:orders\n" in done.stdout
    assert "bypass the identity: AZURE_CLIENT_SECRET\n" in done.stdout


def test_the_summary_has_the_least_roles_of_all_tests_together(pytester):
    test = pytester.makepyfile(
        """
        import os, pytest, fenced

        @pytest.mark.parametrize("number", range(12))
        def test_many(linarite, number):
            fenced.queues().create_queue(f"made-{number}").send_message("one")
            linarite.reset()

        @pytest.mark.linarite(identity=False)
        def test_without(linarite):
            assert linarite.url.startswith("http://")
        """
    )
    done = under_exec(["--role=queue-contributor"], "-m", "pytest", "-p", "no:cacheprovider", test)
    assert done.returncode == 0, done.stdout
    roles = [line for line in done.stdout.splitlines() if line.startswith("Storage")]
    assert roles == ["Storage Queue Data Contributor"]
