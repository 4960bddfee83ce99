"""librouse's operations, on the workflows in tests/workers/basics.c."""

import random
import time

import pytest

from c_programs import serve


@pytest.mark.parametrize("size", [0, 1000, 16 << 20])
def test_any_bytes_pass_through_steps_unchanged(box, size):
    daemon = serve(box, "echo")
    data = random.Random(size).randbytes(size)
    reply = daemon.call("wait", instance=daemon.start("echo", data=data))
    assert reply["status"] == "completed"
    assert reply.payload == data


def test_many_runs_share_one_connection_and_each_gets_its_own_answers(box):
    daemon = serve(box, "echo", concurrency=64, max_workers=1)
    client = daemon.client()
    for number in range(300):
        client.call("start", b"%d" % number, type="echo", instance=f"i{number}")
    assert [daemon.result(f"i{number}") for number in range(300)] == list(map(str, range(300)))


def test_a_reloaded_workflow_gets_the_same_answers_and_repeats_no_step(box):
    daemon = serve(box, "waits")
    before = time.time()
    daemon.start("waits", "a")
    daemon.until_shown("a", waiting_for=["go"], owner=None)
    daemon.until_dormant()
    daemon.send("a", "go", "now")

    first, timed_out, message, sender = daemon.result("a").split(" ", 3)
    assert (first, timed_out, message) == ("before", "124", "now")
    assert sender
    step, *replays = box.lines("effects")
    assert step == "before"
    assert len(replays) >= 2 and len(set(replays)) == 1
    assert before - 1 <= int(replays[0].split()[0]) / 1000 <= time.time()


def test_a_once_step_that_fails_is_in_doubt_until_resolved(box):
    daemon = serve(box, "once")
    daemon.start("once", "a")
    assert "not yet \\xff" in daemon.until_shown("a", suspension="in_doubt")["reason"].lower()
    daemon.call("resolve", b"by hand", instance="a", done=True)
    assert daemon.result("a") == "by hand"
    assert len(box.lines("effects")) == 1


@pytest.mark.parametrize("returned, seen", [(7, 7), (255, 255), (-1, 1), (256, 1), (512, 1)])
def test_a_failed_step_returns_its_status_and_never_a_success(box, returned, seen):
    daemon = serve(box, "statuses")
    result = daemon.result(daemon.start("statuses", data=str(returned)))
    assert result.startswith(f"{seen} failed: ")
    assert f"returned {returned}" in result


def test_continue_keeps_variables_and_the_input_unless_given_one(box):
    daemon = serve(box, "counts")
    assert daemon.result(daemon.start("counts", data="old")) == "two new"


def test_starts_sends_and_calls_take_effect_once_across_a_reload(box):
    daemon = serve(box, "parent", "waits", "echo")
    daemon.start("parent", "a")
    daemon.until_shown("a", waiting_for=["go"], owner=None)
    daemon.send("a", "go")

    started, called = daemon.result("a").split()
    assert called == "child"
    assert daemon.ids(type="waits", labels={"from": "parent"}) == [started]
    assert daemon.result(started) == "before 124 hello a"
    assert daemon.show(started)["unread"] == 0
    assert daemon.result("plain") == "from a step"
    assert len(daemon.ids(type="echo")) == 2


def test_mistakes_are_refused_with_their_cause_and_cost_neither_run_nor_worker(box):
    daemon = serve(box, "mistakes")
    daemon.result(daemon.start("mistakes"))
    wanted = [
        ("no name", "2", "the step's name"),
        ("bad name", "2", "UTF-8"),
        ("no function", "2", "NULL"),
        ("long text", "2", "limit"),
        ("large value", "2", "16 MiB"),
        ("large output", "2", "16 MiB"),
        ("sleep in step", "2", "step"),
        ("outer place", "2", ""),
        ("later option", "2", "later librouse"),
        ("later header", "0", ""),
        ("earlier header", "0", ""),
    ]
    got = [line.split("|") for line in box.lines("effects")]
    assert [tuple(line[:2]) for line in got] == [line[:2] for line in wanted]
    for (_, _, message), (_, _, cause) in zip(got, wanted):
        assert cause in message
    assert "struct rouse of an enclosing function" in daemon.log()
