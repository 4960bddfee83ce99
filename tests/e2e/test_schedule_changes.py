"""Schedules at run time: pause, run, backfill, add and remove; and overlap, boots and zones."""

import json
import shutil
import uuid
from datetime import datetime

import pytest

import node_programs
import python_programs
from harness import until
from test_schedules import EVERY_SECOND, NOTE, on_a_false_clock, set_clock, up_at

RARE = {"name": "rare", "cron": "0 0 29 2 *", "timezone": "UTC"}


def days(first, last):
    return ["--from", first + "T00:00Z", "--to", last + "T00:00Z"]


LEAP_DAYS = days("2012-02-29", "2020-02-29")


def shown(daemon, name):
    return daemon.call("schedules", type="job", name=name).json()["schedules"][0]


def change(daemon, verb, name, *options, status=0):
    done = daemon.cli("schedule", verb, "job", name, *options, status=status)
    return done.stderr if status else done.stdout.split()


def test_an_added_schedule_fires_once_over_machines_and_outlives_the_one_that_added_it(box):
    box.service("job", NOTE + "; rouse input")
    alpha, beta = (box.daemon(name, detection_period="100ms") for name in ("alpha", "beta"))
    change(alpha, "add", "tick", "--cron", "@every 1s", "--input", "é", "--overlap", "allow")
    assert beta.result(until(beta.ids)[0]) == "é"
    alpha.stop()
    count = len(beta.ids())
    until(lambda: len(beta.ids()) > count)
    change(beta, "remove", "tick")
    times = [beta.show(instance)["schedule"]["at"] for instance in beta.ids()]
    assert len(set(times)) == len(times) and beta.cli("schedules").stdout == ""


def test_a_pause_holds_on_every_machine_and_through_a_restart(box):
    box.service("job", "true", schedules=[{**EVERY_SECOND, "overlap": "allow"}])
    box.service("clock", "true", schedules=[{**EVERY_SECOND, "overlap": "allow"}])
    alpha, beta = box.daemon("alpha"), box.daemon("beta")
    change(alpha, "add", "added", "--cron", "@every 1s")
    for name in ("tick", "added"):
        change(beta, "pause", name)
    before = alpha.ids(type="job")
    beta.restart()
    ticks = len(alpha.ids(type="clock"))
    until(lambda: len(alpha.ids(type="clock")) >= ticks + 2)
    assert alpha.ids(type="job") == before
    assert alpha.cli("schedules", "job").stdout.count("paused") == 2
    for name in ("tick", "added"):
        change(alpha, "resume", name)
    until(lambda: {new.split("-")[1] for new in alpha.ids(type="job")[len(before):]}
          == {"tick", "added"})


def test_run_obeys_overlap_and_outcomes_outlive_the_instances(box):
    box.service("job", 'exit "$(rouse receive go)"',
                schedules=[RARE, {**RARE, "name": "patient", "overlap": "queue"}])
    daemon = box.daemon()
    [only] = change(daemon, "run", "rare")
    assert only in change(daemon, "run", "rare", status=5)
    [first], [second] = change(daemon, "run", "patient"), change(daemon, "run", "patient")
    assert "queued" in change(daemon, "run", "patient", status=5)
    daemon.send(second, "go", "0")
    daemon.cli("suspend", second)
    daemon.cli("resume", second)
    assert daemon.show(second)["status"] == "idle"
    daemon.send(first, "go", "3")
    daemon.result(second)
    until(lambda: daemon.cli("purge", "--older-than", "0") and daemon.ids() == [only])
    outcomes = shown(daemon, "patient")["outcomes"]
    assert [(each["instance"], each["status"]) for each in outcomes] == [
        (second, "completed"), (first, "failed")]
    assert outcomes[1]["reason"] in daemon.cli("schedules", "job", "patient").stdout


def test_a_backfill_runs_the_times_that_have_no_instance_in_turn(box):
    box.service("job", NOTE, schedules=[RARE])
    daemon = box.daemon()
    daemon.result(*change(daemon, "backfill", "rare", *days("2016-01-01", "2017-01-01")))
    started = change(daemon, "backfill", "rare", *LEAP_DAYS)
    assert started == ["job-rare-20120229T000000Z", "job-rare-20200229T000000Z"]
    daemon.result(started[-1])
    assert [time[:4] for time in box.lines("times")] == ["2016", "2012", "2020"]
    assert change(daemon, "backfill", "rare", *LEAP_DAYS) == []


def test_a_long_backfill_and_a_long_list_come_whole(box):
    box.service("job", "rouse receive go", schedules=[RARE])
    daemon = box.daemon()
    names = [f"n{number:03}" for number in range(101)]
    for name in names:
        daemon.call("schedule_add", type="job", name=name, cron="0 0 1 1 *", timezone="UTC")
    lines = daemon.cli("schedules", "--json").stdout.splitlines()
    assert [json.loads(line)["name"] for line in lines] == ["rare", *names]
    started = change(daemon, "backfill", "n000", *days("1970-06-01", "2025-06-01"))
    assert len(set(started)) == 55


def test_a_mistake_is_explained_and_changes_nothing(box):
    box.service("job", "true", schedules=[RARE])
    daemon = box.daemon()
    for _ in range(2):
        change(daemon, "add", "mine", "--cron", "@every 5200w")
    change(daemon, "add", "busy", "--cron", "* * * * *")
    change(daemon, "pause", "busy")
    for status, cause, *words in [
        (5, "--replace", "add", "mine", "--cron", "@daily"),
        (5, "--replace", "add", "mine", "--cron", "@every 5200w", "--input", "other"),
        (5, "config", "add", "rare", "--cron", "@daily"),
        (5, "config", "remove", "rare"),
        (4, "no schedule", "pause", "none"),
        (4, "no schedule", "run", "none"),
        (2, "needs --cron", "add", "new"),
        (2, "5 fields", "add", "new", "--cron", "* *"),
        (2, "@reboot", "add", "new", "--cron", "@reboot"),
        (2, "Nowhere", "add", "new", "--cron", "@daily", "--timezone", "Europe/Nowhere"),
        (2, "queue", "add", "new", "--cron", "@daily", "--overlap", "wait"),
        (2, "limit", "add", "new", "--cron", "@daily", "--input", "x" * 70_000),
        (2, "only for", "pause", "mine", "--cron", "@daily"),
        (2, "is not pause", "stop", "mine"),
        (2, "future", "backfill", "rare", *days("9000-01-01", "9001-01-01")),
        (2, "later than", "backfill", "rare", *days("2001-01-01", "2000-01-01")),
        (2, "at most 10000", "backfill", "busy", *LEAP_DAYS),
    ]:
        assert cause in change(daemon, *words, status=status)
    assert len(daemon.call("schedules").json()["schedules"]) == 3
    change(daemon, "add", "mine", "--cron", "@yearly", "--replace")
    assert shown(daemon, "mine")["cron"] == "@yearly"
    box.service("job", schedules=[{**RARE, "name": "mine"}])
    daemon.write_config()
    daemon.cli("reload")
    until(lambda: "replaces the one that was added" in daemon.log())
    assert not shown(daemon, "mine")["added"]


def test_jitter_delays_the_beginning_and_keeps_the_time(box):
    box.service("job", "true", schedules=[{**EVERY_SECOND, "jitter": "50000w"}])
    daemon = box.daemon()
    instance = daemon.show(until(daemon.ids)[0])
    assert instance["status"] == "idle" and instance["schedule"]["at"].endswith(".000Z")


def test_reboot_runs_once_for_each_boot_of_each_machine(box):
    box.service("job", "rouse receive go; rouse dir", schedules=[{"name": "up", "cron": "@reboot"}])
    alpha, beta = (box.daemon(name, detection_period="100ms") for name in ("alpha", "beta"))
    until(lambda: len(alpha.ids()) == 2)
    alpha.restart()
    alpha.cli("reload")
    for instance in alpha.ids():
        alpha.send(instance, "go")
        assert alpha.result(instance).startswith("/")
    assert sorted(alpha.show(each)["pinned_to"] for each in alpha.ids()) == ["alpha", "beta"]
    if box.run(["unshare", "-rm", "true"], None).returncode != 0:
        pytest.skip("needs a mount namespace, for a boot id of its own")
    alpha.stop()
    beta.stop()
    (box.path / "boot_id").write_text(f"{uuid.uuid4()}\n")
    mount = 'mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$@"'
    alpha.up(prefix=["unshare", "-rm", "sh", "-c", mount, "sh"])
    until(lambda: len(alpha.ids()) == 3)


def test_an_unknown_local_zone_is_a_mistake_only_where_it_matters(box):
    box.service("job", "true", schedules=[{"name": "local", "cron": "@daily"}])
    daemon = box.configure()
    daemon.launch(env={"TZ": "Europe/Nowhere"})
    assert daemon.process.wait() == 2 and "Europe/Nowhere" in daemon.log()
    daemon.up(env={"TZ": "CET-1CEST"}).stop()
    box.service("job", schedules=[RARE])
    daemon.up(env={"TZ": "Europe/Nowhere"})
    assert "Europe/Nowhere" in change(daemon, "add", "local", "--cron", "@daily", status=2)


@on_a_false_clock
def test_an_upgrade_of_the_zones_moves_the_times(box):
    def install(zone):
        shutil.copy("/usr/share/zoneinfo/Etc/" + zone, box.path / "new")
        (box.path / "new").replace(box.path / "Here")

    install("GMT+8")
    box.service("job", NOTE, schedules=[{"name": "kept", "cron": "0 9 * * *", "timezone": "Here"}])
    box.service("clock", "true", schedules=[{"name": "noon", "cron": "0 12 * * *"}])
    daemon = up_at(box.configure(), "2030-01-01T11:00", TZDIR=str(box.path), TZ="UTC")
    change(daemon, "add", "added", "--cron", "0 9 * * *", "--timezone", "Here")
    install("GMT+7")
    set_clock(box, "2030-01-01T12:00:01")
    daemon.result(until(daemon.ids)[0])
    assert datetime.fromisoformat(shown(daemon, "kept")["next"][0]).hour == 16
    set_clock(box, "2030-01-01T16:00:01")
    assert box.until_lines("times", 2) == ["2030-01-01T16:00:00.000Z"] * 2


@pytest.mark.parametrize("library, body", [
    (python_programs, """
        def use():
            client = rouse.Client()
            client.add_schedule("job", "mine", "0 0 29 2 *", 7, timezone="UTC", jitter="1m")
            client.pause_schedule("job", "mine")
            [listed] = client.schedules("job", "mine")
            client.resume_schedule("job", "mine")
            result = client.wait(client.run_schedule("job", "mine"))
            ids = client.backfill_schedule("job", "mine", 0, 1e8)
            client.remove_schedule("job", "mine")
            return [listed["paused"], listed["jitter"], result, ids, [*client.schedules()]]
        return ctx.step("use", use)"""),
    (node_programs, """
        return ctx.step("use", async () => {
          const client = new Client();
          await client.addSchedule("job", "mine", "0 0 29 2 *",
                                   { input: 7, timezone: "UTC", jitter: "1m" });
          await client.pauseSchedule("job", "mine");
          const listed = (await client.schedules({ type: "job", name: "mine" }).next()).value;
          await client.resumeSchedule("job", "mine");
          const result = await client.wait(await client.runSchedule("job", "mine"));
          const ids = await client.backfillSchedule("job", "mine", new Date(0), new Date(1e11));
          await client.removeSchedule("job", "mine");
          const left = [];
          for await (const each of client.schedules()) left.push(each);
          return [listed.paused, listed.jitter, result, ids, left];
        });"""),
], ids=["python", "node"])
def test_a_client_changes_schedules(box, library, body):
    box.service("job", "rouse input")
    daemon = library.serve(box, body)
    assert json.loads(daemon.result(daemon.start("flow"))) == [
        True, 60_000, 7, ["job-mine-19720229T000000Z"], []]


def test_a_reboot_job_that_skips_what_it_missed_waits_for_a_boot_when_a_reload_adds_it(box):
    def at_boot(name, missed):
        return {"name": name, "cron": "@reboot", "missed": missed}

    box.service("first", "true", schedules=[at_boot("first", "skip")])
    daemon = box.daemon()
    until(lambda: len(daemon.ids()) == 1)
    box.service("job", "true", schedules=[at_boot("late", "skip"), at_boot("eager", "once")])
    daemon.write_config()
    daemon.cli("reload")
    until(lambda: len(daemon.ids()) >= 2)
    daemon.stop()
    box.service("last", "true", schedules=[at_boot("last", "skip")])
    daemon.write_config()
    daemon.up()
    until(lambda: daemon.ids(type="last"))
    names = sorted(daemon.show(each)["started_by"]["name"] for each in daemon.ids())
    assert names == ["eager", "first", "last"]


def test_a_queued_instance_shows_no_timer(box):
    box.service("job", "rouse receive go", schedules=[{**RARE, "overlap": "queue"}])
    daemon = box.daemon()
    ids = [daemon.cli("schedule", "run", "job", "rare").stdout.strip() for _ in range(2)]
    queued = daemon.show(ids[1])
    assert "queued" in queued["reason"] and queued["next_timer"] is None
