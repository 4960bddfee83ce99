"""`roused --manual-clock` and `rouse advance`."""

from datetime import datetime, timedelta

import pytest


@pytest.mark.parametrize("unload_after", [0, "never"])
def test_advance_fires_each_timer_on_its_way_and_no_other(box, unload_after):
    box.service("job", """
        for day in 1 2 3; do
            rouse receive go --timeout 1d || rouse step note -- sh -c 'echo day >>notes'
        done""", unload_after=unload_after)
    daemon = box.configure().up(flags=["--manual-clock"])
    began = datetime.fromisoformat(daemon.cli("advance", "0").stdout.strip())
    daemon.start("job", "a")
    daemon.cli("advance", "2d23h59m59s999ms")
    assert box.lines("notes") == ["day"] * 2
    assert daemon.show("a")["status"] == "idle"
    now = datetime.fromisoformat(daemon.cli("advance", "1ms").stdout.strip())
    assert now == began + timedelta(3)
    assert datetime.fromisoformat(daemon.show("a")["finished"]) == began + timedelta(3)


def test_advance_runs_the_schedules_and_delayed_starts_that_it_passes(box):
    box.service("daily", "true", schedules=[{"name": "d", "cron": "0 3 * * *", "timezone": "UTC"}])
    box.service("added", "true")
    box.service("late", "true")
    daemon = box.configure().up(flags=["--manual-clock"])
    daemon.call("schedule_add", type="added", name="a", cron="0 */12 * * *", timezone="UTC")
    daemon.start("late", after=3600_000)
    daemon.cli("advance", "2d")
    assert [len(daemon.ids(type=name, status="completed"))
            for name in ("daily", "added", "late")] == [2, 4, 1]


def test_advance_gives_up_on_a_step_that_does_not_end(box):
    gate = box.gate()
    box.service("job", "rouse step held -- ./gate")
    daemon = box.configure().up(flags=["--manual-clock"])
    daemon.start("job", "a")
    refused = daemon.cli("advance", "1d", "--timeout", "50ms", status=124)
    assert "still running" in refused.stderr
    gate.open()
    daemon.cli("advance", "1d")
    assert daemon.show("a")["status"] == "completed"
    daemon.cli("drain")
    assert "drain --off" in daemon.cli("advance", "1d", status=5).stderr


def test_a_daemon_that_keeps_real_time_refuses_to_advance(box):
    box.service("job", "true")
    assert "--manual-clock" in box.daemon().cli("advance", "1d", status=2).stderr
