"""The processes beneath this one. It adopts their orphans, so none can slip out of sight."""

import contextlib
import ctypes
import os
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Optional, Sequence

PR_SET_CHILD_SUBREAPER = 36

_spawning = threading.Lock()
_spawned: dict[int, "subprocess.Popen[bytes]"] = {}


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _listing(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except (FileNotFoundError, ProcessLookupError):
        return []


def stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on; none if the process is gone."""
    return _read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def state(pid: int) -> Optional[str]:
    return next(iter(stat(pid)), None)


def alive(pid: int) -> bool:
    return state(pid) not in (None, "Z", "X")


def describe(pid: int) -> str:
    command = _read(f"/proc/{pid}/cmdline").replace("\0", " ").strip()
    return f"{pid} [{state(pid)}] {command[:100]}"


def children(pid: int) -> list[int]:
    return [int(child) for task in _listing(f"/proc/{pid}/task")
            for child in _read(f"/proc/{pid}/task/{task}/children").split()]


def descendants(pid: int) -> list[int]:
    """Parents come before their children. Zombies are included."""
    found = children(pid)
    for parent in found:
        found.extend(children(parent))
    return found


def descriptors(pid: int) -> list[str]:
    """What each open descriptor refers to."""
    targets = []
    for number in _listing(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            targets.append(os.readlink(f"/proc/{pid}/fd/{number}"))
    return targets


def send(pid: int, number: signal.Signals) -> bool:
    """Signals a descendant. False if `pid` is not one, or no longer."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return False
    try:
        ancestor = pid
        while ancestor > 1 and (fields := stat(ancestor)):
            if (ancestor := int(fields[1])) == os.getpid():
                signal.pidfd_send_signal(handle, number)
                return True
        return False
    except ProcessLookupError:
        return False
    finally:
        os.close(handle)


def spawn(command: Sequence[Any], **options: Any) -> "subprocess.Popen[bytes]":
    """Popen in a session of its own, which is how its orphans are told from other children."""
    with _spawning:
        process = subprocess.Popen(command, start_new_session=True, **options)
        _spawned[process.pid] = process
    return process


def reap_orphans() -> None:
    with _spawning:
        for pid in [pid for pid, process in _spawned.items() if process.returncode is not None]:
            del _spawned[pid]
        for pid in children(os.getpid()):
            fields = stat(pid)
            if fields[:1] == ["Z"] and pid not in _spawned and int(fields[3]) != os.getsid(0):
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)


def adopt_orphans() -> None:
    """Makes this process the init of all that it starts."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")

    def reap_forever() -> None:
        while True:
            time.sleep(0.05)
            reap_orphans()

    threading.Thread(target=reap_forever, daemon=True).start()
