"""Starting workers: what they get, what happens when they fail to, the caps, and their end."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD, alive, processes, until

SCRIPT_WORKER = BUILD / "libexec/rouse/rouse-script-worker"

# Tells, at each load, which processes of the loads before it are still there.
ESCAPING = """
    for pid in $(cat gate.pids); do
        if grep -qs '^State:.[^ZX]' /proc/$pid/status; then echo $pid >>survivors; fi
    done
    rouse step a -- sh -c '(setsid ./gate >/dev/null 2>&1 &); ./gate'
    echo done
"""


@pytest.fixture(params=["cgroups", "subreapers"])
def tracked(request, box):
    """Starts a daemon that tracks its workers in one of the two ways."""
    def start(**settings):
        env = {"ROUSE_NO_CGROUP": "1"} if request.param == "subreapers" else {}
        daemon = box.configure(**settings).up(env=env)
        until(lambda: "is ready" in daemon.log())
        if request.param == "cgroups" and "tracked by cgroups" not in daemon.log():
            pytest.skip("this user's cgroup is not writable")
        assert f"tracked by {request.param}" in daemon.log()
        return daemon
    return start


def slow_service(box, service_type, **keys):
    """A type whose workers wait at the gate before they register."""
    box.script("done.sh", "echo done")
    box.service(service_type, f"./gate; exec {SCRIPT_WORKER} {box.path}/done.sh", kind="worker",
                **keys)


def until_state(daemon, service_type, state):
    """Returns the reason."""
    return until(lambda: entry if (entry := daemon.service(service_type))["state"] == state
                 else None, f"{service_type} to be {state}")["reason"]


def test_a_worker_inherits_only_what_is_documented(box, tracked):
    (box.path / "app").mkdir()
    (box.path / "app/nap").symlink_to("/bin/sleep")
    box.service("job", service="nap", application="app", kind="worker", args=["1000"],
                environment=["COLOUR=deep blue"], stop_timeout="10ms")
    daemon = tracked()
    assert daemon.stop() == 0
    with open(daemon.config) as extra:
        daemon.up(pass_fds=[extra.fileno()],
                  prefix=["env", "--ignore-signal=USR1", "--block-signal=USR2"],
                  env={"API_TOKEN": "private", "HOME": "/home/h", "USER": "u", "LANG": "C",
                       "PATH": "/usr/bin:/bin",
                       "ROUSE_NO_CGROUP": str(int("subreapers" in daemon.log()))})
    daemon.start("job")
    [pid] = until(daemon.worker_pids)
    proc = Path(f"/proc/{pid}")
    until(lambda: (proc / "cmdline").read_text() == f"{box.path}/app/nap\x001000\0")
    output = os.readlink(proc / "fd/1")
    assert output.startswith("pipe:")
    until(lambda: processes.descriptors(pid) == ["/dev/null", output, output])

    assert os.readlink(proc / "cwd") == f"{box.path}/app"
    assert os.getsid(pid) == pid
    masks = re.findall(r"Sig(?:Blk|Ign):\t(\w+)", (proc / "status").read_text())
    assert [int(mask, 16) for mask in masks] == [0, 0]
    found = dict(entry.split("=", 1) for entry in (proc / "environ").read_text().split("\0")[:-1]
                 if "SAN_OPTIONS=" not in entry)
    assert len(found.pop("ROUSE_WORKER")) == 32
    assert found == {"HOME": "/home/h", "USER": "u", "LANG": "C", "COLOUR": "deep blue",
                     "PATH": f"{BUILD.resolve()}/bin:/usr/bin:/bin", "ROUSE_TYPE": "job",
                     "ROUSE_SOCKET": str(daemon.socket), "ROUSE_MACHINE": "alpha",
                     "ROUSE_APPLICATION": f"{box.path}/app",
                     "ROUSE_FOLDERS": f"{box.path}/rouse.db-folders/job"}


def test_a_script_gets_its_arguments_and_its_worker_exits_when_idle(box):
    box.service("job", 'printf "[%s]" "$@"', args=["a b", "", "--help"])
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "[a b][][--help]"
    daemon.until_dormant()
    assert daemon.service("job")["activations"] == 1


def test_a_broken_script_is_explained_and_runs_once_it_is_mended(box):
    box.service("job", "echo done", rapid_fail={"count": 2, "interval": "1h"}, max_attempts=1)
    box.service("other", "echo fine")
    (box.path / "job.sh").write_bytes(b"#!/bin/sh\r\necho done\r\n")
    daemon = box.daemon()
    instance = daemon.start("job")
    assert "CRLF" in until_state(daemon, "job", "failed")
    assert daemon.health()["status"] == "degraded"
    assert daemon.result(daemon.start("other")) == "fine\n"

    box.script("job.sh", "echo done")
    assert daemon.result(instance) == "done\n"
    daemon.until_health("ok")


def test_a_script_deleted_under_a_live_worker_is_a_failed_start(box):
    box.service("job", "echo done", idle_timeout="1h", max_attempts=1,
                rapid_fail={"count": 1, "interval": "1h"})
    daemon = box.daemon()
    daemon.result(daemon.start("job"))
    (box.path / "job.sh").unlink()
    instance = daemon.start("job")
    assert "No such file" in until_state(daemon, "job", "failed")
    box.script("job.sh", "echo back")
    assert daemon.result(instance) == "back\n"


@pytest.mark.parametrize("content, keys, cause", [
    (b"#!/bin/sh\nexit 3\n", {}, "exited with status 3 before it registered"),
    (b"#!/bin/sh\n", {}, 'of kind "script"'),
    (b"#!/bin/sh\nkill -KILL $$\n", {}, "was killed by SIGKILL"),
    (b"#!/bin/sh\nsleep 1000\n", {"start_timeout": "50ms"}, "within start_timeout (50ms)"),
    (b"\0\1\2\3", {}, "Exec format error"),
], ids=["fails", "is-a-script", "dies", "hangs", "is-garbage"])
def test_a_worker_that_never_registers_fails_its_service(box, content, keys, cause):
    box.service("job", "true", kind="worker", rapid_fail={"count": 2, "interval": "1h"}, **keys)
    (box.path / "job.sh").write_bytes(content)
    daemon = box.daemon()
    instance = daemon.start("job")
    assert cause in until_state(daemon, "job", "failed")
    daemon.until_dormant()
    assert daemon.service("job")["activations"] == 2
    assert daemon.show(instance)["attempts"] == 0


def test_a_failed_service_is_tried_again_each_interval(box):
    box.script("done.sh", "echo done")
    box.service("job", f"echo >>tries; [ -e up ]; exec {SCRIPT_WORKER} {box.path}/done.sh",
                kind="worker", rapid_fail={"count": 1, "interval": "50ms"})
    daemon = box.daemon()
    instance = daemon.start("job")
    box.until_lines("tries", 3)
    assert daemon.service("job")["state"] == "failed"
    box.touch("up")
    assert daemon.result(instance) == "done\n"
    until_state(daemon, "job", "dormant")


def test_a_new_host_learns_which_services_have_failed(box):
    box.service("job", rapid_fail={"count": 1, "interval": "1h"})
    daemon = box.daemon()
    daemon.start("job")
    reason = until_state(daemon, "job", "failed")
    processes.send(host := daemon.host_pid(), signal.SIGKILL)
    until(lambda: processes.state(host) is None)
    assert until_state(daemon, "job", "failed") == reason


def test_a_broken_former_version_does_not_hold_up_the_current_one(box):
    box.service("job", "rouse receive go", service="v1.sh")
    daemon = box.daemon()
    daemon.until_unloaded(old := daemon.start("job"))
    box.service("job", "echo new", service="v2.sh", former_services=["v1.sh"],
                rapid_fail={"count": 1, "interval": "1h"})
    daemon.restart()
    (box.path / "v1.sh").unlink()
    daemon.send(old, "go")
    assert "v1.sh: No such file" in until(lambda: daemon.show(old)["problem"])
    assert daemon.result(daemon.start("job")) == "new\n"


def test_starts_are_paced_by_max_starting(box):
    gate = box.gate()
    for name in "abcde":
        slow_service(box, name)
    daemon = box.daemon(max_starting=2)
    instances = [daemon.start(name) for name in "abcde"]
    gate.reached(2)
    for name in "abcde":
        until_state(daemon, name, "starting")
    assert len(processes.children(daemon.process.pid)) == 1 + 2
    gate.open()
    assert [daemon.result(instance) for instance in instances] == ["done\n"] * 5


def test_services_take_turns_on_a_full_machine(box):
    count = "wc -w </proc/$(cat activator)/task/$(cat activator)/children"
    for name in "abcdef":
        box.service(name, f"rouse receive go; {count}", idle_timeout="1h", unload_after="never")
    daemon = box.daemon(max_workers=2)
    (box.path / "activator").write_text(str(daemon.process.pid))
    instances = [daemon.start(name) for name in "abcdef"]
    for instance in instances:
        daemon.until_shown(instance, status="idle")
    for instance in instances:
        daemon.send(instance, "go")
    assert max(int(daemon.result(instance)) for instance in instances) == 1 + 2


def test_a_stop_does_not_wait_for_activations_that_have_not_started(box):
    gate = box.gate()
    slow_service(box, "a", stop_timeout="10ms")
    slow_service(box, "b", stop_timeout="1h")
    daemon = box.daemon(max_starting=1)
    daemon.start("a")
    gate.reached()
    daemon.start("b")
    until_state(daemon, "b", "starting")
    assert daemon.stop() == 0
    assert len(gate.pids()) == 1


def test_a_dead_workers_whole_tree_is_gone_before_its_instance_runs_again(box, tracked):
    box.service("job", ESCAPING)
    box.service("other", "rouse step a -- sh -c '(setsid ./aside >/dev/null 2>&1 &); ./aside'")
    gate, aside = box.gate(), box.gate("aside")
    daemon = tracked()
    instance = daemon.start("job")
    daemon.start("other")
    aside.reached(2)
    for kills in range(1, 3):
        gate.reached(2 * kills)
        processes.send(daemon.service("job")["workers"][0]["pid"], signal.SIGKILL)
    gate.reached(6)
    assert box.lines("survivors") == []
    assert all(map(alive, aside.pids()))
    gate.open()
    assert daemon.result(instance) == "done\n"


def test_workers_are_killed_when_a_frozen_host_cannot_renew_its_lease(box, tracked):
    box.service("job", ESCAPING)
    gate = box.gate()
    daemon = tracked(lease="1s")
    instance = daemon.start("job")
    gate.reached(2)
    host = daemon.host_pid()
    processes.send(host, signal.SIGSTOP)
    until(lambda: daemon.processes() == [host], "the workers to be killed")
    processes.send(host, signal.SIGCONT)
    gate.open()
    assert daemon.result(instance) == "done\n"
    assert "not renewed in time" in daemon.log()


def test_a_stopped_worker_wakes_and_ends_when_the_daemon_is_killed(box, tracked):
    box.service("job", ESCAPING)
    gate = box.gate()
    daemon = tracked()
    daemon.start("job")
    gate.reached(2)
    [worker] = daemon.worker_pids()
    processes.send(worker, signal.SIGSTOP)
    until(lambda: processes.state(worker) == "T")
    daemon.kill()
    assert not any(map(alive, gate.pids()))
    daemon.up()


@pytest.mark.parametrize("tracked", ["cgroups"], indirect=True)
def test_a_new_daemon_kills_what_the_last_one_left(box, tracked):
    box.service("job", ESCAPING)
    gate = box.gate()
    daemon = tracked()
    instance = daemon.start("job")
    left = gate.reached(2)
    [worker] = daemon.worker_pids()
    processes.send(daemon.process.pid, signal.SIGSTOP)
    until(lambda: processes.state(daemon.process.pid) == "T")
    processes.send(worker, signal.SIGKILL)
    daemon.stop(signal.SIGKILL)
    assert any(map(alive, left))

    daemon.up()
    assert not any(map(alive, left))
    gate.open()
    assert daemon.result(instance) == "done\n"
    cgroup = Path((daemon.run_dir / "roused.lock").read_text())
    assert cgroup.is_dir()
    assert daemon.stop() == 0
    assert not cgroup.exists()


def test_a_child_that_the_daemon_inherited_is_not_taken_for_an_orphan(box):
    box.service("job", "echo done")
    gate = box.gate()
    daemon = box.configure().up(prefix=["sh", "-c", './gate & exec "$@"', "-"],
                                env={"ROUSE_NO_CGROUP": "1"})
    [inherited] = gate.reached()
    daemon.result(daemon.start("job"))
    until(lambda: not daemon.service("job")["workers"])
    assert alive(inherited)
