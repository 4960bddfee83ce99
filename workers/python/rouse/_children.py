"""Ending the processes that steps have started."""

import os
import signal


def _parent(pid: str) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            # The file begins "PID (NAME) S PARENT", and the name may itself hold brackets.
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0  # It has ended.


def _children(pid: int) -> list[int]:
    if not os.path.exists("/proc/thread-self/children"):
        # This kernel was built without CONFIG_PROC_CHILDREN.
        return [int(each) for each in os.listdir("/proc")
                if each.isdigit() and _parent(each) == pid]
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
