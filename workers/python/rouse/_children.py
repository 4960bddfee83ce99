"""Ending the processes that steps have started."""

import os
import signal


def _children(pid: int) -> list[int]:
    found: list[int] = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        try:
            with open(f"/proc/{pid}/task/{thread}/children", "rb") as listing:
                found += map(int, listing.read().split())
        except OSError:
            pass  # That thread has ended.
    return found


def kill_descendants(pid: int) -> None:
    for child in _children(pid):
        try:
            # Stopped, it can start no child behind our back.
            os.kill(child, signal.SIGSTOP)
            kill_descendants(child)
            os.kill(child, signal.SIGKILL)
        except OSError:
            pass  # It has ended already.
