"""Scenarios for `az storage queue` and `az storage message`: azure_cli.py PYTHON FEATURE..."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from report import reporting, same

PYTHON = sys.argv[1]
KEY = ("--connection-string", os.environ["MATRIX_CONNECTION_STRING"])
EXPIRY = f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%MZ}"


def az(command: str, *arguments: str, credential: tuple[str, ...] = KEY) -> Any:
    line = [PYTHON, "-m", "azure.cli", "storage", *command.split(), *arguments, *credential]
    done = subprocess.run([*line, "-o", "json"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"az storage {command}: {done.stderr}")
    return json.loads(done.stdout or "null")


def queues(name: str) -> None:
    same([queue["name"] for queue in az(f"queue list --prefix {name}")], [name])
    same(az(f"queue delete -n {name}"), {"deleted": True})
    same(az(f"queue exists -n {name}"), {"exists": False})


def metadata(name: str) -> None:
    az(f"queue metadata update -n {name} --metadata CostCentre=R&D")
    same(az(f"queue metadata show -n {name}"), {"CostCentre": "R&D"})


def messages(name: str) -> None:
    az(f"message put -q {name} --content", "<žluť & 🦀>")
    [got] = az(f"message get -q {name}")
    same((got["content"], got["dequeueCount"]), ("<žluť & 🦀>", 1))
    message = f"-q {name} --id {got['id']}"
    updated = az(
        f"message update {message} --pop-receipt={got['popReceipt']} --visibility-timeout 0"
    )
    az(f"message delete {message} --pop-receipt={updated['popReceipt']}")
    same(az(f"message peek -q {name}"), [])


def policy_sas(name: str) -> None:
    az(f"queue policy create -q {name} -n app --permissions a --expiry {EXPIRY}")
    sas = az(f"queue generate-sas -n {name} --policy-name app")
    holder = f"QueueEndpoint={os.environ['MATRIX_URL']};SharedAccessSignature={sas}"
    az(f"message put -q {name} --content by-sas", credential=("--connection-string", holder))
    same([message["content"] for message in az(f"message peek -q {name}")], ["by-sas"])


def keep_az_offline(folder: Path) -> None:
    os.environ["AZURE_CONFIG_DIR"] = str(folder)
    os.environ["AZURE_CORE_COLLECT_TELEMETRY"] = "false"
    # Unless this file has its own version, az starts by looking for a newer one.
    version = Path(__file__).with_name("requirements-az.txt").read_text().split("==")[1].strip()
    (folder / "versionCheck.json").write_text(
        json.dumps({"versions": {"core": {"local": version}}})
    )


with tempfile.TemporaryDirectory() as config:
    keep_az_offline(Path(config))
    for feature in sys.argv[2:]:
        with reporting(feature):
            queue = os.environ["MATRIX_PREFIX"] + feature
            same(az(f"queue create -n {queue}"), {"created": True})
            globals()[feature.replace("-", "_")](queue)
