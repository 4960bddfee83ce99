"""Steps, timers and messages in a script, and what replay makes of them."""

import os
import re
import signal

import pytest

from harness import alive, until

# Makes the next thing that happens a replay.
RELOAD = "rouse sleep 1ms"


def run(box, body, data="", **keys):
    """The result of a script that is unloaded at every wait."""
    box.service("job", body, **{"unload_after": 0, **keys})
    daemon = box.daemon()
    return daemon.result(daemon.start("job", "a", data))


def test_a_step_runs_once_and_replays_its_bytes_and_status(box):
    box.service("job", r"""
        echo load >>loads
        rouse step a -- sh -c 'echo ran >>runs; printf "x\0\377\n\n"; exit 42' || echo "$?"
        rouse receive go
    """)
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    daemon.send("a", "go")
    assert os.fsencode(daemon.result("a")) == b"x\0\377\n\n42\n"
    assert (len(box.lines("loads")), len(box.lines("runs"))) == (2, 1)


def test_a_name_that_is_used_again_gets_each_of_its_own_answers(box):
    assert run(box, f'for n in 1 2 3; do rouse step n -- echo "$n"; {RELOAD}; done') == "1\n2\n3\n"


def test_a_script_and_its_steps_know_where_they_are(box):
    assert run(box, """
        echo "$ROUSE_INSTANCE $ROUSE_TYPE $ROUSE_MACHINE $ROUSE_FENCE ${ROUSE_STEP_KEY-none}"
        rouse step a -- sh -c 'echo "$ROUSE_ATTEMPT $(rouse input) $(wc -c)"' <job.sh
    """, "17") == "a job alpha 1 none\n1 17 0\n"


def test_retries_share_a_key_that_no_other_step_has(box):
    box.script("try", 'echo "$ROUSE_STEP_KEY $ROUSE_ATTEMPT" >>tries; echo "$ROUSE_ATTEMPT"; '
                      '[ "$ROUSE_ATTEMPT" = 3 ]')
    assert run(box, """
        rouse step a --retries 5 --backoff 5ms --max-backoff 10ms -- ./try
        rouse step a --retries 1 --backoff 5ms -- ./try || echo "exit $?"
    """) == "3\n2\nexit 1\n"
    keys, attempts = zip(*map(str.split, box.lines("tries")))
    assert attempts == ("1", "2", "3", "1", "2")
    assert len(set(keys[:3])) == len(set(keys[3:])) == 1 and keys[0] != keys[3]


def test_a_final_exit_status_is_not_retried(box):
    assert run(box, """
        rouse step a --retries 9 --backoff 1ms --no-retry-on '2, 64-78' -- \\
            sh -c 'echo $ROUSE_ATTEMPT; exit $((ROUSE_ATTEMPT + 61))' || echo "$?"
    """) == "3\n64\n"


def test_polling_is_one_operation_and_gives_up_with_124(box):
    assert run(box, """
        rouse step up --every 5ms -- sh -c '[ $ROUSE_ATTEMPT = 4 ] && echo up'
        rouse step never --every 5ms --for 30ms -- false || echo "$?"
    """) == "up\n124\n"
    assert len(box.daemons[0].history("a")["operations"]) == 2


def test_a_hung_try_is_ended_with_its_children_and_counts_as_124(box):
    box.service("job", """
        rouse step a --timeout 300ms -- sh -c 'sleep 600 & echo $! >child; wait' || echo "$?"
        rouse receive go
    """, unload_after="never")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), status="idle")
    until(lambda: not any(alive(int(pid)) for pid in box.lines("child")))
    daemon.send("a", "go")
    assert daemon.result("a") == "124\n"


def test_stdin_reaches_each_try_and_a_pipe_without_it_is_warned_of(box):
    assert run(box, f"""
        seq 100000 | rouse step a --stdin --retries 1 --backoff 1ms -- \\
            sh -c 'wc -l; [ $ROUSE_ATTEMPT = 2 ]'
        echo lost | rouse step forgot -- cat
        {RELOAD}
    """) == "100000\n"
    assert re.findall(r"step (\w+) does not read the pipe", box.logs()) == ["forgot"]


def test_logged_output_is_not_recorded(box):
    assert run(box, "rouse step a --log -- expr 1000 + 234") == ""
    assert "1234" in box.logs()


def test_a_command_that_cannot_run_or_prints_too_much_fails_and_says_why(box):
    (box.path / "dos").write_bytes(b"#!/bin/sh\r\necho hi\r\n")
    (box.path / "dos").chmod(0o755)
    assert re.fullmatch("127\n12[67]\n2\n", run(box, """
        rouse step a -- nosuch || echo "$?"
        rouse step b -- ./dos || echo "$?"
        rouse step c --retries 3 --backoff 1h -- yes || echo "$?"
    """))
    messages = [each["message"] for each in box.daemons[0].history("a")["operations"]]
    for message, cause in zip(messages, ("nosuch", "CRLF", "16 MiB"), strict=True):
        assert cause in message and message in box.logs()


def test_a_receive_times_out_for_good_and_fresh_passes_over_old_messages(box):
    box.service("job", """
        rouse receive m --timeout 1ms || echo "$?"
        rouse receive begin
        rouse receive m --fresh
        rouse receive m
    """)
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), waiting_for=["begin"], owner=None)
    daemon.send("a", "m", "old ")
    daemon.send("a", "begin")
    daemon.until_shown("a", waiting_for=["m"], owner=None)
    daemon.send("a", "m", "new ")
    assert daemon.result("a") == "124\nnew old "


def test_a_sleep_takes_a_duration_or_a_time(box):
    assert run(box, """
        rouse sleep 0.01
        rouse sleep --until 2001-01-01T00:00:00Z
        for bad in never soon -5s '9000 years' '1s --until 2001-01-01T00:00:00Z' ''; do
            rouse sleep $bad || printf '%s ' "$?"
        done
    """) == "2 " * 6


@pytest.mark.parametrize("old, new, sides", [
    ("rouse step pay -- echo 10", "rouse step pay -- echo 99", ("echo 10", "echo 99")),
    ("rouse step pay -- echo 'a b'", "rouse step pay -- echo a b", ("'a b'", "echo a b")),
    ("rouse step pay -- true $(seq 2000) 1", "rouse step pay -- true $(seq 2000) 2", ("pay",)),
    ("rouse step pay -- true", "rouse scope pay -- true", ("step", "scope")),
    ("rouse step pay -- true", "rouse step refund -- touch ran", ("pay", "refund")),
])
def test_a_script_that_no_longer_fits_is_suspended_until_it_is_put_back(box, old, new, sides):
    ending = " >/dev/null; rouse receive go; echo done"
    box.service("job", old + ending)
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    box.script("job.sh", new + ending)
    daemon.send("a", "go")
    reason = daemon.until_shown("a", suspension="changed_code")["reason"]
    assert all(side in reason for side in sides), reason
    assert not (box.path / "ran").exists()
    box.script("job.sh", old + ending)
    daemon.cli("resume", "a")
    assert daemon.result("a") == "done\n"


def test_changes_can_be_accepted_or_allowed_beforehand(box):
    script = "rouse step a --any-args -- echo {0}; rouse step b -- echo {0}; rouse receive go"
    box.service("job", script.format("old"))
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    box.script("job.sh", script.format("new"))
    daemon.send("a", "go")
    assert re.search(r"step \W?b\b", daemon.until_shown("a", suspension="changed_code")["reason"])
    daemon.cli("resume", "a", "--accept-changes")
    assert daemon.result("a") == "old\nold\n"


def test_a_once_step_fails_only_in_the_ways_declared_certain(box):
    box.service("job", """
        rouse step declined --once --failed-on 2 -- sh -c 'exit 2' || echo "$?"
        rouse step absent --once -- nosuch || echo "$?"
        rouse step pay --once --failed-on 2 -- sh -c 'echo try >>tries; exit 3'
    """)
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), suspension="in_doubt")
    daemon.cli("resume", "a", status=5)
    daemon.cli("resolve", "a", "--again")
    box.until_lines("tries", 2)
    daemon.until_shown("a", suspension="in_doubt")
    daemon.cli("resolve", "a", "--done", "--data", "receipt")
    assert daemon.result("a") == "2\n127\nreceipt"
    assert len(box.lines("tries")) == 2


def test_an_operation_inside_a_step_is_refused_by_name(box):
    refusal = run(box, "rouse step outer -- sh -c 'rouse receive inner 2>&1' || echo \"$?\"")
    assert "outer" in refusal and "inner" in refusal and refusal.endswith("\n2\n")


def test_a_second_operation_from_the_background_is_pointed_to_parallel(box):
    gate = box.gate()
    box.service("job", """
        mkfifo begun
        rouse step slow -- sh -c ': >begun; ./gate' &
        : <begun
        rouse step second -- true 2>>refusal || echo "$?"
        wait
    """)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert "parallel" in box.until_lines("refusal")[0]
    gate.open()
    assert daemon.result("a") == "2\n"


@pytest.mark.parametrize("call", ["rouse receive go", "rouse step a -- ./gate"])
def test_a_script_never_sees_the_death_of_the_host(box, call):
    gate = box.gate()
    box.service("job", f'echo $$ >>pids; {call} || echo "$?" >>seen', unload_after="never")
    daemon = box.daemon()
    daemon.start("job", "a")
    until(lambda: gate.pids() or daemon.show("a")["status"] == "idle")
    script = int(box.lines("pids")[0])
    os.kill(daemon.host_pid(), signal.SIGKILL)
    gate.open()
    until(lambda: not alive(script))
    daemon.cli("send", "a", "go", status=None)
    assert daemon.result("a") == ""
    assert box.lines("seen") == []


def test_a_step_that_is_terminated_is_not_seen_to_fail(box):
    gate = box.gate()
    box.service("job", 'rouse step a -- ./gate || echo "$?" >>seen')
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    daemon.cli("terminate", "a")
    daemon.until_dormant()
    assert box.lines("seen") == []


def test_a_closed_stderr_does_not_repeat_a_step(box):
    assert run(box, """
        rouse step a -- sh -c 'echo ran >>runs; seq 100000 >&2' 2>&1 | head -n 1
    """) == "1\n"
    assert box.lines("runs") == ["ran"]


@pytest.mark.sqlite
def test_a_send_inside_a_step_waits_out_a_store_that_cannot_commit(box):
    gate = box.gate()
    box.service("job", """
        rouse step a -- sh -c './gate; rouse send a m --data hi; echo "$?"'
        rouse receive m
    """)
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    with box.locked_store():
        gate.open()
        daemon.until_health("down")
        daemon.cli("send", "a", "other", status=3)
    assert daemon.result("a") == "0\nhi"
