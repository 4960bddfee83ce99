"""Migrating a store of version 1 while other daemons may use it, and refusing a draft's store."""

import hashlib
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import ROUSED, SOURCE, postgres, until

NEVER = 2**63 - 1
BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
SPACE = f"{BOOT}/{os.stat('/proc/self/ns/pid').st_ino}"
ELSEWHERE = "another-boot/1 1.1"


def on_postgres(box):
    return box.store.startswith("postgresql:")


def sql(box, text):
    """The first value of the result, as text."""
    if on_postgres(box):
        return postgres.sql(box.store, text)
    with closing(sqlite3.connect(box.store, timeout=60)) as store, store:
        return str((store.execute(text).fetchone() or [""])[0])


def version(box):
    return int(sql(box, "SELECT * FROM " + ("rouse_version" if on_postgres(box)
                                            else "pragma_user_version")))


@pytest.fixture
def old(box):
    """A sandbox whose store is empty and of version 1."""
    backend = "postgres" if postgres.SHARED else "sqlite"
    first = (SOURCE / f"host/store/{backend}/migrations/001-first.sql").read_text()
    if postgres.SHARED:
        schema = box.store.rpartition("=")[2]
        sql(box, f"CREATE SCHEMA {schema}; {first}; UPDATE rouse_version SET version = 1")
    else:
        with closing(sqlite3.connect(box.store)) as store:
            store.executescript(f"PRAGMA journal_mode = WAL; {first}; PRAGMA user_version = 1;"
                                f" PRAGMA application_id = {0x526f7573}")
    box.service("job", "echo done")
    return box


def lease(seconds):
    boot, now = ("postgresql", time.time()) if postgres.SHARED else (BOOT, time.monotonic())
    return f"'{boot}', {NEVER if seconds == NEVER else int((now + seconds) * 1000)}"


def add_daemon(box, machine, process, seconds=3600):
    sql(box, f"INSERT INTO machines VALUES ('{machine}', '{machine}', '{process}', '1.0.0', 0, 0,"
             f" 0, {lease(seconds)})")


def add_owner(box, machine, process, seconds=3600):
    sql(box, "INSERT INTO owners (id, host, machine, address, process, max_attempts, boot, expires)"
             f" VALUES ('{machine}', '{machine}', '{machine}', 1, '{process} 1.1', 3,"
             f" {lease(seconds)})")


def name_of(process):
    started = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[19]
    return f"{SPACE} {process.pid}.{started}"


def until_waiting_for(daemon, machine):
    until(lambda: f'machine "{machine}" runs Rouse 1.0 on it: upgrade or stop'
          in "".join(daemon.until_health("down")))


def assert_migrates(box, daemon):
    daemon.until_health("ok")
    assert daemon.result(daemon.start("job")) == "done\n"
    assert version(box) == 2


def test_only_the_instances_whose_time_of_change_differs_are_rewritten(old):
    sql(old, "INSERT INTO addresses VALUES (1, 'job', 'process', 'default', '.', 'j', 'script')")
    rows = {"waiting": "'idle', NULL, NULL", "finished": "'completed', 2000, NULL",
            "unlocked-later": "'terminated', 1000, NULL", "locked": "'idle', NULL, 7"}
    for name, values in rows.items():
        sql(old, "INSERT INTO instances (id, status, finished, owner, updated, incarnation,"
                 " address, created, timed, lane, rank, priority, machine, fence, claim, serial,"
                 " attempts, crashed, signal, cancel, suspend, unload, unread, unread_bytes,"
                 f" last_event) VALUES ('{name}', {values}, 2000, 'i', 1, 0, 0, 0, 0, 0, ''"
                 f"{', 0' * 12})")
    daemon = old.daemon()
    assert {daemon.show(name)["updated"] for name in rows} == {"1970-01-01T00:00:02.000Z"}
    assert [sql(old, "SELECT coalesce(changed, 0) || ' ' || coalesce(updated, 0) FROM instances"
                     f" WHERE id = '{name}'") for name in rows] == [
        "2000 0", "2000 0", "1000 2000", "0 2000"]
    assert "the migration took" in daemon.log()


@pytest.mark.parametrize("add, table", [(add_daemon, "machines"), (add_owner, "owners")])
def test_the_daemon_waits_to_migrate_until_another_machines_lease_has_ended(old, add, table):
    add(old, "beta", ELSEWHERE)
    daemon = old.daemon(lease="1s")
    until_waiting_for(daemon, "beta")
    assert version(old) == 1
    sql(old, f"UPDATE {table} SET expires = 1")
    assert_migrates(old, daemon)


def test_a_daemon_on_this_computer_holds_the_migration_up_only_while_it_lives(old):
    other = old.spawn(["sleep", "600"])
    add_daemon(old, "beta", name_of(other), NEVER)
    add_owner(old, "beta", name_of(other))
    daemon = old.daemon(lease="1s")
    until_waiting_for(daemon, "beta")
    other.kill()
    other.wait()
    assert_migrates(old, daemon)


def test_leases_from_before_a_reboot_or_an_earlier_container_hold_nothing_up(old):
    add_daemon(old, "alpha", ELSEWHERE)
    add_owner(old, "alpha", ELSEWHERE)
    add_daemon(old, "former-name", ELSEWHERE, NEVER)
    daemon = old.daemon()
    assert version(old) == 2
    assert daemon.result(daemon.start("job")) == "done\n"


def test_a_copy_leaves_an_older_store_for_a_daemon_to_migrate(old):
    copy = [ROUSED, "--copy-store", old.store, old.path / "copy.db"]
    assert "start this roused on it once" in old.run(copy, status=2).stderr
    assert version(old) == 1 and not (old.path / "copy.db").exists()
    daemon = old.daemon()
    daemon.until_health("ok")
    daemon.stop()
    assert "migrating the store from version 1 to 2" in daemon.log() and version(old) == 2
    old.run(copy)
    old.store = str(old.path / "copy.db")
    daemon = old.daemon()
    assert daemon.result(daemon.start("job")) == "done\n"


def test_a_store_from_another_draft_of_the_migration_is_refused_unchanged(box):
    daemon = box.daemon()
    daemon.stop()
    sql(box, "UPDATE migrations SET checksum = 'draft'")
    before = postgres.SHARED or Path(box.store).read_bytes()
    for command in (["-c", daemon.config], ["--copy-store", box.store, "copy.db"]):
        assert "another draft of migration 002" in box.run([ROUSED, *command], status=2).stderr
    assert before == (postgres.SHARED or Path(box.store).read_bytes())
    assert sql(box, "SELECT checksum FROM migrations") == "draft"


RELEASED = {
    "postgres/migrations/001-first.sql": "3a9d0c8d2abe8d6bf69e001b82c5f96e",
    "postgres/migrations/002-release-1.1.sql": "baa0e961813cb3b5d31d1c0bbd7a6072",
    "sqlite/migrations/001-first.sql": "e0a4678911a2fed83f0d715754858b6c",
    "sqlite/migrations/002-release-1.1.sql": "ab57c36842f1ea4cc573e1170da0e50a",
}


def test_no_released_migration_has_been_edited():
    """An edit would lock out, or differ from, the stores that the release has written."""
    digests = {name: hashlib.sha256((SOURCE / "host/store" / name).read_bytes()).hexdigest()[:32]
               for name in RELEASED}
    assert digests == RELEASED
