"""How long the README's first command takes to build."""

import subprocess
import tempfile
import time
from collections.abc import Iterator

from rows import Row
from servers import ROOT, WORK


def first_build() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=WORK) as target:
        command = ["cargo", "build", "--quiet", "--profile=quick", f"--target-dir={target}"]
        began = time.perf_counter()
        subprocess.run(command, cwd=ROOT, check=True)
        yield Row(
            "The first build, with `--profile quick` (s)", None, None, time.perf_counter() - began
        )
