"""Files that vanish, come late or are shared wrongly cost no acknowledged work."""

import contextlib
import shutil
import sqlite3
import uuid
from pathlib import Path

import pytest

from harness import until

pytestmark = pytest.mark.sqlite
HOUR = 3600000


def with_one_instance(box):
    box.service("job", "echo ran")
    daemon = box.daemon()
    daemon.start("job", "old", after=HOUR)
    return daemon


def new_store(daemon, status):
    return daemon.box.run([daemon.build / "bin/roused", "-c", daemon.config, "--new-store"], status)


def stored(path):
    with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as store:
        with contextlib.suppress(sqlite3.DatabaseError):
            return [name for (name,) in store.execute("SELECT id FROM instances")]


@pytest.mark.parametrize("suffixes", [["-wal"], ["-shm"], ["-wal", "-shm"]], ids="".join)
def test_commits_in_a_deleted_log_are_saved_unasked(box, suffixes):
    daemon = with_one_instance(box)
    for suffix in suffixes:
        Path(box.store + suffix).unlink()
    until(lambda: stored(box.store) == ["old"], "the commits to reach the database")
    assert f"its {suffixes[0]} file" in daemon.until_health("down")[0]
    daemon.cli("start", "job", "--id", "refused", status=3)
    daemon.kill()
    assert daemon.up().ids() == ["old"]
    daemon.until_health("ok")


def test_a_copy_put_over_a_live_store_is_not_damaged_by_the_old_log(box):
    daemon = with_one_instance(box)
    daemon.cli("backup", "copy.db")
    daemon.start("job", "later", after=HOUR)
    (box.path / "copy.db").replace(box.store)
    assert "moved or deleted" in daemon.until_health("down")[0]
    daemon.kill()
    assert daemon.up().ids() == ["old"]


def test_a_store_whose_disk_comes_late_is_waited_for(box):
    box.store = str(box.path / "disk/rouse.db")
    daemon = with_one_instance(box)
    daemon.stop()
    shutil.rmtree(daemon.run_dir)
    (box.path / "disk").rename(box.path / "away")
    assert "roused --new-store" in daemon.up().until_health("down")[0]
    daemon.cli("start", "job", status=3)
    assert not (box.path / "disk").exists()
    (box.path / "away").rename(box.path / "disk")
    daemon.until_health("ok")
    assert daemon.ids() == ["old"]


def test_a_daemon_that_is_woken_during_a_restore_waits_for_the_whole_copy(box):
    daemon = with_one_instance(box)
    daemon.cli("backup", "copy.db")
    daemon.stop()
    copy = (box.path / "copy.db").read_bytes()
    with open(box.store, "wb", buffering=0) as file:
        assert "missing or empty" in daemon.up().until_health("down")[0]
        file.write(copy[:8192])
        until(lambda: "corrupt" in daemon.health()["problems"][0])
        file.write(copy[8192:])
    daemon.until_health("ok")
    assert daemon.ids() == ["old"]


def test_an_empty_store_is_made_only_when_asked_for(box):
    daemon = with_one_instance(box)
    assert "already" in new_store(daemon, 5).stderr
    daemon.kill()
    Path(box.store).unlink()
    daemon.up().until_health("down")
    assert "-wal is part of the missing store" in new_store(daemon, 5).stderr
    Path(box.store + "-wal").unlink()
    new_store(daemon, 0)
    daemon.until_health("ok")
    assert daemon.ids() == []


def test_a_mistyped_store_is_warned_of_and_the_right_one_is_not_forgotten(box):
    daemon = with_one_instance(box)
    daemon.settings["store"] = box.store + "2"
    daemon.restart()
    assert daemon.ids() == []
    assert f"this config used {box.store} before" in daemon.log()
    Path(box.store).rename(box.path / "away")
    daemon.settings["store"] = box.store
    daemon.restart()
    assert "missing or empty" in daemon.until_health("down")[0]


def test_a_store_that_was_moved_is_waited_for_at_its_new_place(box):
    daemon = with_one_instance(box)
    daemon.stop()
    Path(box.store).rename(box.path / "on the way")
    daemon.settings["store"] = box.store + "2"
    assert "missing or empty" in daemon.up().until_health("down")[0]
    assert "the daemon waits for the file" in daemon.log()
    (box.path / "on the way").rename(box.store + "2")
    daemon.until_health("ok")
    assert daemon.ids() == ["old"]


def test_a_daemon_without_its_run_dir_is_down_and_leaves_its_successor_alone(box):
    box.service("job", "echo ran")
    first = box.daemon()
    client = first.client()
    shutil.rmtree(first.run_dir)
    health = client.call("health").json()
    assert health["status"] == "down" and "run_dir" in health["problems"][0]
    client.call("start", type="job", instance="a")
    second = box.configure("beta", run_dir=first.run_dir)
    second.socket = first.socket
    assert second.up().result("a") == "ran\n"
    assert first.stop() == 0
    second.until_health("ok")


def test_a_daemon_with_another_boot_id_is_refused_while_the_file_is_in_use(box):
    if box.run(["unshare", "-rm", "true"], None).returncode != 0:
        pytest.skip("needs a mount namespace, for a boot id of its own")
    first = with_one_instance(box)
    (box.path / "boot_id").write_text(f"{uuid.uuid4()}\n")
    mount = 'mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$@"'
    contained = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    second = box.configure("beta")
    second.launch(prefix=contained)
    assert second.process.wait() == 2
    assert "another boot id" in second.log()
    first.stop()
    assert second.up(prefix=contained).ids() == ["old"]
