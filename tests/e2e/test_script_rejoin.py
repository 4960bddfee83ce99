"""A script's running steps outlive the host."""

import contextlib
import os
import signal

import pytest

from harness import alive, until

STEP = "rouse step a -- ./work"


@contextlib.contextmanager
def no_host(daemon):
    """Kills the host, and keeps the activator from starting the next."""
    host = daemon.host_pid()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(host, signal.SIGKILL)
        until(lambda: not alive(host))
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def start(box, body, work="./gate; echo made", count=1, **keys):
    gate = box.gate()
    box.script("work", work)
    box.service("job", body, **keys)
    daemon = box.daemon()
    daemon.start("job", "a", "input")
    gate.reached(count)
    return daemon, gate


@pytest.mark.parametrize("body, count", [
    (STEP, 1),
    ("rouse step a --once -- ./work", 1),
    (f"rouse scope s -- {STEP}", 1),
    (f"""rouse parallel p 'rouse parallel q "{STEP}" "{STEP}"' '{STEP}' 'rouse sleep 1ms'""", 3),
])
def test_a_step_runs_once_through_two_deaths_of_the_host(box, body, count):
    daemon, gate = start(box, f'{body} || echo "$?" >>seen', count=count)
    for _ in range(2):
        os.kill(host := daemon.host_pid(), signal.SIGKILL)
        until(lambda: not alive(host))
        until(lambda: len(daemon.show("a")["running"]) == count)
    gate.open()
    assert daemon.result("a") == "made\n" * count
    assert (len(gate.pids()), box.lines("seen")) == (count, [])


def test_a_step_in_an_undo_outlives_the_host(box):
    daemon, gate = start(box, f"rouse step x --undo '{STEP} >>undone' -- true; exit 1")
    with no_host(daemon):
        gate.open()
    daemon.until_shown("a", status="failed")
    assert (len(gate.pids()), box.lines("undone")) == (1, ["made"])


@pytest.mark.parametrize("option, status", [("--once", 0), ("", 7)])
def test_a_step_that_ends_while_there_is_no_host_is_recorded_once(box, option, status):
    daemon, gate = start(box, f'rouse step a {option} -- ./work || echo "$?"',
                         f"./gate; seq 200000; echo $$ >ended; exit {status}")
    with no_host(daemon):
        gate.open()
        pid = int(box.until_lines("ended")[0])
        until(lambda: not alive(pid))
    assert daemon.result("a").split()[199999:] == ["200000", *(["7"] if status else [])]
    assert len(gate.pids()) == 1


def test_a_plain_script_runs_on(box):
    daemon, gate = start(box, "./work; touch ended")
    with no_host(daemon):
        gate.open()
        until((box.path / "ended").exists)
    assert (daemon.result("a"), len(gate.pids())) == ("made\n", 1)


def test_a_plain_script_can_read_its_input_while_there_is_no_host_and_afterwards(box):
    daemon, gate = start(box, "./work; touch asking; rouse input; rouse input")
    with no_host(daemon):
        gate.open()
        until((box.path / "asking").exists)
    assert (daemon.result("a"), len(gate.pids())) == ("made\ninputinput", 1)


def test_long_code_that_has_to_run_again_gets_a_warning(box):
    daemon, gate = start(box, "./work; rouse step a -- true",
                         "./gate; rouse input; [ -e slept ] || sleep 1.5; touch slept")
    daemon.cli("restart")
    gate.open()
    daemon.result("a")
    assert [warning["kind"] for warning in daemon.show("a")["warnings"]] == ["cut_off"]


def test_what_a_step_left_running_is_named_when_a_restart_ends_the_run(box):
    daemon, gate = start(box, f"rouse step s -- sh -c 'sleep 60 >&- 2>&- &'; {STEP}")
    daemon.cli("restart")
    gate.open()
    daemon.result("a")
    assert [warning["kind"] for warning in daemon.show("a")["warnings"]] == ["leftover_killed"]


def test_a_step_can_log_report_and_call_while_there_is_no_host(box):
    box.service("child", "echo child")
    body = "rouse scope s -- rouse step a --retries 1 --backoff 1ms -- ./work"
    daemon, gate = start(box, body, """
        [ "$ROUSE_ATTEMPT" = 1 ] || { echo "$ROUSE_PROGRESS"; exit; }
        ./gate
        for n in $(seq 100); do printf '%01000d\\n' "$n" >&2; done
        echo meanwhile >&2
        rouse progress half
        rouse input >input & rouse dir >dir & rouse start child --id c & rouse send a m &
        touch asked
        wait
        exit 1""")
    with no_host(daemon):
        gate.open()
        until((box.path / "asked").exists)
    assert daemon.result("a") == "half\n"
    assert (box.path / "input").read_text() == "input" and box.lines("dir")
    assert daemon.result("c") == "child\n"
    assert "job a: [s/a] meanwhile\n" in daemon.log()


def test_a_timeout_holds_while_there_is_no_host(box):
    daemon, gate = start(box, 'rouse step a --timeout 1s -- ./work || echo "$?"')
    with no_host(daemon):
        until(lambda: not alive(gate.pids()[0]))
    assert (daemon.result("a"), len(gate.pids())) == ("124\n", 1)


def test_a_terminate_stops_a_step_that_has_rejoined(box):
    daemon, gate = start(box, STEP, "trap 'echo term >>trace; exit' TERM; ./gate & wait")
    with no_host(daemon):
        pass
    daemon.cli("terminate", "a")
    until(lambda: not alive(gate.pids()[0]))
    assert box.until_lines("trace") == ["term"]


def test_a_cleanup_that_loses_its_host_is_ended_and_runs_again(box):
    daemon, gate = start(box, "rouse step a --cleanup ./work -- false || echo failed")
    with no_host(daemon):
        until(lambda: not alive(gate.pids()[0]))
    gate.reached(2)
    gate.open()
    assert daemon.result("a") == "failed\n"
