"""Who each process runs as, what it can reach, and the folders of `rouse dir`."""

import os
import pwd
import shutil
import signal
import stat
from pathlib import Path

import pytest

from harness import ROUSED, alive, processes, until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change users")
HOST, WORKER, OTHER = "daemon", "nobody", "bin"


def ids_of(pid):
    fields = dict(line.split(":", 1)
                  for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return [*({int(number) for number in fields[key].split()} for key in ("Uid", "Gid", "Groups")),
            int(fields["CapPrm"], 16)]


def ids_for(name, gid=None):
    user = pwd.getpwnam(name)
    gid = user.pw_gid if gid is None else gid
    return [{user.pw_uid}, {gid}, set(os.getgrouplist(name, gid)), 0]


def check(box, status=0, **settings):
    return box.run([ROUSED, "--check", "-c", box.configure(**settings).config], status).stderr


@as_root
@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_the_host_and_each_worker_keep_nothing_of_root(open_box, activation):
    gid = pwd.getpwnam(OTHER).pw_gid
    open_box.service("job", 'echo "$USER $HOME"; echo heard >/dev/stderr', user=WORKER, group=OTHER,
                     activation=activation, idle_timeout="1h")
    daemon = open_box.configure(user=HOST).up(umask=0o077, extra_groups=[0, 4])
    assert daemon.result(daemon.start("job")) == f"{WORKER} {pwd.getpwnam(WORKER).pw_dir}\n"
    until(lambda: "heard" in daemon.log())
    host = daemon.host_pid()
    assert ids_of(host) == ids_for(HOST)
    assert [ids_of(pid) for pid in processes.children(daemon.process.pid) if pid != host] == \
        [ids_for(WORKER, gid)] * (2 if activation == "fork" else 1)


@as_root
@pytest.mark.sqlite
def test_a_workflow_reaches_its_own_folder_but_not_the_store_or_another_types(open_box):
    store = open_box.store
    open_box.service("other", "rouse dir; exit 1", user=OTHER)
    open_box.service("job", f"""
        own=$(rouse dir)
        for path in {store} {store}-wal {store}-shm {store}-folders {store}-folders/other \\
                    {os.path.dirname(store)} "$own"; do
            if [ -r "$path" ] || [ -w "$path" ]; then echo "$path"; fi
        done
        touch "$own/file"
    """, user=WORKER)
    daemon = open_box.configure(user=HOST).up(umask=0)
    daemon.until_shown(daemon.start("other"), status="failed")
    [own] = daemon.result(daemon.start("job")).split()
    assert os.path.dirname(own) == f"{store}-folders/job"
    until(lambda: not os.path.exists(own), "the folder to be removed")
    assert len(os.listdir(f"{store}-folders/other")) == 1
    state = Path(store).parent
    assert (state.owner(), stat.S_IMODE(state.stat().st_mode)) == (HOST, 0o711)


@as_root
def test_a_link_in_place_of_the_folders_is_not_followed(open_box):
    open_box.service("job", "echo done", user=WORKER)
    daemon = open_box.daemon(user=HOST)
    (elsewhere := open_box.path / "elsewhere").mkdir()
    os.symlink(elsewhere, f"{open_box.store}-folders")
    assert daemon.result(daemon.start("job")) == "done\n"
    assert "cannot provide" in daemon.log() and os.listdir(elsewhere) == []


def test_nothing_is_removed_through_a_link_in_place_of_the_folders(box):
    box.service("job", 'touch "$(rouse dir)/file"; touch made; rouse receive go')
    daemon = box.daemon()
    instance = daemon.start("job")
    until((box.path / "made").exists, "the folder to be made")
    os.rename(box.path / "rouse.db-folders", elsewhere := box.path / "elsewhere")
    os.symlink(elsewhere, box.path / "rouse.db-folders")
    daemon.send(instance, "go")
    until(lambda: "cannot remove" in daemon.log(), "the removal to be refused")
    assert list(elsewhere.glob("job/*/file"))


@pytest.mark.parametrize("service_type", ["job", "../a/%2F"])
def test_a_folder_is_removed_whatever_is_in_it_and_nothing_beyond_it(open_box, service_type):
    (kept := open_box.path / "kept").mkdir()
    kept.chmod(0o777)
    open_box.service(service_type, f"""
        cd "$(rouse dir)"
        mkdir -p locked/deep shut/deeper
        touch locked/deep/file shut/deeper/file {kept}/file
        ln -s {kept} link
        chmod 500 locked/deep locked
        chmod 0 shut/deeper shut
        pwd
    """, service="job.sh", user=WORKER if os.geteuid() == 0 else None)
    daemon = open_box.daemon()
    folder = Path(daemon.result(daemon.start(service_type)).strip())
    assert str(folder.parent.parent) == f"{open_box.store}-folders"
    until(lambda: not folder.exists(), "the folder to be removed")
    assert os.listdir(kept) == ["file"]


@as_root
def test_another_users_processes_end_with_a_killed_activator(open_box):
    open_box.service("job", "rouse step a -- sleep 1000", user=WORKER, activation="fork")
    daemon = open_box.daemon(user=HOST)
    daemon.start("job")
    until(lambda: any(processes.describe(pid).endswith("] sleep 1000")
                      for pid in daemon.processes()))
    stopped = [daemon.host_pid(), *daemon.worker_pids()]
    for pid in stopped:
        processes.send(pid, signal.SIGSTOP)
    until(lambda: all(processes.state(pid) == "T" for pid in stopped))
    daemon.kill()
    assert not any(map(alive, stopped))


@as_root
def test_a_program_that_its_user_cannot_reach_is_named_by_check_and_in_status(open_box):
    open_box.service("job", "true", application="private", user=WORKER,
                     rapid_fail={"count": 1, "interval": "1h"})
    (open_box.path / "private").chmod(0o700)
    assert f"user {WORKER} cannot run" in check(open_box, status=2)
    daemon = open_box.daemon()
    daemon.start("job")
    assert "Permission denied" in until(lambda: daemon.service("job")["reason"])


def test_check_warns_of_a_site_or_store_that_is_open_to_others(box):
    box.service("job", "true")
    assert check(box, sites={"unused": "/tmp"}) == ""
    box.path.chmod(0o707)
    assert f"warning: site 'default': every user can write to {box.path}" in check(box)
    box.path.chmod(0o700)
    box.touch("rouse.db")
    (box.path / "rouse.db").chmod(0o644)
    assert "open to other users" in check(box, store=box.path / "rouse.db")


@as_root
@pytest.mark.parametrize("owner, group, mode, who", [
    ("root", OTHER, 0o775, "its group"), (HOST, "root", 0o755, "the host's user")])
def test_check_warns_of_a_site_that_belongs_to_the_wrong_people(box, owner, group, mode, who):
    box.service("job", "true", user=WORKER)
    shutil.chown(box.path, owner, group)
    box.path.chmod(mode)
    assert f"{who} can write" in check(box, user=HOST)
