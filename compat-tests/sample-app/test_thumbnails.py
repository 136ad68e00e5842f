"""Run these with `linarite exec -- pytest`."""

import json
import os
from urllib.request import urlopen

import pytest
from azure.core.exceptions import HttpResponseError

from thumbnails import Thumbnails


def control(path, **fields):
    url = f"{os.environ['LINARITE_URL']}/_linarite/v1/accounts/devstoreaccount1/{path}"
    urlopen(url, json.dumps(fields).encode()).close()


@pytest.fixture
def app():
    control("reset")
    return Thumbnails()


def test_an_upload_gets_a_thumbnail_and_a_bill(app):
    job = app.submit("o'neil", b"x" * 100)
    app.drain()
    assert app.files.download_blob(f"o'neil/{job}.small").readall() == b"x" * 16
    assert app.jobs.get_entity("o'neil", job)["State"] == "done"
    assert (app.billed_bytes("o'neil"), app.billed_bytes("other")) == (100, 0)


def test_a_message_that_comes_twice_is_billed_once(app):
    control("faults", effect="duplicate", times=1)
    app.submit("user", b"x" * 100)
    app.drain()
    assert app.billed_bytes("user") == 100


def test_a_job_whose_picture_is_missing_is_billed_when_it_succeeds(app):
    job = app.submit("user", b"x" * 100)
    app.files.delete_blob(f"user/{job}")
    with pytest.raises(HttpResponseError):
        app.drain()
    app.files.upload_blob(f"user/{job}", b"x" * 40)
    control("clock", advance="31s")
    app.drain()
    assert app.billed_bytes("user") == 40


def test_the_bill_counts_every_page(app):
    for _ in range(5):
        app.submit("user", b"x" * 100)
    app.drain()
    control("faults", effect="short-page")
    assert app.billed_bytes("user") == 500
