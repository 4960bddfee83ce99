"""Has release 1.0 write the stores in stores-1.0/. README.md gives the command."""

import contextlib
import gzip
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any, Iterator

import kept
import released
from cases import CASES, CENTURY, CUT_OFF, SCHEDULE, STOPPED, WAITING, plan
from harness import Daemon, Sandbox, postgres, processes, until

LEASE_SECONDS = 5


def start(daemon: Daemon, *names: str, **fields: Any) -> None:
    for name in names:
        daemon.start("flow", name, plan(CASES[name].blocks), labels={"case": name}, **fields)


def state(shown: Any) -> str:
    return str(shown["suspension"] or shown["status"])


def until_kept(daemon: Daemon, *names: str) -> None:
    def settled(name: str) -> bool:
        shown = daemon.show(name)
        return state(shown) == CASES[name].kept and not shown["owner"]

    for name in names:
        until(lambda: settled(name), f"{name} to be {CASES[name].kept}")


def write_suspensions(box: Sandbox, language: str) -> None:
    """These need settings that the other instances must not have."""
    released.declare(box, language, on_error="suspend", max_attempts=1)
    daemon = released.configure(box, folders_dir=box.path / "former-folders").up()
    start(daemon, "crashes")
    # The first run records a step, so only the second is without progress.
    for lines in (2, 3):
        box.until_lines("crashes.trace", lines)
        [worker] = daemon.worker_pids()
        os.kill(worker, signal.SIGKILL)
    until_kept(daemon, "crashes")
    start(daemon, "error", "changed-code")
    until_kept(daemon, "error")
    daemon.until_shown("changed-code", waiting_for=["go"], owner=None)
    assert daemon.stop() == 0


def write_the_rest(box: Sandbox, language: str) -> None:
    released.declare(box, language, schedules=[SCHEDULE])
    daemon = released.configure(box, lease=f"{LEASE_SECONDS}s").up()
    start(daemon, *WAITING, *STOPPED, priority=3)
    start(daemon, "delayed", after=CENTURY)
    daemon.send("changed-code", "go")
    for data in "12":
        daemon.send("unread", "early", data, dedupe=f"early-{data}")
    for name, command in [("cancelled", "cancel"), ("terminated", "terminate"),
                          ("paused", "suspend")]:
        start(daemon, name)
        daemon.until_unloaded(name)
        daemon.call(command, instance=name)
    until_kept(daemon, *WAITING, *STOPPED, "changed-code", "cancelled", "terminated", "paused")
    daemon.call("send", b"\xff\0", type="flow", key="receive", name="noise", dedupe="by-key")
    until(lambda: any(name.startswith("flow-tick-") for name in daemon.ids(status="idle")))

    start(daemon, *CUT_OFF, "back-off")
    for name in CUT_OFF:
        box.until_lines(f"{name}.trace", 2)
    daemon.call("cancel", instance="cancelling")
    # The gap after the thirteenth try is about four seconds.
    until(lambda: "try 13" in box.lines("back-off.trace"), "the thirteenth try")
    start(daemon, "overdue")
    until_kept(daemon, "back-off", "overdue", *WAITING)
    daemon.call("drain")
    start(daemon, "not-begun")

    # Neither process may see the other end, or it would give up the leases in good order.
    host = daemon.host_pid()
    daemon.process.send_signal(signal.SIGSTOP)
    os.kill(host, signal.SIGKILL)
    daemon.kill()


def after_a_reboot(store: bytes) -> bytes:
    """In SQLite a killed daemon's entry in `machines` does not expire before the next boot."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    return store.replace(boot, str(uuid.UUID(int=0)).encode())


def keep_store(box: Sandbox, backend: str, language: str) -> None:
    if backend == "sqlite":
        with contextlib.closing(sqlite3.connect(box.store)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (kept.FOLDER / f"{language}.db").write_bytes(after_a_reboot(Path(box.store).read_bytes()))
        return
    schema = kept.schema_of(box)
    dump = subprocess.run([postgres.program("pg_dump"), "--no-owner", "--schema", schema,
                           str(postgres.SHARED)], check=True, capture_output=True, text=True).stdout
    # Only some versions of psql know these two commands.
    dump = re.sub(r"^\\(un)?restrict .*\n", "", dump, flags=re.MULTILINE)
    compress(kept.FOLDER / f"{language}.sql.gz",
             after_a_reboot(dump.replace(schema, kept.SCHEMA).encode()))


def keep_reading(box: Sandbox, backend: str, language: str) -> None:
    kept.restore(box, backend, language)
    opened = time.time()
    instances = kept.read(released.configure(box).up())
    for name, case in CASES.items():
        assert state(instances[name]["show"]) == case.kept, instances[name]

    def is_new(moment: str) -> bool:
        return datetime.fromisoformat(moment).timestamp() >= opened

    # Whoever opens the store takes back its expired locks, and notes that with the time of day.
    for instance in instances.values():
        del instance["show"]["problem"]
        instance["events"] = [event for event in instance["events"] if not is_new(event["at"])]
        if is_new(instance["show"]["updated"]):
            del instance["show"]["updated"], instance["list"]["updated"]
    compress(kept.reading_path(backend, language), json.dumps(instances, indent=1).encode())


def compress(path: Path, data: bytes) -> None:
    path.write_bytes(gzip.compress(data, mtime=0))


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    with contextlib.closing(Sandbox()) as box:
        try:
            yield box
        except AssertionError:
            print(box.logs()[-3000:], file=sys.stderr)
            raise


def main() -> None:
    assert postgres.SHARED, "run this under tests/e2e/harness/postgres.py"
    processes.adopt_orphans()
    kept.FOLDER.mkdir(exist_ok=True)
    for language in sys.argv[1:] or released.LANGUAGES:
        for backend in kept.BACKENDS:
            with sandbox() as box:
                kept.use(box, backend)
                write_suspensions(box, language)
                write_the_rest(box, language)
                keep_store(box, backend, language)
            # The leases, and the timers of "overdue" and "back-off", must have run out.
            time.sleep(LEASE_SECONDS + 1)
            with sandbox() as box:
                keep_reading(box, backend, language)


if __name__ == "__main__":
    main()
