"""Running steps outlive a restart, a killed host and a store that is away.

The steps wait for the test. ROUSE_STEP_SECONDS makes them last at least that long, and
ROUSE_OTHER_BUILD names a build folder to restart onto."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import BUILD, alive, until
from plans import LANGUAGES, Flow

LEASE = 1.5
PLAN = """
    main: parallel both left right
    left: step pay once=1
    right: scope inner
    inner: step copy
    pay: note pay begins; await go; value paid
    copy: note copy begins; await go; value copied"""


def install(box, daemon):
    """Gives the daemon programs of its own, so that they can be replaced."""
    daemon.build = box.path / "prefix"
    for folder in ("bin", "libexec"):
        shutil.copytree(BUILD / folder, daemon.build / folder)


def upgrade(daemon):
    other = Path(os.environ.get("ROUSE_OTHER_BUILD", BUILD))
    draft = Path(shutil.copy(other / "bin/roused", daemon.build / "roused.new"))
    return draft.replace(daemon.build / "bin/roused")


def kill_host(daemon):
    pid = daemon.host_pid()
    os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid), "the host to die")


def hold_the_store(box):
    with box.locked_store():
        time.sleep(2 * LEASE)


def running(daemon, instance):
    return sorted(each["name"] for each in daemon.show(instance)["running"])


@pytest.mark.parametrize("language", LANGUAGES)
def test_steps_run_once_through_a_restart_three_kills_and_an_outage(box, language):
    LANGUAGES[language](box)
    daemon = box.configure(sole_machine=True, lease=f"{LEASE}s")
    install(box, daemon)
    one = Flow(daemon.up(), PLAN)
    one.trace(2)
    end = time.monotonic() + float(os.environ.get("ROUSE_STEP_SECONDS", 0))

    program = upgrade(daemon)
    daemon.cli("restart")
    assert os.path.samefile(f"/proc/{daemon.process.pid}/exe", program)
    for _ in range(3):
        kill_host(daemon)
        until(lambda: running(daemon, one.id) == ["copy", "pay"], "the steps to be shown")
    hold_the_store(box)
    daemon.until_health("ok")
    time.sleep(max(0, end - time.monotonic()))

    one.note("go")
    assert one.result() == "paidcopied"
    assert sorted(one.trace()) == ["copy begins", "go", "pay begins"]
    assert [event for event in daemon.history(one.id)["events"] if event["event"] != "loaded"] == []


def test_a_schedule_misses_nothing_across_a_restart(box):
    gate = box.gate()
    box.service("long", "rouse step wait -- ./gate", stop_timeout="1h")
    box.service("tick", 'echo "$ROUSE_SCHEDULED_AT" >"tick-$ROUSE_INSTANCE"',
                schedules=[{"name": "often", "cron": "@every 1s", "overlap": "allow"}])
    daemon = box.daemon()
    daemon.start("long", "long")
    gate.reached()
    until(lambda: daemon.ids(type="tick"), "a first time")
    daemon.cli("restart")
    count = len(daemon.ids(type="tick")) + 2
    until(lambda: len(daemon.ids(type="tick", status="completed")) >= count, "two more times")
    assert daemon.call("schedules").json()["schedules"][0]["skipped"] == 0
    gate.open()
    daemon.result("long")
    assert len(gate.pids()) == 1


def test_a_step_that_ends_while_the_store_is_away_and_the_host_dies_is_recorded_once(box):
    gate = box.gate()
    box.service("pay", "rouse step pay --once -- sh -c './gate; echo paid; touch ended'")
    daemon = box.daemon(sole_machine=True, lease=f"{LEASE}s")
    daemon.start("pay", "one")
    gate.reached()
    host = daemon.host_pid()
    with box.locked_store():
        gate.open()
        until((box.path / "ended").exists, "the step to end")
        os.kill(host, signal.SIGKILL)
        time.sleep(LEASE)
    daemon.until_health("ok")
    assert (daemon.result("one"), len(gate.pids())) == ("paid\n", 1)


def test_a_terminate_from_another_machine_wins_over_a_hand_in(box):
    gate = box.gate()
    box.service("job", "rouse step one -- ./gate; rouse step two -- touch went-on")
    alpha = box.daemon()
    alpha.start("job", "one")
    gate.reached()
    beta = box.daemon("beta")
    host = alpha.host_pid()
    os.kill(host, signal.SIGSTOP)
    beta.call("terminate", instance="one")
    gate.open()
    os.kill(host, signal.SIGKILL)
    until(lambda: beta.show("one")["owner"] is None, "the lock to be released")
    assert beta.show("one")["status"] == "terminated"
    assert "completed" not in [each["state"] for each in beta.history("one")["operations"]]
    assert not (box.path / "went-on").exists()


def test_a_lapsed_lease_spares_only_the_steps_of_pinned_instances(box):
    pinned, free = box.gate("pinned"), box.gate("free")
    box.service("job", """
        name=$(rouse input)
        [ "$name" = free ] || rouse dir >/dev/null
        rouse step work -- "./$name"
    """, max_workers=1)
    daemon = box.daemon(lease="3s")
    for name in ("pinned", "free"):
        daemon.start("job", name, name)
    [spared], [ended] = pinned.reached(), free.reached()
    with box.locked_store():
        until(lambda: not alive(ended), "the step that another machine may take to be ended")
        time.sleep(1)
    assert alive(spared)
    pinned.open()
    free.open()
    daemon.until_health("ok")
    for name in ("pinned", "free"):
        daemon.result(name)
    assert (len(pinned.pids()), len(free.pids())) == (1, 2)


def test_a_sole_machines_expired_lock_is_left_until_recover_is_forced(box):
    gate = box.gate()
    box.service("job", "rouse step work -- ./gate")
    alpha = box.daemon(sole_machine=True, lease="300ms")
    alpha.start("job", "one")
    gate.reached()
    alpha.kill()
    beta = box.daemon("beta")
    until(lambda: beta.ids(expired=True) == ["one"], "the lease to lapse")
    assert beta.call("recover").json()["instances"] == []
    assert beta.call("recover", force=True).json()["instances"] == ["one"]
    gate.open()
    beta.result("one")
