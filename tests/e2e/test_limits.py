"""A service's limits, and the daemon's cgroup. tests/vm has those that need a controller."""

import os
import signal
from pathlib import Path

import pytest

from harness import BUILD, processes, until

SCRIPT_WORKER = BUILD / "libexec/rouse/rouse-script-worker"
REPORT = "ulimit -Sn; ulimit -Hn; nice; awk '/^NoNewPrivs/ { print $2 }' /proc/self/status"


def notes(daemon):
    return sorted(daemon.service("job")["notes"])


def cgroup_of(daemon):
    if not (noted := (daemon.run_dir / "roused.lock").read_text()):
        pytest.skip("this user's cgroup is not writable")
    return Path(noted)


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_service_gets_its_limits_and_its_neighbour_gets_the_daemons(box, activation):
    box.service("job", REPORT, open_files=100, nice=19, no_new_privileges=True,
                activation=activation)
    box.service("plain", REPORT, activation=activation)
    limited = ["prlimit", "--nofile=300:900"]
    daemon = box.configure().up(prefix=limited)
    assert daemon.result(daemon.start("job")).split() == ["100", "100", "19", "1"]
    assert daemon.result(daemon.start("plain")) == box.run([*limited, "./plain.sh"]).stdout


def test_limits_that_cannot_be_applied_are_noted_and_the_service_runs(box):
    box.service("job", REPORT, open_files=5000, nice=-20, memory_max="64M", cpu_max="50%",
                tasks_max=50)
    modest = ["setpriv", "--bounding-set=-sys_resource,-sys_nice"] if os.geteuid() == 0 else []
    daemon = box.configure().up(prefix=["nice", "prlimit", "--nofile=900", "--nice=0", *modest],
                                env={"ROUSE_NO_CGROUP": "1"})
    assert daemon.result(daemon.start("job")).split()[:2] == ["900", "900"]
    said = notes(daemon)
    assert [note.split()[0] for note in said] == [
        "cpu_max", "memory_max", "nice", "open_files", "tasks_max"]
    assert all(note in daemon.log() for note in said)

    processes.send(host := daemon.host_pid(), signal.SIGKILL)
    until(lambda: processes.state(host) is None)
    until(lambda: notes(daemon) == said, "the new host to have the notes")

    box.service("job", tasks_max=50)
    daemon.write_config()
    daemon.call("reload")
    assert notes(daemon) == said[-1:]


@pytest.mark.parametrize("start", ["exec", ""], ids=["direct", "wrapped"])
def test_each_forked_worker_has_a_cgroup_to_itself(box, start):
    box.script("run.sh", "rouse step a -- ./gate")
    box.service("job", f"{start} {SCRIPT_WORKER} {box.path}/run.sh; exit", kind="worker",
                activation="fork", concurrency=1, template_idle_timeout=0)
    gate = box.gate()
    daemon = box.daemon()
    cgroup = cgroup_of(daemon)
    for _ in range(3):
        daemon.start("job")
    gate.reached(3)

    def cells():
        return [set(map(int, path.read_text().split())) for path in cgroup.glob("*/cgroup.procs")]

    for worker in daemon.worker_pids():
        until(lambda: {worker, *processes.descendants(worker)} in cells())
    gate.open()
    until(lambda: not any(path.is_dir() for path in cgroup.iterdir()), "every cgroup to go")


def test_a_killed_daemons_cgroup_is_removed_by_any_other_but_an_idle_ones_is_not(box):
    idle, killed = box.daemon("idle"), box.daemon("killed")
    kept, left = cgroup_of(idle), cgroup_of(killed)
    killed.kill()
    box.daemon("later")
    until(lambda: not left.exists())
    assert kept.exists()
