"""What health and status say of a stop, a drain, and work that cannot run."""

import json
import os
import re
import signal

from harness import PATIENCE, until

STRANGER = {"user": 65534, "group": 65534, "extra_groups": []}


def test_a_stop_is_down_and_names_its_steps_only_to_those_who_may_read_them(box):
    box.service("job", "rouse step dump -- ./gate", stop_timeout="1h")
    gate = box.gate()
    daemon = box.daemon()
    daemon.start("job", "tonight")
    until(lambda: daemon.status()["running"], "the step to be noted")
    daemon.watched = False
    daemon.process.send_signal(signal.SIGTERM)
    daemon.until_health("down")
    assert daemon.health()["problems"] == [
        "the daemon is stopping, and begins no runs",
        "the stop waits for step 'dump' of instance 'tonight' (job)"]
    assert daemon.http("/health")[0] == daemon.http("/health/job")[0] == 503
    assert re.search("stopping.*tonight +dump, try 1", daemon.cli("status").stdout, re.S)
    assert "rouse_stopping 1\n" in daemon.http("/metrics")[1]
    assert daemon.show(daemon.start("job"))["held"] == "stopping"
    if os.geteuid() == 0:
        box.path.chmod(0o755)
        assert json.loads(daemon.http("/health", **STRANGER)[1])["problems"] == [
            "the daemon is stopping, and begins no runs"]
    gate.open()
    assert daemon.process.wait(PATIENCE) == 0


def test_a_drain_is_degraded_but_a_probe_still_succeeds(box):
    daemon = box.daemon()
    daemon.cli("drain")
    assert daemon.until_health("degraded") == ["this machine is draining, and begins no runs"]
    assert daemon.http("/health")[0] == 200
    daemon.cli("drain", "--off")
    assert daemon.health()["status"] == "ok"


def test_work_that_no_machine_can_run_is_degraded(box):
    box.service("job", "true")
    alpha = box.daemon()
    alpha.start("job", "a", after=3_600_000)
    beta = box.daemon("beta", services=[], detection_period="50ms")
    until(lambda: beta.status()["unresolved"], "beta to find the instance")
    assert beta.health()["status"] == "ok"
    alpha.stop()
    [problem] = beta.until_health("degraded")
    assert problem.startswith("instances of 'job' wait at an address that cannot run here: ")
    beta.cli("terminate", "a")
    beta.until_health("ok")


def test_a_script_that_crashes_at_every_load_is_degraded_before_it_is_suspended(box):
    box.service("job", "kill -KILL $$", max_attempts=1000)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.until_health("degraded") == [
        "service 'job' has 1 instance that crashes at every load"]
    daemon.until_shown("a", held="backoff")
    until(lambda: "1 crashing at every load" in daemon.cli("status").stdout)
    daemon.cli("terminate", "a")
    assert daemon.health()["status"] == "ok"


def test_a_script_that_keeps_crashing_is_degraded_also_while_it_is_tried_again(box):
    second, third = box.gate("second"), box.gate("third")
    box.service("job", "case $ROUSE_FENCE in 2) ./second ;; 3) ./third ;; esac; kill -KILL $$")
    daemon = box.daemon()
    daemon.start("job", "a")
    second.reached()
    assert daemon.health()["status"] == "ok"
    second.open()
    third.reached()
    assert daemon.health()["status"] == "degraded"


def test_a_sole_machine_is_degraded_while_another_is_up(box):
    alpha = box.daemon(sole_machine=True)
    assert alpha.health()["status"] == "ok"
    beta = box.daemon("beta")
    assert alpha.until_health("degraded") == [
        "sole_machine is set, but another machine is up: beta"]
    assert "machine beta is up" in alpha.cli("status").stdout
    assert beta.health()["status"] == "ok"
    beta.kill()
    alpha.until_health("ok")
