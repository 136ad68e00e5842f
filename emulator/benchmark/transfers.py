"""Blobs up and down, and what a large upload does to queue requests."""

import base64
import hashlib
import hmac
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from random import Random
from statistics import median
from urllib.parse import urlencode

from comparison import ROUNDS, once
from rows import Row
from servers import AZURITE_ALL, LINARITE, START_SECONDS, WORK, Program, Server, running

MIB = 1 << 20
BLOB_MIB = 1024
MEDIUM_MIB = 128
SMALL_BLOBS = 2000
KEY = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="


def account_sas() -> str:
    fields = {"sp": "rwc", "ss": "b", "srt": "co", "se": "2099-01-01", "sv": "2019-12-12"}
    text = "devstoreaccount1\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(**fields)
    signature = hmac.digest(base64.b64decode(KEY), text.encode(), "sha256")
    return urlencode({**fields, "sig": base64.b64encode(signature)})


class Blobs:
    """One container on a server's Blob port."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.chunk = Random(1).randbytes(MIB)

    def transfer(self, method: str, target: str, mib: int = 0) -> float:
        """Send this much, read the answer, and return how many MiB a second went either way."""
        headers = {"x-ms-blob-type": "BlockBlob", "Content-Length": str(mib * MIB)}
        body = (self.chunk for _ in range(mib))
        began, moved, buffer = time.perf_counter(), mib * MIB, bytearray(MIB)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=START_SECONDS)) as connection:
            connection.request(method, f"/devstoreaccount1/{target}{account_sas()}", body, headers)
            response = connection.getresponse()
            if response.status >= 300:
                sys.exit(f"{method} {target}: {response.status} {response.read()!r}")
            while count := response.readinto(buffer):
                moved += count
        return moved / MIB / (time.perf_counter() - began)

    def upload(self) -> float:
        return self.transfer("PUT", "bench/large?", BLOB_MIB)

    def download(self) -> float:
        return self.transfer("GET", "bench/large?")

    @contextmanager
    def uploading(self) -> Iterator[None]:
        """Start each upload as the one before ends."""
        done = threading.Event()

        def repeat() -> None:
            while not done.is_set():
                self.upload()

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
            if not thread.is_alive():
                sys.exit("an upload failed")
        finally:
            done.set()
            thread.join()


@contextmanager
def with_blobs(program: Program) -> Iterator[tuple[Server, Blobs]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        blobs = Blobs(probe.getsockname()[1])
    with running(program, "--blobPort", str(blobs.port), "--tablePort", "0") as server:
        blobs.transfer("PUT", "bench?restype=container&")
        yield server, blobs


def copy_with_md5() -> tuple[float, float]:
    """Return the CPU milliseconds and the MiB a second of the least that an upload must do."""
    with tempfile.TemporaryFile(dir=WORK) as source, tempfile.TemporaryFile(dir=WORK) as copy:
        source.write(Random(1).randbytes(MIB) * MEDIUM_MIB)
        source.flush()
        os.fsync(source.fileno())
        source.seek(0)
        md5, buffer = hashlib.md5(), bytearray(MIB // 4)
        began, cpu = time.perf_counter(), time.process_time()
        while source.readinto(buffer):
            md5.update(buffer)
            copy.write(buffer)
        copy.flush()
        os.fsync(copy.fileno())
        return (time.process_time() - cpu) * 1000, MEDIUM_MIB / (time.perf_counter() - began)


def blob_cpu() -> Iterator[Row]:
    def measure(program: Program) -> list[float]:
        with with_blobs(program) as (server, blobs):

            def small(workload: str, **options: int | str) -> float:
                options |= {"port": blobs.port, "count": SMALL_BLOBS, "size": 4096, "seconds": 60}
                return server.load(workload, may_fail=False, **options).cpu_us

            def large(method: str, mib: int) -> float:
                before = server.cpu_seconds()
                blobs.transfer(method, "bench/medium?", mib)
                return (server.cpu_seconds() - before) * 1000

            small("upload", prefix="warm")
            return [
                small("upload"),
                small("download"),
                small("upload", prefix="alone", connections=1),
                median(large("PUT", MEDIUM_MIB) for _ in range(ROUNDS)),
                median(large("GET", 0) for _ in range(ROUNDS)),
            ]

    theirs, ours = measure(AZURITE_ALL), measure([*LINARITE, "azurite"])
    copy_cpu = median(copy_with_md5()[0] for _ in range(3))
    measures = [
        ("CPU to put a 4 KiB blob (µs)", None, 0.05),
        ("CPU to get it (µs)", None, 0.05),
        ("CPU to put it, on one connection (µs)", None, None),
        (f"CPU to put a {MEDIUM_MIB} MiB blob (ms)", copy_cpu, 0.5),
        ("CPU to get it (ms)", None, 0.5),
    ]
    for (name, floor, limit), their, our in zip(measures, theirs, ours, strict=True):
        yield Row(name, their, floor, our, "Azurite", limit)


def transfers() -> Iterator[Row]:
    def measure(program: Program, rounds: int) -> list[float]:
        with with_blobs(program) as (server, blobs):
            up, down = zip(
                *((blobs.upload(), blobs.download()) for _ in range(rounds)), strict=True
            )
            peak = server.mib("VmHWM")
            server.load("cycle", seconds=1)
            alone, beside = [], []
            for _ in range(rounds):
                alone.append(server.load("cycle").p99_ms)
                with blobs.uploading():
                    beside.append(server.load("cycle").p99_ms)
        slowdown = median(late / usual for late, usual in zip(beside, alone, strict=True))
        return [median(up), median(down), peak, median(alone), median(beside), slowdown]

    theirs = once("transfers", partial(measure, AZURITE_ALL, 1))
    ours = measure([*LINARITE, "azurite"], 3)
    measures = [
        ("A 1 GiB blob: upload (MiB a second)", None),
        ("A 1 GiB blob: download (MiB a second)", None),
        ("A 1 GiB blob: peak memory (MiB)", 64),
        ("Put/get/delete alone: p99 (ms)", None),
        ("Put/get/delete while 1 GiB uploads: p99 (ms)", None),
        ("The second p99 over the first", 2),
    ]
    copy_rate = median(copy_with_md5()[1] for _ in range(3))
    for (name, limit), their, our in zip(measures, theirs, ours, strict=True):
        yield Row(name, their, copy_rate if "upload (" in name else None, our, limit=limit)
