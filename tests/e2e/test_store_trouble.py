"""Trouble with the store is never a workflow's result, and work goes on when it ends."""

import contextlib
import resource
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from harness import alive, processes, until

pytestmark = pytest.mark.sqlite

HELD = "rouse step held -- sh -c './gate; echo done'; rouse step next -- touch next"


@contextlib.contextmanager
def locked(box, daemon):
    with box.locked_store():
        yield "lock"


@contextlib.contextmanager
def failing_writes(box, daemon):
    host = daemon.host_pid()
    limits = resource.prlimit(host, resource.RLIMIT_FSIZE)
    resource.prlimit(host, resource.RLIMIT_FSIZE, (len(daemon.log()) + 4096, limits[1]))
    yield "I/O"
    resource.prlimit(host, resource.RLIMIT_FSIZE, limits)


@contextlib.contextmanager
def failing_syncs(box, daemon):
    host = daemon.host_pid()
    tracer = box.spawn(["strace", "-f", "-p", host, "-o", "/dev/null", "-e", "fsync,fdatasync",
                        "-e", "inject=fsync,fdatasync:error=EIO"], stderr=subprocess.PIPE)
    if b"attached" not in (line := tracer.stderr.readline()):
        pytest.skip(f"cannot trace here: {line}")
    yield "I/O"
    tracer.terminate()
    tracer.wait()


@pytest.mark.parametrize("trouble", [locked, failing_writes, failing_syncs])
def test_nothing_is_acknowledged_while_the_store_cannot_commit(box, trouble):
    gate = box.gate()
    box.service("job", HELD)
    daemon = box.daemon(lease="1h")
    daemon.start("job", "a")
    gate.reached()
    host = daemon.host_pid()
    with trouble(box, daemon) as cause:
        gate.open()
        assert cause in daemon.cli("start", "job", "--id", "b", status=3).stderr
        assert cause in daemon.until_health("down")[0]
        assert daemon.http("/health")[0] == 503
        assert not (box.path / "next").exists()
    assert daemon.result("a") == "done\n"
    assert (len(gate.pids()), daemon.host_pid()) == (1, host)
    daemon.until_health("ok")
    daemon.result(daemon.start("job", "b"))


def test_a_full_disk_is_waited_out(box):
    if box.run(["unshare", "-rm", "true"], None).returncode != 0:
        pytest.skip("needs a mount namespace, for a small disk")
    (box.path / "disk").mkdir()
    box.store = str(box.path / "disk/rouse.db")
    gate = box.gate()
    box.service("job", "rouse step big -- sh -c './gate; head -c 500000 /dev/zero' | wc -c")
    mount = 'mount -t tmpfs -o size=4m tmpfs disk && exec "$@"'
    daemon = box.configure().up(prefix=["unshare", "-rm", "sh", "-c", mount, "sh"])
    daemon.start("job", "a")
    gate.reached()
    filler = Path(f"/proc/{daemon.process.pid}/root{box.path}/disk/filler")
    with pytest.raises(OSError):
        filler.write_bytes(bytes(4 << 20))
    gate.open()
    assert "full" in daemon.until_health("down")[0]
    assert daemon.client().ask("start", bytes(500000), type="job")["error"] == "unavailable"
    filler.unlink()
    assert (daemon.result("a"), len(gate.pids())) == ("500000\n", 1)
    daemon.until_health("ok")


def test_health_comes_back_although_nothing_else_writes(box):
    box.service("job", "true")
    daemon = box.daemon()
    with box.locked_store():
        assert daemon.client().ask("start", type="job")["error"] == "unavailable"
        daemon.until_health("down")
    daemon.until_health("ok")


def test_a_machine_that_cannot_renew_ends_its_workers_and_recovers_unaided(box):
    gate = box.gate()
    box.service("job", HELD, max_attempts=1)
    daemon = box.daemon(lease="2s")
    daemon.start("job", "a")
    [step] = gate.reached()
    with box.locked_store():
        until(lambda: not alive(step), "the step to be killed")
        until(lambda: len(daemon.processes()) == 1, "the worker to be gone")
    gate.open()
    assert daemon.result("a") == "done\n"


def test_a_timer_that_comes_due_during_trouble_fires_afterwards(box):
    box.service("job", "echo ran")
    daemon = box.daemon()
    daemon.start("job", "a", after=500)
    due = time.time() + 0.5
    with box.locked_store():
        daemon.client().ask("start", type="job")
        until(lambda: time.time() > due)
    assert daemon.result("a") == "ran\n"


def test_a_daemon_that_starts_on_a_locked_store_serves_once_it_is_free(box):
    box.service("job", "echo ran")
    daemon = box.daemon()
    daemon.start("job", "a", after=500)
    daemon.stop()
    with box.locked_store():
        daemon.up().until_health("down")
    assert daemon.result("a") == "ran\n"


def test_a_daemon_can_be_stopped_while_the_store_is_locked(box):
    gate = box.gate()
    box.service("job", HELD, stop_timeout="100ms")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    beneath = daemon.processes()
    with box.locked_store():
        daemon.stop()
    assert not any(map(processes.alive, beneath))
    gate.open()
    assert daemon.up().result("a") == "done\n"


def test_a_corrupt_store_is_down_until_the_file_is_put_back(box):
    box.service("job", "rouse receive go")
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    daemon.stop()
    with contextlib.closing(sqlite3.connect(box.store)) as store:
        [(size,)] = store.execute("PRAGMA page_size")
        [(page,)] = store.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'instances'")
    sound = Path(box.store).read_bytes()
    Path(box.store).write_bytes(sound[:(page - 1) * size] + b"\xff" * size + sound[page * size:])

    daemon.up()
    assert "malformed" in daemon.cli("send", "a", "go", status=3).stderr
    assert "malformed" in daemon.until_health("down")[0]
    assert "commits again" not in daemon.log()
    (box.path / "sound.db").write_bytes(sound)
    (box.path / "sound.db").replace(box.store)
    daemon.until_health("ok")
    daemon.send("a", "go", "whole")
    assert daemon.result("a") == "whole"
