"""How a script's tries are watched and stopped, and what becomes of their processes."""

import json

import pytest

from harness import alive, until

# Notes each SIGTERM, and needs a child process and its stderr to clean up.
TRAPPER = """
    trap 'echo term >>trace; sleep 0.1; echo tidied >&2; echo tidied >>trace; exit 1' TERM
    ./gate & wait
"""

STRAYS = {
    "timeout": "timeout 60 ./gate >/dev/null 2>&1 &",
    "setsid": "setsid ./gate >/dev/null 2>&1 &",
    "double fork": "(setsid sh -c './gate &' >/dev/null 2>&1 &)",
    "job control": "bash -c 'set -m; ./gate & wait' >/dev/null 2>&1 &",
    "deaf": "(trap '' TERM; exec setsid ./gate) >/dev/null 2>&1 &",
}


def logged(daemon, instance="a"):
    lines = daemon.call("logs", instance=instance).json()["lines"]
    return [(line["source"], line["text"]) for line in lines]


def run(box, body, **keys):
    box.service("job", body, **keys)
    daemon = box.daemon()
    return daemon, daemon.result(daemon.start("job", "a"))


@pytest.mark.parametrize("ending, option", [("exit 1", ""), ("sleep 60", "--timeout 1s")])
def test_the_whole_tree_of_a_try_is_dead_before_the_next(box, ending, option):
    gate = box.gate()
    strays = "\n".join(STRAYS.values())
    box.script("try", f"""#!/bin/sh
[ "$(cut -d ' ' -f 5 /proc/$$/stat)" = $$ ] || echo "no group of its own"
if [ "$ROUSE_ATTEMPT" = 1 ]; then
{strays}
until [ "$(wc -l <gate.pids)" -ge {len(STRAYS)} ]; do sleep 0.01; done
{ending}
fi
for pid in $(cat gate.pids); do [ ! -e "/proc/$pid" ] || echo "$pid lives"; done
echo alone
""")
    _, result = run(box, f"rouse step a {option} --retries 1 --backoff 1ms -- ./try",
                    kill_grace="100ms")
    assert result == "alone\n" and gate.pids()


def test_a_failed_try_spares_what_its_shell_handed_to_rouse(box):
    gate = box.gate()
    _, result = run(box, """
        sh -c './gate >/dev/null 2>&1 & echo $! >pid; exec rouse step a -- false' || :
        kill -0 "$(cat pid)" && echo lives""")
    assert result == "lives\n" and not any(map(alive, gate.pids()))


def test_the_orphans_of_a_running_try_are_reaped(box):
    assert run(box, """rouse step a -- sh -c '(sleep 0.05 & echo $! >pid)
        while [ -e "/proc/$(cat pid)" ]; do sleep 0.01; done; echo gone'""")[1] == "gone\n"


@pytest.mark.parametrize("option", ["--timeout", "--stall"])
def test_a_try_that_runs_out_of_time_gets_one_sigterm_and_counts_as_124(box, option):
    box.gate()
    box.script("work", TRAPPER.replace("exit 1", "exit 0"))
    _, result = run(box, f'rouse step a {option} 1s -- ./work || echo "$?"', kill_grace="1h")
    assert (result, box.lines("trace")) == ("124\n", ["term", "tidied"])


@pytest.mark.parametrize("call", [
    "rouse step a -- ./work",
    "rouse step a -- sh -c './work; echo seen >>trace'",
    "rouse scope s -- rouse parallel p 'rouse step a -- ./work' 'rouse receive x'",
])
def test_a_terminate_runs_the_trap_of_a_step_and_the_script_goes_no_further(box, call):
    gate = box.gate()
    box.script("work", TRAPPER)
    box.service("job", f"trap : TERM; {call} || echo seen >>trace", kill_grace="1h")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    daemon.cli("terminate", "a")
    daemon.until_dormant()
    assert box.lines("trace") == ["term", "tidied"]
    assert "tidied" in daemon.log()


def test_a_stop_past_its_timeout_runs_the_trap_and_the_step_runs_again(box):
    gate = box.gate()
    box.script("work", TRAPPER)
    box.service("job", "rouse step a -- ./work", stop_timeout="100ms")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    daemon.restart()
    gate.reached(2)
    gate.open()
    daemon.result("a")
    assert box.lines("trace") == ["term", "tidied"]


def test_a_plain_scripts_child_keeps_its_grace_while_other_runs_end(box):
    gate, tidy = box.gate(), box.gate("tidy")
    box.script("work", "trap './tidy; echo tidied >>trace; exit' TERM; ./gate & wait")
    box.service("job", '[ "$ROUSE_INSTANCE" != a ] || ./work', kill_grace="1h", max_workers=1)
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    daemon.cli("terminate", "a")
    tidy.reached()
    daemon.result(daemon.start("job"))
    tidy.open()
    assert box.until_lines("trace") == ["tidied"]


def test_what_ignores_sigterm_is_killed_after_the_grace(box):
    gate = box.gate()
    box.service("job", """rouse step a -- sh -c 'trap "" TERM; ./gate'""", kill_grace="100ms")
    daemon = box.daemon()
    daemon.start("job", "a")
    pid, = gate.reached()
    daemon.cli("terminate", "a")
    until(lambda: not alive(pid))


def test_a_drain_lets_a_script_without_steps_finish(box):
    gate = box.gate()
    box.service("job", "./gate; echo whole")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    daemon.cli("drain")
    gate.open()
    assert (daemon.result("a"), len(gate.pids())) == ("whole\n", 1)


@pytest.mark.parametrize("ending", ["", "rouse receive go"])
def test_a_server_serves_later_steps_and_is_named_when_the_run_ends(box, ending):
    box.service("job", f"""
        rouse step start -- sh -c 'setsid sleep 60 >/dev/null 2>&1 & echo $! >pid
            until grep -q sleep /proc/$!/comm; do :; done'
        rouse step fail -- false || :
        rouse step check -- sh -c 'kill -0 "$(cat pid)" && echo up >trace'
        tail -f /dev/null >/dev/null 2>&1 &
        {ending}""")
    daemon = box.daemon()
    daemon.start("job", "a")
    warning, = until(lambda: daemon.show("a")["warnings"])
    pid = int(box.lines("pid")[0])
    assert warning["kind"] == "leftover_killed" and "tail" not in warning["message"]
    assert f'sleep (pid {pid}) of step "start"' in warning["message"]
    assert box.lines("trace") == ["up"] and not alive(pid)
    until(lambda: "warning leftover_killed" in daemon.log())
    assert daemon.log().count(warning["message"]) == 1


def test_the_warning_names_only_the_first_few_leftovers(box):
    daemon, _ = run(box, "rouse step a -- sh -c 'for _ in $(seq 8); do sleep 60 >&- 2>&- & done'")
    warning, = daemon.show("a")["warnings"]
    assert warning["message"].count("(pid ") == 5 and "and 3 more" in warning["message"]


def test_show_gives_a_running_step_with_its_try_and_progress(box):
    gate = box.gate()
    box.service("job", "rouse step copy -- sh -c 'rouse progress \"3 of 7\"; ./gate'")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    until(lambda: [(each["name"], each["attempt"], each["progress"]) for each in
                   json.loads(daemon.cli("show", "a", "--json").stdout)["running"]]
          == [("copy", 1, "3 of 7")])


def test_functions_report_progress_and_clean_up(box):
    _, result = run(box, """#!/bin/sh
. rouse.sh
copy() {
    echo "from ${ROUSE_PROGRESS-0}"; rouse progress "$ROUSE_ATTEMPT"; [ "$ROUSE_ATTEMPT" = 3 ]
}
tidy() { echo "$1 $ROUSE_ATTEMPT $ROUSE_PROGRESS" >>trace; }
main() { rouse step a --retries 2 --backoff 1ms --cleanup 'tidy after' -- copy; }
rouse_main main
""")
    assert (result, box.lines("trace")) == ("from 2\n", ["after 1 1", "after 2 2"])


def test_misuse_of_progress_and_stall_is_explained(box):
    _, result = run(box, """
        rouse progress half 2>&1 || echo "$?"
        rouse step a --stall 0 -- true 2>&1 || echo "$?"
        rouse step b -- sh -c 'rouse progress "$(seq 1000)"' 2>&1 || echo "$?"
    """)
    outside, _, zero, _, long, *_ = lines = result.splitlines()
    assert "only inside a step" in outside and "--stall 0" in zero and "limit is 1024" in long
    assert lines[1] == lines[3] == lines[-1] == "2"


def test_a_call_can_give_its_child_a_timeout(box):
    box.gate()
    box.service("child", "rouse step a -- ./gate")
    daemon, result = run(box, "rouse call child --id c --timeout 200ms || echo failed")
    assert result == "failed\n" and "timed out" in daemon.show("c")["reason"]


def test_a_line_names_the_step_or_branch_that_wrote_it(box):
    daemon, result = run(box, """
        echo top >&2
        echo x | rouse parallel each --each - -- sh -c '
            echo branch >&2; rouse step upload -- sh -c "printf unended >&2"'
        rouse step file -- sh -c 'echo filed >&2' 2>file
        rouse scope s -- rouse step piped -- sh -c 'echo piped >&2' 2>&1 | cat
        rouse step long --log -- seq 3000
        echo end >&2""")
    assert (result, box.lines("file")) == ("piped\n", ["filed"])
    until(lambda: "job a: end\n" in daemon.log())
    said = [line.partition("job a: ")[2] for line in daemon.log().splitlines() if "job a: " in line]
    assert said[:3004] == ["top", "[each/0] branch", "[each/0/upload] unended",
                           *(f"[long] {n}" for n in range(1, 3001)), "end"]


def test_a_plain_scripts_stdout_can_be_read_while_it_runs_and_is_still_its_result(box):
    gate = box.gate()
    box.service("job", r"""
        case $ROUSE_INSTANCE in
        a) echo first; ./gate; echo last ;;
        binary) printf '\0\377\n'; ./gate ;;
        huge) seq 500000; ./gate ;;
        steps) rouse step a -- echo secret; ./gate ;;
        quick) echo secret ;;
        esac""")
    daemon = box.daemon()
    for number, instance in enumerate(["steps", "a", "binary", "huge"], 1):
        daemon.start("job", instance)
        gate.reached(number)
    daemon.result(daemon.start("job", "quick"))
    assert until(lambda: logged(daemon)) == [("stdout", "first")]
    assert "not text" in until(lambda: logged(daemon, "binary"))[0][1]
    until(lambda: logged(daemon, "huge"))
    gate.open()
    assert daemon.result("a") == "first\nlast\n" and daemon.result("huge").count("\n") == 500000
    until(lambda: logged(daemon) == [("stdout", "first"), ("stdout", "last")])
    assert logged(daemon, "steps") == logged(daemon, "quick") == []


def test_a_reason_leads_with_the_last_line_of_stderr(box):
    box.service("job", "rouse step a -- sh -c 'echo noise >&2; echo disk full >&2; exit 3'")
    daemon = box.daemon()
    reason = daemon.until_shown(daemon.start("job"), status="failed")["reason"]
    assert reason.splitlines()[0] == 'step "a" failed with status 3: disk full'
