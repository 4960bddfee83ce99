"""Pausing a type."""

import json
import subprocess

from harness import ROUSE, until


def test_a_pause_outlives_a_restart_and_is_said_everywhere(box):
    box.service("job", "rouse receive go")
    daemon = box.daemon()
    daemon.cli("pause", "jbo", status=4)
    assert json.loads(daemon.cli("pause", "job", "--json").stdout)["changed"]
    daemon.start("job", "a")
    daemon.restart()
    daemon.send("a", "go", "kept")
    waiter = box.spawn([ROUSE, "--socket", daemon.socket, "wait", "a"],
                       stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert daemon.show("a")["held"] == "paused"
    assert daemon.service("job")["paused"]
    assert "paused" in daemon.cli("status").stdout
    assert "'job' is paused" in daemon.cli("health", status=1).stdout
    assert "rouse pause job --off" in waiter.stderr.readline()
    assert daemon.service("job")["activations"] == 0

    daemon.cli("pause", "job", "--off")
    assert waiter.communicate()[0].strip() == "kept"
    daemon.cli("health")


def test_a_pause_stops_a_workflow_that_starts_itself(box):
    box.service("chain", "rouse start chain")
    daemon = box.daemon()
    daemon.start("chain")
    until(lambda: len(daemon.ids(type="chain")) > 2)
    daemon.cli("pause", "chain")
    until(lambda: not any(worker["running"] for worker in daemon.service("chain")["workers"]))
    daemon.cli("terminate", "--type", "chain")
    daemon.cli("pause", "chain", "--off")
    assert daemon.ids(type="chain", status="executing") == []
