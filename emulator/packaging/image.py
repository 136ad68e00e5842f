"""Builds the image's last stage, and runs it as each launcher does. build.py starts this."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from round_trip import call_blob, load_inspector, put_and_get, send_and_receive
from tools import ROOT, output, run, scratch

NAME = "localhost/linarite"
PATIENCE_SECONDS = 60
DEVELOPMENT_KEY = (
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)
HOSTS = ["--blobHost", "0.0.0.0", "--queueHost", "0.0.0.0", "--tableHost", "0.0.0.0"]
PORTS = ["--blobPort", "10000", "--queuePort", "10001", "--tablePort", "10002"]
SERVICES = {"Blob": 10000, "Queue": 10001, "Table": 10002}


def connection_string(scheme: str = "http") -> str:
    endpoints = "".join(
        f"{service}Endpoint={scheme}://127.0.0.1:{port}/devstoreaccount1;"
        for service, port in SERVICES.items()
    )
    return f"AccountName=devstoreaccount1;AccountKey={DEVELOPMENT_KEY};{endpoints}"


def listening() -> list[str]:
    """Return the services whose ports are open."""

    def is_open(port: int) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return [service for service, port in SERVICES.items() if is_open(port)]


@dataclass
class Image:
    folder: Path
    """Holds buildah's storage, and all else that a check needs."""

    @property
    def buildah(self) -> list[str]:
        storage = [f"--root={self.folder}/store", f"--runroot={self.folder}/run"]
        return ["buildah", *storage, "--storage-driver=vfs"]

    def build(self, binary: str, destination: str) -> None:
        run("sh", "docker/lay-out.sh", binary, self.folder / "files")
        flags = ["--isolation=chroot", "--pull-never", "--quiet", f"--tag={NAME}"]
        # The OCI format has no HEALTHCHECK.
        flags += ["--format=docker", f"--build-context=files={self.folder}/files"]
        run(*self.buildah, "build", *flags, "--file=docker/Dockerfile", ".")
        archive = f"docker-archive:{destination}/linarite.tar:linarite:latest"
        run(*self.buildah, "push", "--quiet", NAME, archive)
        details = json.loads(output(*self.buildah, "inspect", "--type=image", NAME))
        config = details["Docker"]["config"]
        assert (config["User"], list(config["Volumes"])) == ("65532:65532", ["/data"]), config
        self.entrypoint: list[str] = config["Entrypoint"]
        self.default: list[str] = config["Cmd"]
        self.health: list[str] = config["Healthcheck"]["Test"][1:]

    def command(self, line: Sequence[str], *options: str) -> list[str]:
        """Return what runs this line in a new container."""
        # `queues` is the server's name in the Compose example.
        flags = ["--quiet", "--pull-never", "--add-host=queues:127.0.0.1"]
        create = [*self.buildah, "from", *flags, NAME]
        container = subprocess.check_output(create, text=True).strip()
        return [*self.buildah, "run", "--isolation=chroot", *options, container, "--", *line]

    @contextmanager
    def serving(self, line: Sequence[str], *options: str) -> Iterator[None]:
        """Run a container, from when it is healthy until it has stopped cleanly."""
        print(f"container: {' '.join([*options, *line])}", flush=True)
        variables = [option for option in options if option.startswith("--env=")]
        probe, log = self.command(self.health, *variables), self.folder / "log"
        with log.open("w") as out:
            command = self.command(line, *options)
            buildah = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while subprocess.run(probe, capture_output=True).returncode:
                assert buildah.poll() is None and time.monotonic() < deadline, log.read_text()
            yield
        finally:
            if buildah.poll() is None:
                os.kill(innermost(buildah.pid), signal.SIGTERM)
            buildah.wait(PATIENCE_SECONDS)
        assert buildah.returncode == 0, log.read_text()


def innermost(pid: int) -> int:
    """Return the server's process, which buildah runs below helpers of its own."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for file in lists for child in file.read_text().split()]
    return innermost(int(children[0])) if children else pid


def check_launchers(image: Image) -> None:
    first, small = image.entrypoint, ["--inMemoryPersistence", "--extentMemoryLimit"]
    aspire = ["--disableProductStyleUrl", "--skipApiVersionCheck"]
    launchers: dict[str, tuple[list[str], list[str]]] = {
        "the default": ([*first, *image.default], []),
        "another user": ([*first, *image.default], ["--user=1000:1000"]),
        "Testcontainers for Python": (
            [*first, *image.default],
            [f"--env=AZURITE_ACCOUNTS=devstoreaccount1:{DEVELOPMENT_KEY}"],
        ),
        "Testcontainers for .NET": (["azurite", *HOSTS], []),
        "Testcontainers for Node": (["azurite", *HOSTS, *PORTS, *small, "64"], []),
        "Testcontainers for Java": ([*first, "azurite", *HOSTS], []),
        "Testcontainers for Go": (["azurite", *HOSTS, *PORTS, *small, "64.000000"], []),
        "Aspire": ([*first, "azurite", "-l", "/data", *HOSTS, *aspire], []),
        "Microsoft's example": (
            [*first, "azurite", "-l", "/workspace", "-d", "/workspace/debug.log", *HOSTS],
            [],
        ),
    }
    for launcher, (line, options) in launchers.items():
        with image.serving(line, *options):
            assert listening() == ["Blob", "Queue", "Table"]
            send_and_receive(connection_string())
            put_and_get(connection_string())
        print(f"ok {launcher}")
    queue_only = ["azurite-queue", "--queueHost", "0.0.0.0", "--queuePort", "10001"]
    for line in (queue_only, [*first, "--in-memory"]):
        with image.serving(line):
            assert listening() == ["Queue"]
            send_and_receive(connection_string())
            load_inspector("http://127.0.0.1:10001")
    blob_only = ["azurite-blob", "--blobHost", "0.0.0.0"]
    with image.serving(blob_only):
        assert listening() == ["Blob"]
        put_and_get(connection_string())
    with image.serving(["azurite-table", "--tableHost", "0.0.0.0"]):
        assert listening() == ["Table"]


def check_https(image: Image) -> None:
    # Without a data folder, the certificate goes to /tmp.
    with image.serving([*image.entrypoint, "--tls", "--in-memory"]):
        pass
    cert, key, pfx = (image.folder / name for name in ("cert.pem", "key.pem", "cert.pfx"))
    request = ["req", "-x509", "-nodes", "-subj", "/CN=test"]
    request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    run("openssl", *request, "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
    run("openssl", "pkcs12", "-export", "-in", cert, "-inkey", key, "-out", pfx, "-passout=pass:P")
    mounts = [f"--volume={file}:/{file.name}:ro" for file in (cert, key, pfx)]
    cert.chmod(0o644)
    pfx.chmod(0o644)
    # Testcontainers for Node copies a PEM key so that only root can read it.
    key.chmod(0o600)
    for flags, user in [
        ("--cert /cert.pem --key /key.pem", 0),
        ("--cert /cert.pfx --pwd P", 65532),
    ]:
        line = ["azurite", *HOSTS, *flags.split(), "--oauth", "basic"]
        with image.serving(line, *mounts, f"--user={user}"):
            send_and_receive(connection_string("https"), cert)
            put_and_get(connection_string("https"), cert)


def check_root_owned_volume(image: Image) -> None:
    volume = image.folder / "volume"
    volume.mkdir(mode=0o755)
    # Not at /data, where buildah puts a volume of its own over any other.
    line, mount = ["azurite", "-l", "/workspace", *HOSTS], f"--volume={volume}:/workspace"
    command = image.command([*line, "--stop-on-eof"], mount)
    refused = subprocess.run(command, input="", capture_output=True, text=True)
    assert refused.returncode and "--user 0" in refused.stderr, refused
    with image.serving(line, mount, "--user=0"):
        run(*image.command([*image.entrypoint, "queue", "create", "kept"]))
    run("chown", "-R", "65532:65532", volume)
    with image.serving(line, mount):
        assert "kept" in output(*image.command([*image.entrypoint, "queue", "list"]))


def check_compose_example(image: Image) -> None:
    """Run the commands of both services, with this machine's `sed` in the place of Alpine's."""
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    program, subcommand, *arguments = services["worker"]["command"]
    ((variable, value),) = services["worker"]["environment"].items()
    seed = shutil.copy(ROOT / "docker/seed.json", image.folder)
    Path(seed).chmod(0o644)
    line = [*image.entrypoint, *services["queues"]["command"]]
    with image.serving(line, f"--volume={seed}:/seed.json:ro"):
        assert "order 3" in output(
            *image.command([program, "peek", "orders"], f"--env={variable}={value}")
        )
        assert call_blob(connection_string(), "GET", "invoices/1.txt") == b"invoice 1"
        worker = [image.folder / "files/usr/local/bin" / program, subcommand, "--drain", *arguments]
        printed = run(*worker, env={variable: connection_string()}, capture=True)
    assert all(f"shipped order {number}\n" in printed for number in (1, 2, 3)), printed


def main() -> None:
    run("ip", "link", "set", "lo", "up")
    with scratch() as folder:
        # The container's user must be able to reach its root.
        folder.chmod(0o755)
        image = Image(folder)
        image.build(*sys.argv[1:])
        for check in (check_launchers, check_https, check_root_owned_volume, check_compose_example):
            check(image)
            run(*image.buildah, "rm", "--all", capture=True)


if __name__ == "__main__":
    main()
