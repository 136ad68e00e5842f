"""Tests of the pytest fixture.

check.py runs them on the sources, and emulator/packaging/build.py on the wheel.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from azure.core.exceptions import HttpResponseError
from azure.data.tables import TableServiceClient
from azure.storage.queue import QueueServiceClient, generate_account_sas

from linarite import LinariteError

pytest_plugins = ["pytester"]

PATIENCE_SECONDS = 60
PREAMBLE = """
import json, os, pathlib, sys, pytest
from azure.storage.queue import QueueServiceClient

def connect(linarite):
    return QueueServiceClient.from_connection_string(linarite.connection_string, retry_total=0)
"""


@pytest.fixture
def service(linarite):
    client = QueueServiceClient.from_connection_string(linarite.connection_string, retry_total=0)
    with client:
        yield client


@pytest.fixture
def orders(service):
    return service.create_queue("orders")


def settings(linarite):
    return dict(part.split("=", 1) for part in linarite.connection_string.split(";") if part)


def call(linarite, service, method, path, body=None):
    """Send a request to the endpoint that the connection string names for this service."""
    given = settings(linarite)
    endpoint = urlsplit(given[f"{service}Endpoint"])
    assert endpoint.hostname == "127.0.0.1"
    terms = {"resource_types": "sco", "permission": "rwl", "expiry": "2100-01-01T00:00:00Z"}
    sas = generate_account_sas(linarite.name, given["AccountKey"], services="b", **terms)
    target = f"{endpoint.path}/{path}{'&' if '?' in path else '?'}{sas}"
    with closing(HTTPConnection(endpoint.netloc, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, target, body, {"x-ms-blob-type": "BlockBlob"})
        response = connection.getresponse()
        return response.status, response.read()


def texts(queue):
    return [message.content for message in queue.peek_messages(32)]


def wait_until_closed(url):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", urlsplit(url).port)).close()
        except ConnectionError:
            return
        time.sleep(0.01)
    pytest.fail(f"{url} still listens")


@pytest.mark.parametrize("turn", [1, 2])
def test_each_test_starts_afresh(linarite, service, turn):
    assert service.url.startswith(f"{linarite.url}/{linarite.name}")
    assert list(service.list_queues()) == []
    queue = service.create_queue("orders")
    queue.send_message(f"héllo {turn}")
    assert queue.receive_message().content == f"héllo {turn}"
    linarite.add_fault("error")


@pytest.mark.parametrize(
    ("too_little", "enough"), [("50m", "10m"), (timedelta(seconds=0.5), timedelta(days=1))]
)
def test_advance_ends_a_lease(linarite, orders, too_little, enough):
    orders.send_message("hello")
    orders.receive_message(visibility_timeout=3600)
    linarite.advance(too_little)
    assert texts(orders) == []
    linarite.advance(enough)
    assert orders.receive_message().dequeue_count == 2


def test_a_fault_fires_as_narrowed(linarite, service, orders):
    linarite.add_fault("error", code="InternalError", operation="PutMessage", queue="ord*", times=1)
    service.create_queue("other").send_message("spared")
    assert texts(orders) == []
    with pytest.raises(HttpResponseError, match="InternalError"):
        orders.send_message("first")
    orders.send_message("second")
    assert texts(orders) == ["second"]


@pytest.mark.parametrize("turn", [1, 2])
def test_each_test_has_blobs_of_its_own(linarite, turn):
    assert call(linarite, "Blob", "PUT", "uploads?restype=container")[0] == 201
    assert call(linarite, "Blob", "PUT", "uploads/a.txt", b"hello")[0] == 201
    assert call(linarite, "Blob", "GET", "uploads/a.txt") == (200, b"hello")


def test_the_connection_string_names_three_ports_of_this_server(linarite):
    given = settings(linarite)
    assert given["QueueEndpoint"] == f"{linarite.url}/{linarite.name}"
    assert given["BlobEndpoint"] == f"{linarite.blob_url}/{linarite.name}"
    ports = {urlsplit(given[f"{name}Endpoint"]).port for name in ("Blob", "Queue", "Table")}
    assert len(ports - {10000, 10001, 10002}) == 3
    assert given["TableEndpoint"] == f"{linarite.table_url}/{linarite.name}"
    with TableServiceClient.from_connection_string(linarite.connection_string) as service:
        jobs = service.create_table("Jobs")
        jobs.create_entity({"PartitionKey": "a", "RowKey": "b"})
        linarite.add_fault("short-page", table="jobs", times=1)
        assert [len(list(page)) for page in jobs.list_entities().by_page()] == [0, 1]
    assert linarite.requests()[0].table == "jobs"


@pytest.mark.parametrize(
    ("scope", "status"),
    [
        ({}, 201),
        ({"service": "blob"}, 503),
        ({"container": "up*"}, 503),
        ({"container": "other"}, 201),
        ({"operation": "CreateContainer"}, 503),
    ],
)
def test_a_fault_reaches_blob_only_when_it_says_so(linarite, scope, status):
    linarite.add_fault("error", **scope)
    assert call(linarite, "Blob", "PUT", "uploads?restype=container")[0] == status


def test_clear_faults_keeps_the_data(linarite, orders):
    orders.send_message("hello")
    linarite.add_fault("delay", delay=timedelta(milliseconds=1), probability=0.5, seed=0)
    linarite.add_fault("throttle", rate=1)
    linarite.add_fault("error")
    linarite.clear_faults()
    assert texts(orders) == texts(orders) == ["hello"]


def test_reset_removes_queues_and_faults(linarite, service, orders):
    linarite.add_fault("error")
    linarite.reset()
    assert list(service.list_queues()) == []


def test_a_refusal_names_the_cause(linarite):
    for wrong in ("soon", 30, timedelta(seconds=-1)):
        with pytest.raises(LinariteError, match=r"^advance: "):
            linarite.advance(wrong)
    with pytest.raises(LinariteError, match=r"^effect: .*explode"):
        linarite.add_fault("explode")


def test_settings_seed_every_account_whatever_the_environment(pytester, monkeypatch):
    pytester.makeini(
        """
        [pytest]
        linarite_queues = first second
        linarite_seed = my seed.json
        linarite_strict = true
        """
    )
    seed = {"queues": [{"name": "orders", "messages": ["seeded"]}]}
    (pytester.path / "my seed.json").write_text(json.dumps(seed))
    below = pytester.mkdir("below")
    (below / "test_seed.py").write_text(
        PREAMBLE
        + """
@pytest.mark.parametrize("turn", [1, 2])
def test(linarite, turn):
    service = connect(linarite)
    assert [queue.name for queue in service.list_queues()] == ["first", "orders", "second"]
    assert service.get_queue_client("orders").receive_message().content == "seeded"
    service.delete_queue("first")
    with pytest.raises(Exception, match="QueueBeingDeleted"):
        service.create_queue("first")
"""
    )
    for name in ("LINARITE_LOCATION", "LINARITE_CONTROL_TOKEN", "AZURITE_ACCOUNTS"):
        monkeypatch.setenv(name, "meant for another server")
    monkeypatch.chdir(below)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)


def test_settings_give_every_account_containers_and_blobs(pytester):
    pytester.makeini("[pytest]\nlinarite_containers = first second\nlinarite_seed = data/seed.json")
    blobs = [{"name": "a.txt", "file": "content.txt"}]
    data = pytester.mkdir("data")
    (data / "seed.json").write_text(json.dumps({"containers": [{"name": "files", "blobs": blobs}]}))
    (data / "content.txt").write_text("seeded")
    pytester.makepyfile(
        """
        from linarite._control import Control

        def test(linarite):
            control = Control(linarite.url, linarite.name, None)
            containers = control.call("GET", "state")["containers"]
            texts = {one["name"]: [blob["text"] for blob in one["blobs"]] for one in containers}
            assert texts == {"files": ["seeded"], "first": [], "second": []}
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_failed_start_says_why(pytester):
    pytester.makeini("[pytest]\nlinarite_seed = missing.json")
    pytester.makepyfile("def test_with(linarite): pass\ndef test_without(): pass")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*LinariteError: *cannot use the seed file missing.json*"])


def test_xdist_workers_share_nothing_and_leave_nothing(pytester):
    pytester.makepyfile(
        PREAMBLE
        + """
@pytest.mark.parametrize("turn", range(4))
def test(linarite, turn):
    queue = connect(linarite).create_queue("orders")
    queue.send_message(str(turn))
    assert [message.content for message in queue.receive_messages()] == [str(turn)]
    pathlib.Path(linarite.name + ".url").write_text(linarite.url)
"""
    )
    pytester.runpytest_subprocess("--dist=each", "--tx=2*popen").assert_outcomes(passed=8)
    urls = [path.read_text() for path in pytester.path.glob("*.url")]
    assert (len(urls), len(set(urls))) == (8, 2)
    for url in set(urls):
        wait_until_closed(url)


def test_the_server_does_not_outlive_a_killed_pytest(pytester):
    pytester.makepyfile("def test(linarite): print('\\n' + linarite.url, flush=True); input()")
    command = [sys.executable, "-m", "pytest", "--capture=no"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        url = next(line for line in parent.stdout if line.startswith(b"http")).decode().strip()
        socket.create_connection(("127.0.0.1", urlsplit(url).port)).close()
        parent.kill()
    wait_until_closed(url)
