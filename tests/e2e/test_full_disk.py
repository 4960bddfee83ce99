"""What does not fit the disk stops alone, and a disk that is full can be read and freed."""

import contextlib
import os

import pytest

from harness import postgres
from harness.disk import Disk, database_on
from harness.neighbour import Payment


@pytest.fixture
def disk(box):
    if not Disk.possible(box):
        pytest.skip("needs a mount namespace, for a small disk")
    with contextlib.ExitStack() as closing:
        if postgres.SHARED:
            # A server of its own spares the other tests what a full disk does to one.
            disk = Disk.for_postgres(box, 10)
            cluster = closing.enter_context(postgres.Cluster(**postgres.QUICK))
            box.store = closing.enter_context(database_on(cluster, disk))
        else:
            disk = Disk(box, 10)
            box.store = str(disk.inside / "rouse.db")
        yield disk
    disk.holder.kill()
    disk.holder.wait()


def inside(disk):
    """What puts a daemon where its store is."""
    return [] if postgres.SHARED else disk.prefix


@pytest.mark.parametrize("script", ["rouse step big --once -- ./output | wc -c", "./output"])
def test_an_output_that_does_not_fit_stops_only_its_instance(box, disk, script):
    (box.path / "size").write_text("12000000")
    (box.path / "output").write_text('#!/bin/sh\nhead -c "$(cat size)" /dev/urandom\n')
    (box.path / "output").chmod(0o755)
    payment = Payment(box)
    box.service("big", script)
    daemon = box.configure().up(prefix=inside(disk))
    payment.begin(daemon)
    daemon.start("big", "big")
    assert "the disk is full" in daemon.until_shown("big", status="suspended")["reason"]
    refusal = daemon.client().ask("start", os.urandom(12000000), type="pay")
    assert refusal["error"] == "unavailable" and "the disk is full" in refusal["message"]
    payment.finish(daemon)
    assert "cannot commit" not in daemon.log()

    (box.path / "size").write_text("0")
    daemon.cli("resume", "big")
    if "--once" in script:
        assert "doubt" in daemon.until_shown("big", status="suspended")["reason"]
    else:
        assert daemon.result("big") == ""


@pytest.mark.parametrize("restart", [False, True])
def test_a_full_disk_can_be_read_and_freed(box, disk, restart):
    box.service("keep", "rouse receive go")
    box.service("job", "echo ran")
    daemon = box.configure().up(prefix=inside(disk))
    for name in "abc":
        daemon.client().ask("start", os.urandom(1200000), type="keep", instance=name)
        daemon.until_unloaded(name)
    if restart:
        daemon.stop()
        if postgres.SHARED:
            # Fifteen receipts fill their page, so the new connection needs room for its own.
            postgres.sql(box.store, "TRUNCATE receipts; INSERT INTO receipts"
                         " SELECT generate_series(1, 15), 0, now()")
        disk.fill()
        daemon.up(prefix=inside(disk))
    else:
        # The store gives back the space of its log when a write fails, so that is taken too.
        for _ in range(2):
            disk.fill()
            assert daemon.client().ask("start", os.urandom(9000000), type="job")["error"]
        disk.fill()
    # On PostgreSQL, small writes still fit in the pages that the tables have.
    if not postgres.SHARED:
        assert "the disk is full" in daemon.until_health("down")[0]
        assert "the disk is full" in daemon.cli("start", "job", status=3).stderr
    assert daemon.cli("list", "--count").stdout == "3\n"
    for name in "abc":
        daemon.cli("terminate", name)
        daemon.until_shown(name, status="terminated")
    daemon.cli("delete", "a")
    daemon.cli("purge", "--older-than", "0")
    assert daemon.cli("list", "--count").stdout == "0\n"
    disk.filler.unlink()
    daemon.until_health("ok")
    assert daemon.result(daemon.start("job", "after")) == "ran\n"


def test_a_store_that_filled_its_own_disk_works_again_after_a_purge(box, disk):
    box.service("job", "true")
    daemon = box.configure().up(prefix=inside(disk))
    client, names = daemon.client(), []
    data = os.urandom(200000)
    while "error" not in (reply := client.ask("start", data, type="job", after=3600000)):
        names.append(reply["instance"])
    assert "the disk is full" in reply["message"] and len(names) > 20
    for name in names:
        assert "error" not in client.ask("terminate", instance=name)
    daemon.cli("purge", "--older-than", "0")
    daemon.until_health("ok")
    assert daemon.result(daemon.start("job", "after")) == ""
