"""Locks and slots through the real programs, and the two examples of them."""

import json
import os
import re
import shutil

from harness import SOURCE, until


def walk_through(box, example):
    shutil.copytree(SOURCE / "examples" / example, box.path, dirs_exist_ok=True)
    with (box.path / "roused.conf").open("a") as config:
        config.write('run_dir = "run";\n')
    [commands] = re.findall(r"```sh\n(.*?)```", (box.path / "README.md").read_text(), re.DOTALL)
    done = box.run(["sh", "-c", commands], env={
        "PATH": f"{box.build}/bin:{os.environ['PATH']}",
        "ROUSE_SOCKET": str(box.path / "run/rouse.sock")})
    return done.stdout


def queue(daemon, key):
    locks = daemon.call("locks", key=key).json()["locks"]
    return [[request["instance"] for request in lock[part]]
            for lock in locks for part in ("holders", "waiters")]


def test_the_deploy_lock_serves_five_waiters_in_order(box):
    printed = walk_through(box, "deploy-lock")
    assert re.findall(r"(holds|waits \d) +(d-\d)", printed) == [
        ("holds", "d-1"), *((f"waits {n}", f"d-{n + 1}") for n in range(1, 6))]
    assert list(dict.fromkeys(box.lines("production.log"))) == [
        line for n in range(1, 7)
        for line in (f"install v{n}", f"roll back v{n}" if n == 3 else f"keep v{n}")]


def test_a_tenant_with_one_job_does_not_wait_for_one_with_ten_thousand(box):
    printed = walk_through(box, "job-queue")
    assert printed.startswith("done: one invoice\n")
    assert re.findall(r"holds +(\S+)", printed) == ["big-2", "big-3"]
    assert "(9992 more)" in printed


def test_a_cancelled_holder_is_undone_under_its_lock_and_types_share_a_group(box):
    box.script("inside.sh", """
        rouse step work --undo 'rouse scope again --lock k -- rouse receive undone' -- true
        rouse receive never""")
    box.service("first", "rouse scope s --lock k -- ./inside.sh", lock_group="shared")
    box.service("second", "rouse scope s --lock k -- echo mine", lock_group="shared")
    box.service("apart", "rouse scope s --lock k -- echo free")
    daemon = box.daemon()
    daemon.start("first", "a")
    daemon.until_shown("a", waiting_for=["never"])
    daemon.start("second", "b")
    daemon.until_shown("b", reason='waiting for the lock "k"')
    assert daemon.result(daemon.start("apart")) == "free\n"
    daemon.cli("cancel", "a")
    daemon.until_shown("a", waiting_for=["undone"])
    lock = json.loads(daemon.cli("locks", "--type", "second", "--json").stdout)
    assert (lock["group"], lock["holder_count"], lock["waiter_count"]) == ("shared", 1, 1)
    daemon.send("a", "undone")
    assert daemon.result("b") == "mine\n"
    assert queue(daemon, "k") == []


def test_the_next_holder_begins_only_when_a_terminated_ones_processes_are_dead(box):
    box.script("stubborn.sh", """
        trap '' TERM
        echo $$ >>pid
        while :; do sleep 0.05; done""")
    box.service("job", """
        if [ "$(rouse input)" = stubborn ]; then rouse step stay -- ./stubborn.sh; fi
        rouse step look -- sh -c 'grep -qs "^State:.[^Z]" "/proc/$(cat pid)/status" || echo dead'
        """, kill_grace="200ms")
    daemon = box.daemon()
    daemon.cli("start", "job", "--id", "a", "--input", "stubborn", "--lock", "k")
    daemon.cli("start", "job", "--id", "b", "--lock", "k")
    box.until_lines("pid")
    assert "1 slot, and not 2" in daemon.cli("start", "job", "--lock", "k", "--slots", 2,
                                             status=5).stderr
    assert "needs a" in daemon.cli("start", "job", "--slots", 2, status=2).stderr
    daemon.cli("terminate", "a")
    assert daemon.result("b") == "dead\n"


def test_a_retried_scope_queues_again_and_a_deadlock_through_a_call_is_refused(box):
    box.service("job", """
        case $(rouse input) in
        flaky) rouse scope s --lock k -- rouse step try -- test -e mended ;;
        parent) rouse scope s --lock k -- rouse call job --id child --input flaky ;;
        *) rouse scope s --lock k -- rouse receive go ;;
        esac""")
    daemon = box.daemon()
    daemon.start("job", "p", "parent")
    assert ('deadlock: "child" would wait for "k", held by "p"'
            in daemon.until_shown("p", status="failed")["reason"])
    daemon.start("job", "a", "flaky")
    daemon.until_shown("a", status="failed")
    daemon.start("job", "b")
    daemon.until_shown("b", waiting_for=["go"])
    box.touch("mended")
    daemon.cli("retry", "a")
    until(lambda: queue(daemon, "k") == [["b"], ["a"]])
    daemon.send("b", "go")
    assert daemon.result("a") == ""


def test_a_cycle_through_a_join_is_refused_or_with_a_timeout_warned_of(box):
    box.service("job", """
        case $(rouse input) in
        plain) rouse receive go; rouse join waiter ;;
        timed) rouse receive go; rouse scope s --timeout 1h -- rouse join waiter ;;
        esac""")
    daemon = box.daemon()
    for name, text in ("plain", "plain"), ("timed", "timed"), ("waiter", "none"):
        daemon.cli("start", "job", "--id", name, "--input", text, "--lock", "k")
    daemon.send("plain", "go")
    assert ('deadlock: "plain" would wait for the end of "waiter", which waits for "k"'
            in daemon.until_shown("plain", status="failed")["reason"])
    daemon.send("timed", "go")
    [warning] = until(lambda: daemon.show("timed")["warnings"])
    assert warning["kind"] == "deadlock" and 'held by "timed"' in warning["message"]


def test_an_ask_that_has_timed_out_is_no_part_of_a_cycle(box):
    box.service("asker", """
        rouse ask b q --timeout 1ms || rouse scope s --timeout 50ms -- rouse ask b q ||
            rouse reply --data "$(rouse receive back)"
        """)
    box.service("other", "rouse receive go; rouse ask a back --data fine; rouse receive end")
    daemon = box.daemon()
    daemon.start("other", "b")
    daemon.start("asker", "a")
    daemon.until_shown("a", waiting_for=["back"])
    daemon.send("b", "go")
    assert daemon.until_shown("b", waiting_for=["end"])["warnings"] == []


def test_a_deadlock_through_a_join_is_refused_whichever_wait_comes_last(box):
    box.service("job", """
        case $(rouse input) in
        first) rouse join "$(rouse start job --id behind --lock k)" ;;
        late) rouse receive go; rouse scope s --lock k -- true ;;
        within) rouse scope s --lock k -- rouse join late ;;
        gave-up) rouse scope s --timeout 50ms -- rouse join spared || rouse receive go ;;
        esac""")
    daemon = box.daemon()
    daemon.cli("start", "job", "--id", "a", "--lock", "k", "--input", "first")
    assert ('deadlock: "a" would wait for the end of "behind", which waits for "k", held by "a"'
            in daemon.until_shown("a", status="failed")["reason"])
    assert daemon.result("behind") == ""

    daemon.start("job", "late", "late")
    daemon.start("job", "b", "within")
    until(lambda: "join late" in daemon.cli("history", "b").stdout)
    daemon.send("late", "go")
    assert ('deadlock: "late" would wait for "k", held by "b", which waits for the end of "late"'
            in daemon.until_shown("late", status="failed")["reason"])

    daemon.start("job", "spared", "late")
    daemon.cli("start", "job", "--id", "c", "--lock", "k", "--input", "gave-up")
    daemon.until_shown("c", waiting_for=["go"])
    daemon.send("spared", "go")
    until(lambda: queue(daemon, "k") == [["c"], ["spared"]])
    daemon.send("c", "go")
    assert daemon.result("spared") == ""
