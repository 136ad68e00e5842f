#!/usr/bin/env python3
"""What takes more than one platform, a console, or Windows' own Node.js and Python.

`.ci/platforms` runs it, with a command for each platform and the path of the Windows binary.
"""

import json
import os
import pty
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "compat-tests/matrix"))

from install import functions_python, node  # noqa: E402

LINUX, WINDOWS, ARM, EXE = (str(Path(path).resolve()) for path in sys.argv[1:])
SERVE = ("--blob", "--port=0", "--blobPort=0", "--tablePort=0", "--ready-json", "--stop-on-eof")
PATIENCE = 120
ENTITY = {"PartitionKey": "é", "RowKey": "", "Timestamp": "2030-01-31T12:00:00.0000001Z", "N": -7}
NODE_APP = """
const { app, output } = require("@azure/functions");
app.storageQueue("work", {
  queueName: "orders",
  connection: "AzureWebJobsStorage",
  return: output.storageBlob({ path: "files/made", connection: "AzureWebJobsStorage" }),
  handler: async (text) => `${text}!`,
});
"""
PYTHON_APP = """
import azure.functions as func
app = func.FunctionApp()
@app.queue_trigger("text", "orders", "AzureWebJobsStorage")
@app.blob_output("$return", "files/made", "AzureWebJobsStorage")
def work(text: func.QueueMessage) -> str:
    return text.get_body().decode() + "!"
"""
APPS = {"node": ("src/work.js", NODE_APP), "python": ("function_app.py", PYTHON_APP)}
Client = Callable[..., bytes]


def run(*command: str | Path, cwd: Path | None = None, given: bytes = b"") -> bytes:
    done = subprocess.run(command, cwd=cwd, input=given, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done
    return done.stdout


@contextmanager
def serving(binary: str, folder: Path, *flags: str) -> Iterator[tuple[Client, str]]:
    """Yield a client on Linux and its connection string, then kill the server."""
    command = [binary, *SERVE, "--silent", "--queue=orders", "--container=files", *flags]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe) as server:
        try:
            assert server.stdout
            account = json.loads(server.stdout.readline())["connectionString"]
            flag = f"--connection-string={account}"
            yield lambda *words, given=b"": run(LINUX, *words, flag, given=given), account
        finally:
            server.kill()


def a_folder_moves_between_killed_servers(folder: Path) -> None:
    texts: list[str] = []
    blobs: dict[str, bytes] = {}
    with serving(WINDOWS, folder, "--location", "my données") as (client, _):
        client(
            "import",
            given=json.dumps({"tables": [{"name": "Jobs", "entities": [ENTITY]}]}).encode(),
        )
    for visit, binary in enumerate([LINUX, WINDOWS, WINDOWS, ARM, WINDOWS, LINUX, ARM, LINUX]):
        with serving(binary, folder, "--location", "my données") as (client, _):
            state = json.loads(client("export"))
            queues = state["queues"]
            assert state["tables"][0]["entities"] == [ENTITY], binary
            assert [message["text"] for message in queues[0]["messages"]] == texts, binary
            assert {name: client("blob", "get", f"files/{name}") for name in blobs} == blobs
            new = [f"thé {visit} {number}" for number in range(200)]
            client("send", "orders", "--concurrency=1", given="\n".join(new).encode())
            texts += new
            # One is replaced, and one has a name that no file on Windows may have.
            for name, size in [("replaced", 3 << 20), (f"con/a:b*{visit}?.", 1000)]:
                blobs[name] = os.urandom(size)
                client("blob", "put", f"files/{name}", given=blobs[name])


@contextmanager
def console(folder: Path, command: list[str]) -> Iterator[Callable[[str, bytes], None]]:
    """Yield what waits for a text and then types. The command must end well."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(folder)
        os.execvpe(command[0], command, os.environ | {"LINARITE_BIN": EXE})
    seen = bytearray()

    def answer(text: str, keys: bytes) -> None:
        deadline = time.monotonic() + PATIENCE
        while text.encode() not in seen:
            assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen.extend(os.read(terminal, 4096))
        os.write(terminal, keys)

    try:
        yield answer
        assert os.waitpid(pid, 0)[1] == 0, seen
    except OSError as error:
        raise AssertionError(f"it ended early: {seen!r}") from error
    finally:
        os.close(terminal)


def ctrl_c_through_npm_stops_cleanly(folder: Path) -> None:
    launcher = ["wine", "node", str(ROOT / "emulator/npm/cli.js")]
    with console(folder, [*launcher, "azurite-queue", "--queuePort=0"]) as answer:
        answer("successfully", b"\x03")
        answer("closed", b"")
    with serving(LINUX, folder, "--in-memory") as (client, account):
        client("send", "orders", "one")
        hold = folder / "hold"
        hold.write_text(
            "import os, time\nprint('begun', flush=True)\n"
            "while os.path.exists('hold'): time.sleep(0.05)\n"
        )
        trigger = ["trigger", "orders", f"--connection-string={account}", "--", "python", "hold"]
        with console(folder, [*launcher, *trigger]) as answer:
            answer("begun", b"\x03")
            answer("running:", b"")
            hold.unlink()
            answer("poisoned", b"")
        assert json.loads(client("export"))["queues"][0]["messages"] == []


def functions_apps_run_with_an_identity(folder: Path) -> None:
    host = {"version": "2.0", "extensions": {"queues": {"messageEncoding": "none"}}}
    seed = {"queues": [{"name": "orders", "messages": [{"text": "thé"}]}]}
    for language, (name, source) in APPS.items():
        app = folder / f"my café {language}"
        (app / name).parent.mkdir(parents=True)
        (app / name).write_text(source)
        for path, content in [
            ("host.json", host),
            ("package.json", {"main": "src/*.js"}),
            ("seed.json", seed),
            ("local.settings.json", {"Values": {"FUNCTIONS_WORKER_RUNTIME": language}}),
        ]:
            (app / path).write_text(json.dumps(content))
        if language == "node":
            node()
            (app / "node_modules").symlink_to(ROOT / "compat-tests/node_modules")
        else:
            run("wine", "python", "-m", "venv", "--without-pip", ".venv", cwd=app)
            libraries = Path(functions_python()).parents[1].glob("lib/*/site-packages")
            shutil.copytree(next(libraries), app / ".venv/Lib/site-packages", dirs_exist_ok=True)
        (app / "both.cmd").write_text(
            f'@"Z:{EXE}" functions --drain && "Z:{EXE}" blob get files/made'
        )
        made = run(WINDOWS, "exec", "--identity", "--seed=seed.json", "--", "both", cwd=app)
        assert made.decode() == "thé!", made


for check in (
    a_folder_moves_between_killed_servers,
    ctrl_c_through_npm_stops_cleanly,
    functions_apps_run_with_an_identity,
):
    with tempfile.TemporaryDirectory(prefix="linarite-") as scratch:
        check(Path(scratch))
    print("ok", check.__name__.replace("_", " "), flush=True)
