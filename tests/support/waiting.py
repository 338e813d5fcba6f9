"""Waiting for a condition, so that no test depends on how fast the machine is."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because sanitizer builds are slow; only a failing test waits this long.
PATIENCE_SECONDS = 60


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.01)
    return value
