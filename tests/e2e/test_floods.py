"""A service that floods the log, or is reloaded without pause, takes only its share."""

import re

import pytest

from harness import until

pytestmark = pytest.mark.sqlite


def dropped(daemon, service_type):
    return sum(map(int, re.findall(rf"{service_type}: dropped (\d+) line", daemon.log())))


def test_a_scripts_flood_is_cut_off_and_a_neighbour_is_still_heard(box):
    box.service("loud", "yes chatter | head -n 5000 >&2", log_rate="100/h")
    box.service("wide", "yes $(printf %01024d 7) | head -n 50 >&2", log_rate="100/h")
    box.service("free", "yes unbounded | head -n 5050 >&2", log_rate="off")
    box.service("quiet", "echo whisper >&2", log_rate="100/h")
    daemon = box.daemon()
    for service_type in ("loud", "wide", "free", "free"):
        daemon.result(daemon.start(service_type))
    daemon.result(daemon.start("quiet", "quiet"))
    assert "whisper" in daemon.cli("logs", "quiet").stdout
    daemon.stop()
    counts = [daemon.log().count(word) for word in ("chatter", "0007\n", "unbounded", "whisper")]
    assert counts == [100, 25, 10100, 1]
    assert (dropped(daemon, "loud"), dropped(daemon, "wide")) == (4900, 25)


def test_a_workers_own_output_is_bounded_and_the_gap_is_told_unasked(box):
    box.service("loud", "yes chatter | head -n 5000; exec sleep 1000", kind="worker",
                log_rate="100/300ms", min_workers=1, stop_timeout="10ms", kill_grace="10ms")
    daemon = box.daemon()
    until(lambda: daemon.log().count("chatter") + dropped(daemon, "loud") == 5000)
    assert dropped(daemon, "loud") > 0


def test_reloads_that_outrun_the_workers_starts_do_not_pile_workers_up(box):
    gate = box.gate()
    box.service("job", "./gate", kind="worker", min_workers=1, max_workers=1, stop_timeout="10ms",
                kill_grace="10ms")
    daemon = box.daemon()
    gate.reached()
    for version in range(10):
        box.services["job"]["environment"] = [f"VERSION={version}"]
        daemon.write_config()
        daemon.call("reload")
    assert len(daemon.service("job")["workers"]) == 1
