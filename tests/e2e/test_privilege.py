"""Root acts on nothing that the host or a worker could have written."""

import os
import pwd
from pathlib import Path

import pytest

from harness import ROUSED, until
from test_isolation import HOST, WORKER, as_root

pytestmark = pytest.mark.sqlite


def give(path, name):
    user = pwd.getpwnam(name)
    os.lchown(path, user.pw_uid, user.pw_gid)


def test_the_host_cannot_write_to_the_lock(box):
    box.service("job", "true")
    daemon = box.daemon()
    [held] = [link for link in Path(f"/proc/{daemon.host_pid()}/fd").iterdir()
              if link.resolve() == daemon.run_dir / "roused.lock"]
    flags = (held.parent.parent / "fdinfo" / held.name).read_text().split("flags:")[1].split()[0]
    assert int(flags, 8) & os.O_ACCMODE == os.O_RDONLY


def test_a_note_in_the_lock_that_names_no_cgroup_is_ignored(box):
    box.service("job", "true")
    daemon = box.daemon()
    assert daemon.stop() == 0
    lock = daemon.run_dir / "roused.lock"
    named = box.path / f"roused-{lock.stat().st_dev:x}-{lock.stat().st_ino:x}"
    (named / "inner").mkdir(parents=True)
    (named / "cgroup.events").write_text("populated 1\n")
    (named / "cgroup.kill").write_text("untouched")
    lock.write_text(str(named))
    daemon.up()
    assert (named / "cgroup.kill").read_text() == "untouched"
    assert (named / "inner").is_dir()


def test_a_lock_that_is_another_file_too_is_refused(box):
    box.service("job", "true")
    daemon = box.configure()
    daemon.run_dir.mkdir()
    (box.path / "precious").write_text("untouched")
    os.link(box.path / "precious", daemon.run_dir / "roused.lock")
    assert "not a plain file" in box.run([ROUSED, "-c", daemon.config], 2).stderr
    assert (box.path / "precious").read_text() == "untouched"


def test_a_run_dir_that_others_can_write_to_is_warned_of(box):
    box.service("job", "true")
    daemon = box.configure()
    daemon.run_dir.mkdir()
    daemon.run_dir.chmod(0o777)
    checked = box.run([ROUSED, "--check", "-c", daemon.config])
    assert "run_dir: every user can write" in checked.stderr


@as_root
def test_the_host_has_no_terminal_and_can_gain_no_privilege(open_box):
    open_box.service("job", "true", user=WORKER)
    host = open_box.daemon(user=HOST).host_pid()
    assert os.getsid(host) == host
    assert "NoNewPrivs:\t1" in Path(f"/proc/{host}/status").read_text()


@as_root
@pytest.mark.parametrize("owner", [HOST, "root"])
def test_a_stored_address_runs_nothing_that_the_host_could_write(open_box, owner):
    box = open_box
    for release in ("old", "new"):
        (box.path / release).mkdir(0o755)
        box.script(f"{release}/job.sh", f"echo {release}")
    box.service("job", service="job.sh", application="old", user=WORKER)
    daemon = box.daemon(user=HOST)
    daemon.call("drain")
    instance = daemon.start("job")
    give(box.path / "old", owner)
    box.service("job", service="job.sh", application="new", user=WORKER)
    daemon.write_config()
    daemon.call("reload")
    daemon.call("drain", off=True)
    if owner == HOST:
        until(lambda: f"will not run {box.path}/old/job.sh" in daemon.log())
        give(box.path / "old", "root")
    assert daemon.result(instance) == "old\n"


@as_root
def test_root_reads_no_file_of_a_site_for_a_service_that_may_not(open_box):
    box = open_box
    (box.path / "private").write_text("#!/top-secret\n")
    (box.path / "private").chmod(0o700)
    (box.path / "job.sh").symlink_to("private")
    box.service("job", service="job.sh", user=WORKER)
    daemon = box.daemon(user=HOST)
    daemon.start("job")
    until(lambda: daemon.service("job")["state"] != "ok")
    assert f"user {WORKER} cannot run" in daemon.log()
    assert "top-secret" not in daemon.log()


@as_root
@pytest.mark.parametrize("owner", [HOST, "root"])
def test_a_link_in_the_hosts_folder_leads_root_only_to_the_hosts_own(open_box, owner):
    box = open_box
    for name, user in (("hosts", HOST), ("elsewhere", owner)):
        (box.path / name).mkdir(0o755)
        give(box.path / name, user)
    (box.path / "hosts/link").symlink_to(box.path / "elsewhere")
    box.service("job", "echo done", user=WORKER)
    daemon = box.daemon(user=HOST, folders_dir=box.path / "hosts/link/folders")
    assert daemon.result(daemon.start("job")) == "done\n"
    assert (box.path / "elsewhere/folders").exists() == (owner == HOST)
