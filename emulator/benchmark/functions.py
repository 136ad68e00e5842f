"""An empty function in each language: how soon it first runs, and how often."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from comparison import ROUNDS
from rows import shown
from servers import LINARITE, ROOT, WORK, Server, running

sys.path.append(str(ROOT / "compat-tests/matrix"))

from install import functions_python, node

COLUMNS = [
    "App",
    "Loading the library alone (ms)",
    "To the first invocation (ms)",
    "Messages a second",
]
MESSAGES = 20_000
PYTHON = """
import azure.functions as func
app = func.FunctionApp()
@app.queue_trigger("message", "work", "")
{}def work(message): pass
"""
NODE = 'require("@azure/functions").app.storageQueue("work", { queueName: "work", handler() {} });'


def drain(server: Server, app: Path, env: dict[str, str], count: int) -> tuple[float, float]:
    """Return the seconds from the start to the first success, and from there to the last."""
    queues = [{"name": "work", "messages": ["dGVh"] * count}]
    server.control("PUT", "state", json.dumps({"queues": queues}))
    began, command = time.perf_counter(), [*LINARITE, "functions", app, "--drain"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as host:
        times = [time.perf_counter() for line in host.stderr or () if b" succeeded on " in line]
    if host.returncode or len(times) != count:
        sys.exit(f"{app} handled {len(times)} of {count} messages")
    return times[0] - began, times[-1] - times[0]


def alone(command: list[str], app: Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=app, check=True)
    return time.perf_counter() - began


def apps() -> Iterator[list[str]]:
    python = functions_python()
    bare_python = [python, "-c", "import azure.functions"]
    bare_node = [node(), "-e", "require('@azure/functions')"]
    for name, files, bare in [
        ("Python, sync", {"function_app.py": PYTHON.format("")}, bare_python),
        ("Python, async", {"function_app.py": PYTHON.format("async ")}, bare_python),
        ("Node.js", {"index.js": NODE, "package.json": '{"main": "index.js"}'}, bare_node),
    ]:
        with (
            running(LINARITE, disk=False) as server,
            tempfile.TemporaryDirectory(dir=WORK) as folder,
        ):
            app = Path(folder)
            for file, text in {"host.json": "{}", **files}.items():
                (app / file).write_text(text)
            (app / "node_modules").symlink_to(ROOT / "compat-tests/node_modules")
            env = {
                "PATH": os.environ["PATH"],
                "VIRTUAL_ENV": str(Path(python).parents[1]),
                "LINARITE_URL": f"http://127.0.0.1:{server.port}",
            }
            pairs = [(alone(bare, app), drain(server, app, env, 1)[0]) for _ in range(2 * ROUNDS)]
            rate = median(MESSAGES / drain(server, app, env, MESSAGES)[1] for _ in range(ROUNDS))
        milliseconds = (1000 * median(side) for side in zip(*pairs, strict=True))
        yield [name, *map(shown, (*milliseconds, rate))]
