"""Retention, `purge`, `backup` and restoring."""

import contextlib
import os
import sqlite3

import pytest

from harness import Refused, until


def finish_many(daemon, name, count, size=1):
    lines = "".join(f"{'x' * size}\n" for _ in range(count))
    daemon.cli("start", "job", "--each", "-", "--id", name, "--after", "1h", "--label",
               f"batch={name}", input=lines)
    daemon.cli("terminate", "--label", f"batch={name}")


def test_retention_deletes_only_finished_instances_of_its_type_and_frees_their_ids(box):
    box.service("job", 'rouse dir >"$ROUSE_INSTANCE.dir"; rouse receive go; false', retention="1s")
    box.service("kept", "true")
    daemon = box.daemon()
    daemon.result(daemon.start("kept", "kept"))
    for name in ("waiting", "old"):
        daemon.until_shown(daemon.start("job", name), status="idle")
    daemon.send("old", "go")
    until(lambda: daemon.ids() == ["kept", "waiting"])
    until(lambda: not os.path.exists(box.lines("old.dir")[0]), "its folder to go")
    assert daemon.call("start", type="kept", instance="old")["created"]


def test_purge_goes_by_age_type_and_status(box):
    box.service("job", "true")
    box.service("other", "true", retention="1h")
    daemon = box.daemon()
    for name in ("job", "other"):
        daemon.result(daemon.start(name, name))
    daemon.start("job", "waiting", after=3600000)
    finish_many(daemon, "many", 700)

    def purge(*options):
        return int(daemon.cli("purge", *options).stdout)

    assert purge() == purge("--older-than", "1h") == 0
    assert "no retention applies" in daemon.cli("purge", "--type", "job").stderr
    assert "30d" in daemon.cli("purge", "--older-than", 30, status=2).stderr
    assert purge("--older-than", 0, "--dry-run") == 702
    assert purge("--older-than", 0, "--type", "job", "--status", "completed") == 1
    assert purge("--older-than", 0, "--type", "job") == 700
    assert daemon.ids() == ["other", "waiting"]
    daemon.cli("purge", "--status", "idle", status=2)


@pytest.mark.sqlite
def test_purged_space_is_reused(box):
    box.service("job", "true")
    daemon = box.daemon()
    pages = []
    for name in "abc":
        finish_many(daemon, name, 300, size=10000)
        with contextlib.closing(sqlite3.connect(box.store)) as store:
            pages += store.execute("PRAGMA page_count").fetchone()
        daemon.cli("purge", "--older-than", 0)
    assert pages[2] < pages[0] * 1.05


@pytest.mark.sqlite
def test_a_backup_taken_under_load_is_whole_and_private(box):
    box.service("job", "rouse step a -- true; rouse continue")
    daemon = box.daemon()
    daemon.start("job", "busy", os.urandom(5 << 20))
    (box.path / "copy.db").write_text("an older one")
    daemon.cli("backup", "copy.db")
    (box.path / "piped.db").write_bytes(daemon.cli("backup", "-", text=False).stdout)
    daemon.cli("terminate", "busy")
    assert (box.path / "copy.db").stat().st_mode & 0o777 == 0o600
    assert not [*box.path.glob("*copy-*"), *box.path.glob("*partial*")]
    for name in ("copy.db", "piped.db"):
        with contextlib.closing(sqlite3.connect(box.path / name)) as copy:
            assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert copy.execute("SELECT id FROM instances").fetchall() == [("busy",)]


@pytest.mark.sqlite
def test_after_a_restore_what_came_after_the_copy_runs_again(box):
    box.service("job", """
        note() { rouse step "$@" -- sh -c 'echo "$0 $ROUSE_STEP_KEY" >>ran' "$1"; }
        note before; rouse receive go; note after; note pay --once""", unload_after="never")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), status="idle")
    daemon.cli("backup", "copy.db")
    daemon.send("a", "go")
    daemon.result("a")
    daemon.start("job", "lost", after=3600000)
    daemon.stop()
    for path in box.path.glob("rouse.db*"):
        if path.is_file():
            path.unlink()
    (box.path / "copy.db").replace(box.store)

    daemon.settings["services"] = []
    daemon.up().send("a", "go")
    assert daemon.ids() == ["a"] and "not in this machine's config" in daemon.show("a")["problem"]
    del daemon.settings["services"]
    daemon.write_config()
    daemon.cli("reload")
    daemon.result("a")
    ran = box.lines("ran")
    assert len(ran) == 5 and ran[1:3] == ran[3:]


@pytest.mark.sqlite
@pytest.mark.parametrize("path, cause", [
    ("rouse.db", "the store itself"), ("./rouse.db-wal", "the store itself"),
    (".", "not a regular file"), ("absent/copy.db", "No such file"),
])
def test_a_backup_to_a_bad_place_is_refused_and_harms_nothing(box, path, cause):
    box.service("job", "true")
    daemon = box.daemon()
    daemon.start("job", "a")
    assert cause in daemon.cli("backup", path, status=2).stderr
    daemon.result("a")
    until(lambda: daemon.cli("backup", "copy.db", status=None).returncode == 0)


@pytest.mark.sqlite
def test_a_backup_belongs_to_its_connection_and_ends_with_it(box):
    daemon = box.daemon()
    first = daemon.client()
    assert first.call("backup")["bytes"] > 0
    assert "under way" in daemon.cli("backup", "copy.db", status=5).stderr
    with pytest.raises(Refused, match="no backup"):
        daemon.call("backup", offset=0)
    first.close()
    until(lambda: daemon.cli("backup", "copy.db", status=None).returncode == 0)
