"""Declares services whose programs are built on librouse."""

import shutil

from harness import BUILD

WORKER = BUILD / "tests/c-worker"


def declare(box, *types, program=WORKER, **keys):
    if not (box.path / program.name).exists():
        shutil.copy(program, box.path)
    for service_type in types:
        box.service(service_type, service=program.name, kind="worker", **keys)


def serve(box, *types, **keys):
    """A daemon with these types declared."""
    declare(box, *types, **keys)
    return box.daemon()
