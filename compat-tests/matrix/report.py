"""Tells run.py how a feature fared."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reporting(feature: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        print(f"{feature}: {traceback.format_exc()}", file=sys.stderr)
    else:
        print("ok", feature)


def same(got: object, expected: object) -> None:
    if got != expected:
        raise AssertionError(f"got {got!r:.400}, expected {expected!r:.400}")
