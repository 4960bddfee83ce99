"""The life of a worker on librouse: unloading, starting by hand, and losing the daemon."""

import signal
import subprocess

import pytest

from c_programs import WORKER, declare, serve
from harness import PATIENCE, alive, until


def by_hand(box, daemon, service_type, *arguments):
    environment = {"ROUSE_SOCKET": str(daemon.socket), "ROUSE_TYPE": service_type}
    worker = box.spawn([WORKER, *arguments], environment, stderr=subprocess.PIPE)
    until(lambda: daemon.service(service_type)["workers"], "the worker to register")
    return worker


def test_a_run_that_ignores_its_unloading_is_ended_and_its_worker_lives_on(box):
    daemon = serve(box, "stubborn", idle_timeout="1h", stop_timeout="1h", max_workers=1)
    daemon.start("stubborn", "a")
    daemon.until_unloaded("a")
    [pid] = daemon.worker_pids()
    daemon.send("a", "go")
    assert daemon.result("a") == str(pid)


def test_a_long_step_can_see_that_it_was_terminated_and_no_step_follows(box):
    daemon = serve(box, "watchful", stop_timeout="1h")
    daemon.start("watchful", "a")
    box.until_lines("effects")
    daemon.call("terminate", instance="a")
    daemon.until_dormant()
    assert box.lines("effects") == ["began", "noticed"]


def test_a_worker_answers_pings_while_its_steps_block(box):
    gate = box.gate()
    declare(box, "gated", ping_timeout="1s")
    box.service("clock", "rouse sleep 2s")
    daemon = box.daemon()
    daemon.start("gated", "a")
    gate.reached()
    daemon.result(daemon.start("clock"))
    gate.open()
    daemon.result("a")
    assert len(gate.pids()) == 1


def test_a_program_without_the_workflow_says_so_in_status(box):
    daemon = serve(box, "unheard-of")
    daemon.start("unheard-of", "a")
    reason = until(lambda: daemon.service("unheard-of")["reason"])
    assert 'no workflow for the service type "unheard-of"' in reason


def test_a_worker_started_by_hand_is_used_and_none_is_activated(box):
    daemon = serve(box, "stubborn")
    worker = by_hand(box, daemon, "stubborn")
    daemon.start("stubborn", "a")
    daemon.send("a", "go")
    assert daemon.result("a") == str(worker.pid)
    assert daemon.service("stubborn")["activations"] == 0


def test_a_worker_started_by_hand_can_serve_a_former_address(box):
    daemon = serve(box, "stubborn")
    daemon.start("stubborn", "a")
    daemon.until_unloaded("a")
    box.service("stubborn", service="newer", kind="worker", former_services=[WORKER.name])
    daemon.restart()
    worker = by_hand(box, daemon, "stubborn", WORKER.name)
    daemon.send("a", "go")
    assert daemon.result("a") == str(worker.pid)


def test_a_worker_that_loses_the_daemon_ends_itself_and_its_children(box):
    gate = box.gate()
    daemon = serve(box, "gated")
    worker = by_hand(box, daemon, "gated")
    daemon.start("gated", "a")
    [child] = gate.reached()
    daemon.stop(signal.SIGKILL)
    assert worker.wait(PATIENCE) == 3
    assert not alive(child)
    assert b"daemon" in worker.stderr.read()
    assert box.lines("effects") == []


@pytest.mark.parametrize("environment, status, cause", [
    ({}, 2, "set ROUSE_TYPE"),
    ({"ROUSE_TYPE": "unheard-of"}, 2, "no workflow"),
    ({"ROUSE_TYPE": "waits"}, 4, "waits"),
    ({"ROUSE_TYPE": "echo", "ROUSE_SOCKET": "missing.sock"}, 3, "missing.sock"),
    ({"ROUSE_TYPE": "echo", "ROUSE_SOCKET": "x" * 200}, 2, "107"),
])
def test_a_worker_that_cannot_serve_says_why(box, environment, status, cause):
    daemon = serve(box, "echo")
    environment = {"ROUSE_SOCKET": str(daemon.socket), **environment}
    assert cause in box.run([WORKER], status, environment).stderr
