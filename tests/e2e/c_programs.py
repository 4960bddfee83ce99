"""Declares services whose programs are built on librouse."""

import shutil
from pathlib import Path
from typing import Any

from harness import BUILD, Daemon, Sandbox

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
