"""`paths`: one instance for each file."""

import os
import pwd
import signal
from pathlib import Path

import pytest

from harness import ROUSED, postgres, processes, until
from test_isolation import HOST, WORKER, as_root

CAP_LEASE = 1 << 28
NOTE = "rouse input | rouse step note --stdin -- sh -c 'echo $(od -An -v -tx1) >>taken'"


def watch(box, glob="in/*.csv", body=NOTE, **keys):
    box.service("ingest", body, paths=[{"glob": glob, "settle": "30ms"}], **keys)
    (box.path / "in").mkdir(exist_ok=True)
    return box.path / "in"


def taken(box, count):
    """The names of the files that instances were given, once there are so many."""
    paths = [bytes.fromhex(line) for line in box.until_lines("taken", count)]
    return sorted(os.fsdecode(path.removeprefix(bytes(box.path / "in") + b"/")) for path in paths)


def count(daemon):
    return int(daemon.cli("list", "--count").stdout)


def watchers(daemon):
    return [pid for pid in daemon.processes() if processes.alive(pid)
            and processes._read(f"/proc/{pid}/comm") == "roused-watcher\n"]


def watcher(daemon):
    """Waits until it has set its watches."""
    def watching(pid):
        return any("inotify wd" in processes._read(f"/proc/{pid}/fdinfo/{fd}")
                   for fd in processes._listing(f"/proc/{pid}/fdinfo"))
    return until(lambda: next(filter(watching, watchers(daemon)), None), "a watcher")


def test_each_file_is_taken_once_and_odd_names_survive(box):
    folder = watch(box)
    names = ["a b.csv", "line\nbreak.csv", os.fsdecode(b"\xff\xfe.csv"), "-$(x)*'.csv",
             "é" * 125 + ".csv"]
    (folder / names[0]).touch()
    daemon = box.daemon()
    watcher(daemon)
    (folder / "folder.csv").mkdir()
    os.mkfifo(folder / "pipe.csv")
    (folder / "dangling.csv").symlink_to("nowhere")
    for name in [".hidden.csv", "other.txt", *names[1:]]:
        (folder / name).write_text("x")
    assert taken(box, len(names)) == sorted(names)
    shown = [daemon.show(instance) for instance in daemon.ids()]
    assert {(one["pinned_to"], one["started_by"]["kind"]) for one in shown} == {("alpha", "path")}
    assert len(shown) == len(names)
    assert daemon.health()["status"] == "ok"


def test_a_file_is_remembered_past_a_purge_and_a_kill_until_it_is_replaced(box):
    folder = watch(box)
    for name in ("kept.csv", "replaced.csv"):
        (folder / name).write_text("1")
    daemon = box.daemon()
    taken(box, 2)
    for instance in daemon.ids():
        daemon.result(instance)
    daemon.cli("purge", "--older-than", "0s")
    assert count(daemon) == 0
    daemon.kill()
    (folder / "kept.csv").chmod(0o600)
    (folder / "meanwhile.csv").touch()
    daemon.up()
    taken(box, 3)
    before = (folder / "replaced.csv").stat()
    (folder / "draft").write_text("2")
    os.utime(folder / "draft", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "draft").replace(folder / "replaced.csv")
    assert taken(box, 4) == ["kept.csv", "meanwhile.csv", "replaced.csv", "replaced.csv"]
    assert count(daemon) == 2


def test_an_instance_gets_a_folder_and_its_rerun_stays_on_the_machine(box):
    folder = watch(box, body='rouse step copy -- cp "$(rouse input)" "$(rouse dir)"')
    (folder / "a.csv").touch()
    daemon = box.daemon()
    [instance] = until(daemon.ids)
    daemon.result(instance)
    daemon.cli("drain")
    daemon.cli("rerun", instance, "--from", "copy", "--id", "again")
    assert daemon.show("again")["pinned_to"] == "alpha"


def test_a_file_that_is_open_for_writing_waits(box):
    folder = watch(box)
    with open(folder / "early.csv", "wb", buffering=0) as early:
        early.write(b"half")
        daemon = box.daemon()
        watcher(daemon)
        with open(folder / "late.csv", "wb", buffering=0) as late:
            late.write(b"half")
            (folder / "whole.csv").touch()
            assert taken(box, 1) == ["whole.csv"] and count(daemon) == 1
    assert taken(box, 3) == ["early.csv", "late.csv", "whole.csv"]


def test_a_missing_folder_is_trouble_until_it_appears(box):
    folder = watch(box, "in/later/*/*.csv")
    daemon = box.daemon(detection_period="50ms")
    cause = f"cannot read {folder}/later/: No such file or directory"
    assert daemon.until_health("degraded") == [f"service 'ingest' cannot watch its paths: {cause}"]
    assert cause in daemon.cli("status").stdout
    (folder / "later/acme").mkdir(parents=True)
    (folder / "later/acme/a.csv").touch()
    assert taken(box, 1) == ["later/acme/a.csv"]
    daemon.until_health("ok")


def test_a_flood_that_overflows_the_queue_and_meets_a_kill_is_taken_once(box):
    files = 1000 if postgres.SHARED else 10000
    folder = watch(box, rate="1/h")
    daemon = box.daemon()
    pid = watcher(daemon)
    processes.send(pid, signal.SIGSTOP)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2):
        os.close(os.open(folder, os.O_RDONLY))
    for number in range(files):
        os.close(os.open(folder / f"{number}.csv", os.O_CREAT | os.O_WRONLY))
    processes.send(pid, signal.SIGCONT)
    until(lambda: count(daemon) > 0)
    processes.send(daemon.host_pid(), signal.SIGKILL)
    until(lambda: pid not in watchers(daemon))
    watcher(daemon)
    until(lambda: count(daemon) >= files)
    (folder / "last.csv").touch()
    until(lambda: b"last.csv" in daemon.call("list", newest=True, limit=1).payload)
    assert count(daemon) == files + 1


def test_a_watcher_runs_only_where_it_is_configured_and_is_replaced(box):
    box.service("ingest", NOTE)
    daemon = box.daemon()
    assert watchers(daemon) == []
    folder = watch(box)
    daemon.write_config()
    daemon.cli("reload")
    first = watcher(daemon)
    daemon.cli("reload")
    assert watchers(daemon) == [first]
    processes.send(first, signal.SIGKILL)
    (folder / "a.csv").touch()
    taken(box, 1)
    assert "the watcher was killed by SIGKILL" in daemon.log()
    daemon.cli("restart")
    (folder / "b.csv").touch()
    assert taken(box, 2) == ["a.csv", "b.csv"]
    box.service("ingest")
    daemon.write_config()
    daemon.cli("reload")
    until(lambda: not watchers(daemon))


@as_root
@pytest.mark.sqlite
def test_the_watcher_has_the_rights_of_the_service(open_box):
    folder = watch(open_box, body="true", user=WORKER)
    folder.chmod(0o700)
    (folder / "whole.csv").touch()
    with open(folder / "half.csv", "wb"):
        daemon = open_box.daemon(user=HOST, detection_period="50ms")
        assert "Permission denied" in daemon.until_health("degraded")[0]
        [pid] = watchers(daemon)
        uid = pwd.getpwnam(WORKER).pw_uid
        assert f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\n" in Path(f"/proc/{pid}/status").read_text()
        folder.chmod(0o755)
        until(daemon.ids)
        powers = int(Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0], 16)
        assert count(daemon) == 1 or not powers & CAP_LEASE
    until(lambda: count(daemon) == 2)


@pytest.mark.parametrize("glob, said", [
    ("in/**/*.csv", "** is not supported"), ("in/*.{csv,tsv}", "{a,b} is not supported"),
    ("in/", "this is a folder"), ("~/in/*", "~ is not expanded")])
def test_a_glob_that_would_mislead_is_refused(box, glob, said):
    watch(box, glob)
    assert said in box.run([ROUSED, "--check", "-c", box.configure().config], status=2).stderr
