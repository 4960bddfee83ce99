"""How a step on librouse is told to stop, reports its progress, and is cleaned up after."""

import pytest

from c_programs import serve
from harness import alive, until

WAYS = ["pause", "poll", "check"]


@pytest.mark.parametrize("way", WAYS)
def test_a_step_learns_of_its_timeout(box, way):
    daemon = serve(box, "stoppable")
    daemon.start("stoppable", "a", f"{way} timeout")
    assert "longer than its timeout" in daemon.until_shown("a", status="failed")["reason"]
    assert box.lines("effects") == ["began", "stopped with 124"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("op, fields, told, ending", [
    ("cancel", {"now": True}, 125, "cancelled"),
    ("terminate", {}, 256, "terminated"),
])
def test_a_step_learns_that_it_is_not_wanted(box, way, op, fields, told, ending):
    daemon = serve(box, "stoppable", stop_timeout="1h", kill_grace="1h")
    daemon.start("stoppable", "a", way)
    box.until_lines("effects")
    daemon.call(op, instance="a", **fields)
    daemon.until_shown("a", status=ending)
    assert box.until_lines("effects", 2) == ["began", f"stopped with {told}"]


def test_a_step_that_reports_no_progress_is_stopped(box):
    daemon = serve(box, "stoppable")
    daemon.start("stoppable", "a", "poll stall")
    assert "progress" in daemon.until_shown("a", status="failed")["reason"]
    assert box.lines("effects") == ["began", "stopped with 124"]


def test_a_step_that_never_asks_is_killed_with_its_worker(box):
    daemon = serve(box, "stoppable", idle_timeout="1h", kill_grace="100ms")
    daemon.result(daemon.start("stoppable"))
    [pid] = daemon.worker_pids()
    daemon.start("stoppable", "a", "deaf")
    daemon.until_shown("a", status="failed")
    until(lambda: not alive(pid), "the worker to be gone")
    assert box.lines("effects").count("began") == 2


def test_a_child_is_stopped_at_its_timeout(box):
    daemon = serve(box, "impatient", "stoppable")
    daemon.start("impatient", "a")
    daemon.until_shown("a", status="failed")
    child = daemon.show("child")
    assert child["status"] == "failed" and child["deadline"]


def test_the_cleanup_and_the_next_try_get_the_last_progress(box):
    daemon = serve(box, "resumes")
    assert daemon.result(daemon.start("resumes")) == "from 20"
    assert box.lines("effects") == ["tidied after 10", "tidied after 20"]


def test_a_misplaced_call_or_bad_progress_is_refused_with_its_cause(box):
    daemon = serve(box, "misplaced")
    assert daemon.result(daemon.start("misplaced")) == "0 -1"
    causes = ["use rouse_sleep", "for a step's code", "the limit is 1024", "UTF-8"]
    for line, cause in zip(box.lines("effects"), causes, strict=True):
        assert line.startswith("2 ") and cause in line
