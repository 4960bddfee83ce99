"""Schedules under a running daemon. Those on a false clock begin in the year 2030."""

import json
import shutil
from datetime import datetime

import pytest

import node_programs
import python_programs
from harness import SOURCE, until
from test_clock import LIBRARY, pytestmark as needs_false_clock

NOTE = 'rouse step note -- sh -c \'echo "$ROUSE_SCHEDULED_AT" >>times\''
ALERT = "rouse input | rouse step tell --stdin -- sh -c '{ cat; echo; } >>alerts'"
EVERY_SECOND = {"name": "tick", "cron": "@every 1s"}
NIGHTLY = {"name": "nightly", "cron": "30 2 * * *", "timezone": "Europe/Berlin"}


def on_a_false_clock(test):
    for mark in needs_false_clock:
        test = mark(test)
    return test


def set_clock(box, time):
    offset = datetime.fromisoformat(time + "Z").timestamp() - datetime.now().timestamp()
    (box.path / "offset.new").write_text(f"{offset:+.0f}\n")
    (box.path / "offset.new").replace(box.path / "offset")


def up_at(daemon, time, **environment):
    set_clock(daemon.box, time)
    daemon.settings["detection_period"] = "20ms"
    daemon.up(env={
        "LD_PRELOAD": str(LIBRARY), "FAKETIME_TIMESTAMP_FILE": str(daemon.box.path / "offset"),
        "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0", **environment})
    schedule(daemon)  # comes back after the store has been told of the schedules
    return daemon


def schedule(daemon):
    return next(iter(daemon.call("schedules").json()["schedules"]), None)


def until_run(daemon, due):
    """Waits for the instance of that time to complete."""
    until(lambda: schedule(daemon)["last_due"] == due + ":00.000Z", f"{due} to be dealt with")
    daemon.result(schedule(daemon)["last_instance"])


def alerts(box, count):
    return [json.loads(line) for line in box.until_lines("alerts", count)]


def test_each_time_starts_one_instance_over_all_machines(box):
    box.service("job", NOTE, schedules=[{**EVERY_SECOND, "overlap": "allow", "input": "é"}])
    daemons = [box.daemon(name) for name in ("alpha", "beta", "gamma")]
    box.until_lines("times", 3)
    shown = [daemons[0].show(instance) for instance in daemons[0].ids()]
    times = [each["schedule"]["at"] for each in shown]
    assert len(set(times)) == len(times) and set(box.lines("times")[:3]) <= set(times)
    compact = times[0].replace("-", "").replace(":", "").replace(".000", "")
    assert (shown[0]["id"], shown[0]["input"]) == (f"job-tick-{compact}", "é")
    until(lambda: schedule(daemons[1])["last_success"])


def test_a_time_is_skipped_and_reported_while_the_last_instance_is_unfinished(box):
    box.service("job", "rouse receive go", schedules=[EVERY_SECOND], on_failure="alert")
    box.service("alert", ALERT)
    daemon = box.daemon()
    alert = alerts(box, 1)[0]
    [first] = daemon.ids(type="job")
    assert (alert["cause"], alert["id"]) == ("overlap", first)
    assert 'schedule "tick" skipped' in alert["reason"]
    assert schedule(daemon)["skipped"] >= 1 and schedule(daemon)["last_success"] is None
    daemon.send(first, "go")
    until(lambda: len(daemon.ids(type="job")) == 2)


def test_reload_adds_and_removes_a_schedule(box):
    box.service("job", NOTE)
    daemon = box.daemon()
    for schedules in ([EVERY_SECOND], []):
        box.service("job", schedules=schedules)
        daemon.write_config()
        daemon.cli("reload")
        box.until_lines("times")
    assert daemon.cli("schedules").stdout == ""
    until(lambda: daemon.ids() == daemon.ids(status="completed"))
    daemon.until_dormant()


def test_a_schedule_goes_on_once_a_locked_store_is_free(box):
    box.service("job", NOTE, schedules=[EVERY_SECOND])
    daemon = box.daemon()
    with box.locked_store():
        daemon.until_health("down")
        before = len(box.lines("times"))
    box.until_lines("times", before + 2)


def test_an_instance_that_no_schedule_started_has_no_time(box):
    box.service("job", 'echo "${ROUSE_SCHEDULED_AT-none}"')
    daemon = box.daemon()
    assert daemon.result(daemon.start("job", "a")) == "none\n"
    assert daemon.show("a")["schedule"] is None


@pytest.mark.parametrize("library, body", [
    (python_programs, "return ctx.scheduled_at.isoformat()"),
    (node_programs, "return new Date(ctx.scheduledAt).toISOString();"),
], ids=["python", "node"])
def test_a_library_is_told_the_time(box, library, body):
    daemon = library.serve(box, body, schedules=[EVERY_SECOND])
    first = until(daemon.ids)[0]
    assert (datetime.fromisoformat(json.loads(daemon.result(first)))
            == datetime.fromisoformat(daemon.show(first)["schedule"]["at"]))


def test_a_waiting_schedule_does_not_wake_the_daemon(box):
    box.service("job", NOTE, schedules=[{"name": "far", "cron": "@every 5200w"}], retention="1d")
    daemon = box.daemon()
    status = f"/proc/{daemon.host_pid()}/status"

    def switches():
        with open(status) as lines:
            return [line for line in lines if "ctxt_switches" in line or "State" in line]

    # A daemon that spins or polls is never seen the same, asleep, before and after other work.
    def at_rest():
        before = switches()
        box.run(["sh", "-c", "for i in $(seq 50); do /bin/true; done"])
        return before == switches() and "sleeping" in before[0]

    until(at_rest, "the host to rest")


@on_a_false_clock
@pytest.mark.parametrize("start, looks, times", [
    ("2030-03-30T12:00", ["2030-03-31T01:00:01", "2030-04-01T00:30:01"],
     ["2030-03-31T01:00", "2030-04-01T00:30"]),
    ("2030-10-26T12:00", ["2030-10-27T00:30:01", "2030-10-28T01:30:01"],
     ["2030-10-27T00:30", "2030-10-28T01:30"]),
], ids=["spring", "autumn"])
def test_half_past_two_runs_once_on_the_day_that_the_clocks_change(box, start, looks, times):
    # Had there been a time between the two, it would have been missed, and counted.
    box.service("job", NOTE, schedules=[{**NIGHTLY, "missed": "skip"}])
    daemon = up_at(box.configure(), start)
    for look, time in zip(looks, times):
        set_clock(box, look)
        until_run(daemon, time)
    assert box.lines("times") == [time + ":00.000Z" for time in times]
    assert schedule(daemon)["skipped"] == 0


@on_a_false_clock
def test_nights_without_a_daemon_are_made_up_once_and_the_others_reported(box):
    box.service("job", NOTE, schedules=[NIGHTLY])
    daemon = up_at(box.configure(), "2030-01-01T12:00")
    daemon.stop()
    until_run(up_at(daemon, "2030-01-05T12:00"), "2030-01-05T01:30")
    daemon.stop()
    up_at(daemon, "2030-01-05T13:00")
    assert daemon.ids() == ["job-nightly-20300105T013000Z"]
    assert schedule(daemon)["skipped"] == 1
    assert "skipped the times that it missed, from 2030-01-02T01:30" in daemon.log()


@on_a_false_clock
def test_nights_that_are_skipped_raise_one_alert(box):
    box.service("job", NOTE, schedules=[{**NIGHTLY, "missed": "skip"}], on_failure="alert")
    box.service("alert", ALERT)
    daemon = up_at(box.configure(), "2030-01-01T12:00")
    daemon.stop()
    up_at(daemon, "2030-01-05T12:00")
    [alert] = alerts(box, 1)
    assert (alert["cause"], alert["type"], alert["id"]) == ("missed", "job", None)
    assert "2030-01-02T01:30" in alert["reason"]
    assert daemon.ids(type="job") == [] and len(daemon.ids(type="alert")) == 1


@on_a_false_clock
@pytest.mark.parametrize("between", [[], [{**NIGHTLY, "cron": "0 9 * * *"}]])
def test_a_schedule_that_was_away_or_different_makes_up_for_nothing(box, between):
    daemon = box.configure()
    for schedules, time in zip([[NIGHTLY], between, [NIGHTLY]],
                               ["01T12:00", "01T13:00", "05T12:00"]):
        box.service("job", NOTE, schedules=schedules)
        if daemon.watched:
            daemon.stop()
        up_at(daemon, "2030-01-" + time)
    set_clock(box, "2030-01-06T01:30:01")
    until_run(daemon, "2030-01-06T01:30")
    assert len(daemon.ids()) == 1


@on_a_false_clock
def test_setting_the_clock_back_repeats_nothing_and_a_wrong_year_silences_nothing(box):
    box.service("job", NOTE, schedules=[NIGHTLY])
    daemon = up_at(box.configure(), "2031-01-01T12:00")
    daemon.stop()
    up_at(daemon, "2030-01-01T12:00")
    set_clock(box, "2030-01-02T01:30:01")
    until_run(daemon, "2030-01-02T01:30")
    daemon.stop()
    up_at(daemon, "2030-01-02T01:00")
    daemon.stop()
    up_at(daemon, "2030-01-02T01:31")
    set_clock(box, "2030-01-03T01:30:01")
    until_run(daemon, "2030-01-03T01:30")
    assert len(daemon.ids()) == 2


@on_a_false_clock
def test_the_command_shows_the_next_times_in_the_schedules_zone(box):
    box.service("job", NOTE, schedules=[NIGHTLY])
    daemon = up_at(box.configure(), "2030-03-29T12:00")
    table = daemon.cli("schedules", "job", "--next", 3).stdout
    wanted = ["2030-03-30T02:30:00+01:00", "2030-03-31T03:00:00+02:00", "2030-04-01T02:30:00+02:00"]
    assert all(time in line for time, line in zip(wanted, table.splitlines()[1:], strict=True))
    assert json.loads(daemon.cli("schedules", "--json").stdout)["next"] == [
        "2030-03-30T01:30:00.000Z"]
    daemon.cli("schedules", "jbo", status=4)
    daemon.cli("schedules", "--next", 101, status=2)


@on_a_false_clock
def test_the_nightly_example_names_its_archive_for_the_night(box):
    shutil.copytree(SOURCE / "examples/nightly-backup", box.path, dirs_exist_ok=True)
    (box.path / "offsite").mkdir()
    box.service("backup", environment=["OFFSITE=offsite", "BACKOFF=1ms"],
                schedules=[{**NIGHTLY, "input": "data"}])
    daemon = up_at(box.configure(), "2030-01-01T12:00")
    set_clock(box, "2030-01-02T09:00")
    until_run(daemon, "2030-01-02T01:30")
    assert "notes.txt" in box.run(["tar", "-tf", "offsite/backup-20300102T013000.tar.gz"]).stdout
