"""The endpoint under test, and the settings that tell a client about it."""

import base64
import json
import os
import re
import ssl
import subprocess
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from install import ROOT

DEVELOPMENT_STORAGE = (
    "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;AccountKey="
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==;"
    "BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;"
    "QueueEndpoint=http://127.0.0.1:10001/devstoreaccount1;"
    "TableEndpoint=http://127.0.0.1:10002/devstoreaccount1"
)
TENANT = "11111111-1111-4111-8111-111111111111"
USER = "22222222-2222-4222-8222-222222222222"
START_SECONDS = 30
LOG_LINES = 20
# How Requests, aiohttp and Node.js are each told to trust a certificate.
TRUST_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


def fake_token(audience: str) -> str:
    """Return a JWT that nobody signed, valid from 2020 until 2100."""
    claims = {"aud": audience, "iss": f"https://sts.windows.net/{TENANT}/", "tid": TENANT}
    claims |= {"oid": USER, "iat": 1577836800, "nbf": 1577836800, "exp": 4102444800}
    parts = [json.dumps({"alg": "RS256", "typ": "JWT"}), json.dumps(claims), "unsigned"]
    return ".".join(base64.urlsafe_b64encode(p.encode()).decode().rstrip("=") for p in parts)


@dataclass(frozen=True)
class Endpoint:
    connection_string: str = field(repr=False)
    certificate: Path | None
    oauth: bool
    account_wide: bool
    service: str
    """The one under test: "queue", "blob" or "table"."""
    log: Path | None = None
    """The server's output, if we started it."""
    prefix: str = field(default_factory=lambda: f"compat-{uuid.uuid4().hex[:12]}-")

    def setting(self, name: str) -> str | None:
        found = re.search(rf"(?:^|;)\s*{name}=([^;]+)", self.connection_string, re.IGNORECASE)
        return found and found[1].strip()

    def url_of(self, service: str) -> str:
        """Return "" if the string names only other endpoints, where an SDK would call Azure."""
        if self.setting(r"\w+Endpoint"):
            return (self.setting(f"{service}Endpoint") or "").rstrip("/")
        suffix = self.setting("EndpointSuffix") or "core.windows.net"
        return f"https://{self.setting('AccountName')}.{service}.{suffix}"

    @property
    def url(self) -> str:
        return self.url_of(self.service)

    @property
    def scheme(self) -> str:
        return self.url.partition(":")[0]

    def for_client(self, name: str) -> "Endpoint":
        return replace(self, prefix=f"{self.prefix}{name}-")

    def environment(self) -> dict[str, str]:
        account, key = self.setting("AccountName"), self.setting("AccountKey")
        if not (account and key):
            raise SystemExit("the connection string needs AccountName and AccountKey")
        host = f"{account}.{self.service}.localhost"
        port = urlsplit(self.url).port or 443
        environment = {
            **os.environ,
            "MATRIX_CONNECTION_STRING": self.connection_string,
            "MATRIX_ACCOUNT": account,
            "MATRIX_KEY": key,
            "MATRIX_URL": self.url,
            "MATRIX_QUEUE_URL": self.url_of("queue"),
            "MATRIX_HOST_STYLE_URL": f"{self.scheme}://{host}:{port}",
            "MATRIX_SECONDARY_URL": self.url.replace(f"/{account}", f"/{account}-secondary", 1),
            # A table's name has no hyphens.
            "MATRIX_PREFIX": self.prefix.replace("-", "")
            if self.service == "table"
            else self.prefix,
            "MATRIX_TOKEN": fake_token("https://storage.azure.com"),
            "MATRIX_FOREIGN_TOKEN": fake_token("https://other.example"),
            "MATRIX_TENANT": TENANT,
            "MATRIX_USER": USER,
        }
        environment |= dict.fromkeys(("NO_PROXY", "no_proxy"), f"127.0.0.1,localhost,{host}")
        # Without cached bytecode, compiling takes most of a Python client's time.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(ROOT / "target/clients/bytecode")
        if self.certificate:
            trust = (*TRUST_VARIABLES, "MATRIX_CERTIFICATE")
            environment |= dict.fromkeys(trust, str(self.certificate))
        return environment

    def findings(self) -> list[object]:
        """What a server of our own has found."""
        url = urlsplit(self.url_of("queue"))
        target = url._replace(path=f"/_linarite/v1/accounts{url.path}/findings").geturl()
        trust = self.certificate and ssl.create_default_context(cafile=self.certificate)
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        with urllib.request.build_opener(*handlers).open(target, timeout=START_SECONDS) as reply:
            return list(json.load(reply)["findings"])

    def log_tail(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines() if self.log else []
        return "".join(f"server: {line}\n" for line in lines[-LOG_LINES:])


def borrowed(connection_string: str, service: str, *, oauth: bool) -> Endpoint:
    """Describe an endpoint that someone else runs."""
    if "usedevelopmentstorage=true" in connection_string.lower():
        connection_string = DEVELOPMENT_STORAGE
    account_wide = os.environ.get("COMPAT_ACCOUNT_WIDE") == "1"
    trusted = os.environ.get("COMPAT_CERTIFICATE")
    certificate = Path(trusted).resolve() if trusted else None
    return Endpoint(connection_string, certificate, oauth, account_wide, service)


@contextmanager
def linarite(binary: Path, service: str, *, tls: bool) -> Iterator[Endpoint]:
    """Run a server of our own on a free port."""
    command = [
        binary,
        "--port",
        "0",
        "--in-memory",
        *([f"--{service}", "--blobPort", "0", "--tablePort", "0"] if service != "queue" else []),
        *(["--tls", "--oauth", "basic"] if tls else []),
    ]
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LINARITE_", "AZURITE_"))}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "server.log")
        with log.open("w") as output:
            server = subprocess.Popen(command, env=clean, cwd=folder, stdout=output, stderr=output)
        try:
            connection_string = _announced(server, log, "Connection string")
            certificate = Path(folder, _announced(server, log, "Certificate")) if tls else None
            yield Endpoint(
                connection_string,
                certificate,
                oauth=tls,
                account_wide=True,
                service=service,
                log=log,
            )
        finally:
            server.terminate()
            try:
                server.wait(START_SECONDS)
            finally:
                server.kill()


def _announced(server: subprocess.Popen[bytes], log: Path, label: str) -> str:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if found := re.search(rf"^{label}: (.+)\n", log.read_text(), re.MULTILINE):
            return found[1]
        time.sleep(0.01)
    raise SystemExit(f"the server printed no {label!r} line:\n{log.read_text()}")
