"""The wall clock is stepped under a running daemon."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness import alive, until

LIBRARY = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(not LIBRARY, reason="needs libfaketime")]


def step_clock(box, offset):
    (box.path / "offset.new").write_text(f"{offset}\n")
    (box.path / "offset.new").replace(box.path / "offset")


def daemon_on_a_false_clock(box, machine="alpha", **settings):
    step_clock(box, "+0")
    return box.configure(machine, detection_period="50ms", **settings).up(env={
        "LD_PRELOAD": str(LIBRARY), "FAKETIME_TIMESTAMP_FILE": str(box.path / "offset"),
        "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0"})


@pytest.mark.parametrize("unload_after", [0, "never"])
def test_a_step_forward_fires_the_timers_that_it_passes(box, unload_after):
    box.service("job", 'rouse sleep "$(rouse input)"', unload_after=unload_after)
    daemon = daemon_on_a_false_clock(box)
    for name in ("23h", "25h"):
        daemon.until_shown(daemon.start("job", name, name), status="idle")
    step_clock(box, "+1d")
    daemon.result("23h")
    assert daemon.show("25h")["status"] == "idle"


def test_a_step_back_loses_no_timer_and_holds_up_no_work(box):
    box.service("job", "rouse sleep 1h")
    box.service("quick", "rouse receive go")
    daemon = daemon_on_a_false_clock(box)
    deadline = daemon.until_unloaded(daemon.start("job", "a"))["next_timer"]
    daemon.until_unloaded(daemon.start("quick", "b"))
    step_clock(box, "-1d")
    daemon.send("b", "go")
    daemon.result("b")
    finished = datetime.fromisoformat(daemon.show("b")["finished"])
    assert finished < datetime.now(timezone.utc) - timedelta(hours=23)
    daemon.until_dormant()
    assert daemon.show("a")["next_timer"] == deadline
    step_clock(box, "+2h")
    daemon.result("a")


@pytest.mark.parametrize("offset", ["+1d", "-1d"])
def test_a_step_ends_no_worker_and_expires_no_lease(box, offset):
    gate = box.gate()
    box.service("job", "rouse step held -- ./gate", ownership_timeout="1h")
    box.service("quick", "rouse sleep 200ms")
    alpha = daemon_on_a_false_clock(box)
    alpha.start("job", "a")
    [step] = gate.reached()
    beta = daemon_on_a_false_clock(box, "beta")
    step_clock(box, offset)
    beta.result(beta.start("quick"))
    assert beta.call("recover").json()["instances"] == []
    until(lambda: alpha.service("quick")["workers"] == beta.service("quick")["workers"] == [])
    assert alive(step)
    gate.open()
    alpha.result("a")
    assert alpha.show("a")["fence"] == 1
