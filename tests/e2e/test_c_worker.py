"""The life of a worker on librouse: unloading, starting by hand, and losing the daemon."""

import signal
import socket
import subprocess

import pytest

from c_programs import WORKER, declare, serve
from harness import BUILD, PATIENCE, ROUSED, alive, until

APPLICATION = BUILD / "tests/c-application"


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


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_the_hook_runs_in_each_worker_and_a_template_loads_once(box, activation):
    daemon = serve(box, "stubborn", activation=activation, environment=["NOTE_STARTS=1"])
    pids = []
    for name in "ab":
        daemon.send(daemon.start("stubborn", name), "go")
        pids.append(daemon.result(name))
        until(lambda: not daemon.worker_pids(), "the worker to idle out")
    assert set(pids) <= {line[7:] for line in box.lines("effects") if line.startswith("worker ")}
    loads = box.lines("effects").count("loaded")
    assert loads == 1 if activation == "fork" else loads >= 2


@pytest.mark.parametrize("variable, activation, cause", [
    ("THREAD=1", "fork", "threads, and a template must have one"),
    ("BAD_HOOK=1", "fork", "after_fork returned 7"),
    ("BAD_HOOK=1", "spawn", "after_fork returned 7"),
])
def test_a_program_that_cannot_start_says_why_in_status(box, variable, activation, cause):
    daemon = serve(box, "echo", activation=activation, environment=[variable])
    daemon.start("echo")
    assert cause in until(lambda: daemon.service("echo")["reason"])


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_program_without_the_workflow_says_so_in_status(box, activation):
    daemon = serve(box, "unheard-of", activation=activation)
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


def test_a_refusal_of_the_protocol_version_is_passed_on(box):
    daemon = serve(box, "echo")
    with socket.socket(socket.AF_UNIX) as relay:
        relay.bind(str(box.path / "relay.sock"))
        relay.listen()
        relay.settimeout(PATIENCE)
        worker = box.spawn([WORKER], {"ROUSE_SOCKET": "relay.sock", "ROUSE_TYPE": "echo"},
                           stderr=subprocess.PIPE)
        with relay.accept()[0] as near, near.makefile("rb") as requests:
            far = daemon.client().socket
            far.sendall(requests.readline().replace(b'"protocol":1', b'"protocol":99'))
            near.sendall(far.recv(4096))
    assert worker.wait(PATIENCE) == 2
    assert b"99" in worker.stderr.read()


def application_in_a_step(box):
    box.service("two", "exit 1", kind="worker", unload_after="never")
    daemon = box.daemon()
    process = box.spawn([APPLICATION], {"ROUSE_SOCKET": str(daemon.socket)}, text=True,
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    until(lambda: daemon.service("two")["workers"], "the application to register")
    daemon.start("two", "a")
    assert process.stdout.readline() == "holding\n"
    return daemon, process


def test_a_worker_in_an_application_stops_once_its_step_is_recorded(box):
    daemon, process = application_in_a_step(box)
    assert process.communicate("", PATIENCE)[0] == "stopped with 0\n"
    step = daemon.history("a")["operations"][0]
    assert (step["name"], step["state"]) == ("hold", "completed")
    assert daemon.until_shown("a", owner=None)["attempts"] == 0


def test_an_application_outlives_the_daemon(box):
    daemon, process = application_in_a_step(box)
    daemon.stop(signal.SIGKILL)
    assert process.wait(PATIENCE) == 0
    assert process.stdout.read() == "stopped with 3\n"


def with_fixture(box, mode, status=0, roused=ROUSED):
    return box.run([APPLICATION, "test", mode], status, {"ROUSED": str(roused)})


def test_the_fixture_skips_thirty_days_and_starts_other_services(box):
    box.script("other.sh", "rouse sleep 1w; printf slept")
    done = with_fixture(box, '{ type = "other"; service = "other.sh"; }')
    assert done.stdout == "trial: 30 days, folder 0\nother: slept\n"


def test_the_fixture_exposes_code_that_cannot_replay(box):
    trial, careless = with_fixture(box, "replay").stdout.splitlines()
    assert trial == "trial: 30 days, folder 0" and "no longer fits the journal" in careless


def test_the_fixture_says_why_it_cannot_start(box):
    assert "set ROUSED" in with_fixture(box, "plain", 1, "./absent").stderr
    assert "servise" in with_fixture(box, '{ type = "a"; servise = "a"; }', 1).stderr


def test_a_worker_that_is_declared_as_a_script_says_so(box):
    box.service("flow", f"exec {WORKER}")
    daemon = box.daemon()
    instance = daemon.start("flow")
    assert daemon.call("wait", instance=instance)["status"] == "failed"
    until(lambda: 'give its service kind = "worker"' in daemon.log(), "the advice")
