"""Steps on librouse go on when the host dies, and hand their outcomes to the next."""

import contextlib
import os
import signal

import pytest

from c_programs import kill_host, serve
from harness import alive, until
from harness.processes import descriptors


def sockets(pid):
    return {target for target in descriptors(pid) if target.startswith("socket:")}


@contextlib.contextmanager
def no_host(daemon):
    """The activator is held still, so that it cannot start another."""
    host = daemon.host_pid()
    [worker] = daemon.worker_pids()
    connected = sockets(worker)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(host, signal.SIGKILL)
        until(lambda: connected - sockets(worker), "the worker to notice")
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def at_the_gate(box, words="", service_type="survivor", count=1, **keys):
    gate = box.gate()
    daemon = serve(box, service_type, **keys)
    daemon.start(service_type, "a", words)
    gate.reached(count)
    return daemon, gate


@pytest.mark.parametrize("words, kills, activation", [
    ("", 1, "spawn"), ("once", 1, "spawn"), ("once", 3, "spawn"), ("", 1, "fork"),
])
def test_a_step_runs_once_though_the_host_is_killed(box, words, kills, activation):
    daemon, gate = at_the_gate(box, words, activation=activation)
    for _ in range(kills):
        kill_host(daemon)
        until(lambda: [step["progress"] for step in daemon.show("a")["running"]] == ["at the gate"],
              "the step to be shown")
    gate.open()
    assert daemon.result("a") == "try 1, 1 bytes"
    assert box.lines("effects") == ["worked", "after"] and len(gate.pids()) == 1


def test_steps_in_branches_survive_beside_a_wait(box):
    daemon, gate = at_the_gate(box, "once", "survivors", 2)
    kill_host(daemon)
    gate.open()
    daemon.send("a", "word")
    daemon.result("a")
    assert box.lines("effects") == ["worked", "worked", "after", "after"]


@pytest.mark.parametrize("words, size", [("once", 1), ("once large", 4 << 20)])
def test_a_step_that_ends_while_there_is_no_host_is_recorded_with_its_log(box, words, size):
    daemon, gate = at_the_gate(box, words)
    with no_host(daemon):
        gate.open()
        assert box.until_lines("effects") == ["worked"]
    assert daemon.result("a") == f"try 1, {size} bytes"
    assert box.lines("effects") == ["worked", "after"]
    [line] = until(lambda: daemon.call("logs", instance="a").json()["lines"], "the step's line")
    assert "past the gate" in line["text"] and line["source"] == "work"


def test_a_failure_while_there_is_no_host_is_recorded(box):
    daemon, gate = at_the_gate(box, "fails")
    with no_host(daemon):
        gate.open()
        box.until_lines("effects")
    assert "the disk is full" in daemon.until_shown("a", status="failed")["reason"]
    assert box.lines("effects") == ["worked"]


def test_what_a_step_asks_while_there_is_no_host_waits_for_the_next(box):
    daemon, gate = at_the_gate(box, "once asks")
    with no_host(daemon):
        gate.open()
        box.until_lines("effects")
    daemon.result("a")
    assert box.lines("effects") == ["asking", "worked", "after"]


def test_a_timeout_holds_while_there_is_no_host(box):
    daemon = serve(box, "stoppable")
    daemon.start("stoppable", "a", "poll second")
    box.until_lines("effects")
    with no_host(daemon):
        box.until_lines("effects", 2)
    daemon.until_shown("a", status="failed")
    assert box.lines("effects") == ["began", "stopped with 124"]


@pytest.mark.parametrize("op, fields, told, ending", [
    ("cancel", {"now": True}, 125, "cancelled"),
    ("terminate", {}, 256, "terminated"),
])
def test_the_next_host_can_stop_a_step(box, op, fields, told, ending):
    daemon = serve(box, "stoppable", stop_timeout="1h", kill_grace="1h")
    daemon.start("stoppable", "a", "pause")
    box.until_lines("effects")
    kill_host(daemon)
    daemon.call(op, instance="a", **fields)
    daemon.until_shown("a", status=ending)
    assert box.until_lines("effects", 2) == ["began", f"stopped with {told}"]


def test_a_run_that_waited_is_loaded_again_and_its_worker_is_retired(box):
    daemon = serve(box, "stubborn", unload_after="never", idle_timeout="1h", max_workers=1)
    daemon.start("stubborn", "a")
    daemon.until_shown("a", status="idle")
    [pid] = daemon.worker_pids()
    kill_host(daemon)
    daemon.send("a", "go")
    assert daemon.result("a") != str(pid)
    until(lambda: not alive(pid), "the worker to retire")


def test_a_daemon_that_is_killed_whole_still_ends_the_worker(box):
    daemon, gate = at_the_gate(box)
    doomed = daemon.worker_pids() + gate.pids()
    with no_host(daemon):
        daemon.stop(signal.SIGKILL)
    until(lambda: not any(map(alive, doomed)), "the worker and its child to end")
    assert box.lines("effects") == []
