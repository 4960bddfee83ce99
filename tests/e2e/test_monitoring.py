"""Metrics, the sample alerts, `rouse top` and JSON logs."""

import json
import os
import re
import signal
import time

import pytest

from harness import SOURCE, until
from harness.web import Web

ALERTS = SOURCE / "examples/alerts"
ODD_TYPE = 'a "b" \\ é'


def scrape(daemon):
    return Web(daemon.status_socket).ask("GET", "/metrics").body.decode()


def samples(daemon):
    pairs = (line.rsplit(" ", 1) for line in scrape(daemon).splitlines() if line[0] != "#")
    return {name.removeprefix("rouse_"): float(value) for name, value in pairs}


def of(daemon, service_type):
    label = f'{{type="{service_type}"}}'
    return {name.removesuffix(label): value for name, value in samples(daemon).items()
            if name.endswith(label)}


def test_metrics_are_clean_and_are_those_of_the_manual_and_the_alerts(box):
    box.service(ODD_TYPE, "rouse step one -- true", service="odd.sh",
                schedules=[{"name": "rare", "cron": "0 0 29 2 *"}])
    daemon = box.daemon()
    daemon.result(daemon.start(ODD_TYPE))
    text = scrape(daemon)
    assert 'rouse_step_duration_seconds_bucket{type="a \\"b\\" \\\\ é",le="+Inf"} 1\n' in text
    checked = box.run(["promtool", "check", "metrics"], input=text)
    assert checked.stdout + checked.stderr == ""

    declared = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    manual = (SOURCE / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(rouse_\w+)`", manual, re.MULTILINE)) == declared
    used = re.findall(r"rouse_\w+", (ALERTS / "rules.yml").read_text())
    assert {name.removesuffix("_bucket") for name in used} <= declared


def test_the_sample_alerts_fire_when_they_should(box):
    box.run(["promtool", "check", "rules", ALERTS / "rules.yml"])
    box.run(["promtool", "test", "rules", ALERTS / "rules_test.yml"])


def test_steps_and_outcomes_are_counted_once_however_often_they_replay(box):
    box.service("job", """
        rouse step slow -- sleep 0.05
        rouse receive go
        rouse step check --retries 1 --backoff 1ms -- test "$(rouse input)" = good""")
    daemon = box.daemon()
    for name in ("good", "bad", "unwanted"):
        daemon.until_unloaded(daemon.start("job", name, name))
    daemon.send("good", "go"), daemon.send("bad", "go"), daemon.call("cancel", instance="unwanted")
    for name in ("good", "bad", "unwanted"):
        daemon.call("wait", instance=name)
    job = of(daemon, "job")
    assert (job["step_duration_seconds_count"], job["step_failures_total"]) == (6, 2)
    assert job["step_duration_seconds_sum"] >= 0.14 and job["runs_total"] >= 6
    assert {job[f"{end}_instances_total"] for end in ("completed", "failed", "cancelled")} == {1}
    assert 1 <= job["cold_start_duration_seconds_count"] <= job["activations_total"]
    assert job["run_crashes_total"] == job["worker_crashes_total"] == 0
    assert samples(daemon)["commit_duration_seconds_count"] >= 6


def test_crashes_and_failed_starts_are_counted(box):
    box.service("dies", "kill -KILL $$", max_attempts=1)
    box.service("held", "rouse receive go", unload_after="never")
    box.service("broken", "exit 1", kind="worker", rapid_fail={"count": 1, "interval": "1h"})
    daemon = box.daemon()
    daemon.until_shown(daemon.start("dies"), status="suspended")
    dies = of(daemon, "dies")
    assert (dies["run_crashes_total"], dies["suspended_instances"]) == (1, 1)

    daemon.until_shown(daemon.start("held"), status="idle")
    assert of(daemon, "held")["workers"] == of(daemon, "held")["loaded_instances"] == 1
    os.kill(daemon.service("held")["workers"][0]["pid"], signal.SIGKILL)
    until(lambda: of(daemon, "held")["worker_crashes_total"] == 1)

    daemon.start("broken")
    until(lambda: of(daemon, "broken")["service_failed"] == 1)
    until(lambda: of(daemon, "broken")["failed_starts_total"] == 1)


@pytest.mark.sqlite
def test_a_stuck_store_shows_with_the_leases_that_it_costs(box):
    box.service("held", "rouse receive go", unload_after="never")
    daemon = box.daemon(lease="1s")
    daemon.until_shown(daemon.start("held"), status="idle")
    with box.locked_store():
        until(lambda: of(daemon, "held")["lost_leases_total"] >= 1)
        until(lambda: samples(daemon)["store_up"] == 0)
    until(lambda: samples(daemon)["store_up"] == 1)


def test_the_backlog_has_a_size_an_age_and_a_past(box):
    box.service("job", "true")
    box.service("other", "true")
    daemon = box.daemon()
    daemon.call("drain")
    daemon.start("job", after=10**9)
    assert daemon.service("job")["backlog_age"] is None
    instances = [daemon.start("job") for _ in range(3)]
    until(lambda: of(daemon, "job")["backlog_age_seconds"] >= 1)
    assert of(daemon, "job")["backlog"] == 3 and of(daemon, "job")["backlog_age_seconds"] < 600
    daemon.call("drain", off=True)
    for instance in instances:
        daemon.result(instance)
    assert of(daemon, "job")["backlog"] == of(daemon, "job")["backlog_age_seconds"] == 0
    past = daemon.call("backlog").json()
    assert list(past["types"]) == ["job"] and len(past["types"]["job"]) == past["length"]
    assert (past["types"]["job"][0], max(past["types"]["job"])) == (0, 3)


def test_a_schedule_has_its_last_success_for_as_long_as_it_is_configured(box):
    box.service("job", "true", schedules=[{"name": "often", "cron": "@every 1s"},
                                          {"name": "rare", "cron": "0 0 29 2 *"}])
    began = time.time()
    daemon = box.daemon()
    name = 'schedule_last_success_timestamp_seconds{type="job",schedule="%s"}'
    assert began < until(lambda: samples(daemon).get(name % "often")) <= time.time()
    del box.services["job"]["schedules"][0]
    daemon.write_config()
    daemon.cli("reload")
    assert name % "often" not in samples(daemon) and samples(daemon)[name % "rare"] == 0


def test_top_puts_trouble_first_and_prints_once_into_a_pipe(box):
    box.service("able", "rouse step one -- true")
    box.service("waits", "true")
    box.service("zany", "rouse step pay --once -- false")
    daemon = box.daemon()
    daemon.result(daemon.start("able"))
    daemon.until_shown(daemon.start("zany"), status="suspended")
    daemon.call("drain")
    daemon.start("waits")
    title, heading, *lines = daemon.cli("top").stdout.strip().split("\n")
    rows = [dict(zip(heading.split(), line.split())) for line in lines]
    assert title.startswith("alpha: 3 services") and "draining" in title
    assert [(row["TYPE"], row["SUSPENDED"], row["BACKLOG"], row["DONE"]) for row in rows] == [
        ("zany", "1", "0", "0"), ("waits", "0", "1", "0"), ("able", "0", "0", "1")]


def test_a_json_log_has_an_object_on_each_line(box):
    box.service("job", r"printf 'odd \033[2J \377 \302\233 \"\n' >&2; exit 1")
    daemon = box.daemon(log_format="json")
    daemon.call("wait", instance=daemon.start("job", "j"))
    daemon.stop()
    assert daemon.log().isascii() and "\x1b" not in daemon.log()
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert all({"time", "level", "process", "message"} <= set(line) for line in lines)
    assert {line["process"] for line in lines} == {"activator", "host"}
    own = {line["level"]: line for line in lines if line.get("instance") == "j"}
    assert own["info"]["message"].startswith("odd \x1b[2J \\xff \x9b")
    assert own["info"]["type"] == "job"
    assert own["warning"]["message"].startswith("failed")
