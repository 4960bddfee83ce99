"""The stores that release 1.0 wrote, and how a daemon reads one."""

import gzip
import json
import shutil
from pathlib import Path
from typing import Any

from harness import Daemon, Sandbox, postgres

FOLDER = Path(__file__).parent / "stores-1.0"
BACKENDS = ("sqlite", "postgres")
SCHEMA = "release_1_0"  # the name that the schema has in a dump


def use(box: Sandbox, backend: str) -> None:
    if backend == "sqlite":
        box.store = str(box.path / "rouse.db")


def schema_of(box: Sandbox) -> str:
    return box.store.partition("&schema=")[2]


def restore(box: Sandbox, backend: str, language: str) -> None:
    """Makes a copy of a kept store the sandbox's."""
    use(box, backend)
    if backend == "sqlite":
        shutil.copyfile(FOLDER / f"{language}.db", box.store)
    else:
        dump = gzip.decompress((FOLDER / f"{language}.sql.gz").read_bytes()).decode()
        postgres.sql(box.store, dump.replace(SCHEMA, schema_of(box)))


def reading_path(backend: str, language: str) -> Path:
    return FOLDER / f"{language}-{backend}.json.gz"


def reading(backend: str, language: str) -> Any:
    """What read() gave under release 1.0, less what depends on when and where it was read."""
    return json.loads(gzip.decompress(reading_path(backend, language).read_bytes()))


def read(daemon: Daemon) -> dict[str, Any]:
    """All that `rouse` says of each instance. The daemon has no services, so nothing runs."""
    def rows(*words: str) -> list[Any]:
        return [json.loads(line) for line in daemon.cli(*words, "--json").stdout.splitlines()]

    daemon.cli("recover")
    instances = {}
    for listed in rows("list"):
        instance = listed["id"]
        [shown] = rows("show", instance)
        instances[instance] = {
            "list": listed,
            "show": shown,
            "history": rows("history", instance),
            "events": rows("history", instance, "--events"),
            "logs": rows("logs", instance),
            "variables": {name: rows("get", name, "--instance", instance)[0]
                          for name in shown["variables"]},
        }
    return instances
