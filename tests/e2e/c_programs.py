"""Declares services whose programs are built on librouse."""

import os
import shutil
import signal
from pathlib import Path
from typing import Any

from harness import BUILD, Daemon, Sandbox, alive, until

WORKER = BUILD / "tests/c-worker"


def declare(box: Sandbox, *types: str, program: Path = WORKER, **keys: Any) -> None:
    if not (box.path / program.name).exists():
        shutil.copy(program, box.path)
    for service_type in types:
        box.service(service_type, service=program.name, kind="worker", **keys)


def serve(box: Sandbox, *types: str, **keys: Any) -> Daemon:
    """A daemon with these types declared."""
    declare(box, *types, **keys)
    return box.daemon()


def kill_host(daemon: Daemon) -> None:
    """Returns once the next host answers."""
    host = daemon.host_pid()
    os.kill(host, signal.SIGKILL)
    until(lambda: not alive(host), "the host to die")
    assert daemon.host_pid() != host
