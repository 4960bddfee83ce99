"""Waiting on conditions."""

import os
import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")

# Seconds after which a wait counts as a hang. Only a failing test ever spends them.
PATIENCE = float(os.environ.get("ROUSE_PATIENCE", "30"))


def until(condition: Callable[[], Optional[T]], what: str = "", timeout: float = PATIENCE) -> T:
    """Returns the first true value of condition()."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    gap = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what or 'a condition'}")
        time.sleep(gap)
        gap = min(gap * 1.5, 0.05)
    return value
