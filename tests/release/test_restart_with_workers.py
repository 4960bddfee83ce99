"""Workers and clients of release 1.0 under `rouse restart`. They cannot rejoin, so it waits."""

import subprocess

import pytest

import released
from harness import PATIENCE, until
from plans import Flow

LIBRARIES = ("c", "python", "node")
PLAN = """
    main: step pay once=1
    pay: note pay begins; await go; value paid"""


@pytest.mark.parametrize("language", LIBRARIES)
def test_a_restart_waits_for_the_step_of_the_releases_worker(box, language):
    released.declare(box, language, stop_timeout="1m")
    daemon = box.daemon()
    one = Flow(daemon, PLAN)
    one.trace(1)
    host, client = daemon.host_pid(), daemon.client()
    request = client.post("restart")
    until(lambda: "restart waits" in daemon.log())
    assert daemon.host_pid() == host
    one.note("go")
    assert "error" not in client.reply(request)
    assert (one.result(), one.trace()) == ("paid", ["pay begins", "go"])


@pytest.mark.parametrize("language", LIBRARIES)
def test_a_restart_cuts_the_releases_step_off_after_stop_timeout(box, language):
    released.declare(box, language, stop_timeout="200ms", kill_grace="200ms")
    daemon = box.daemon()
    one = Flow(daemon, PLAN)
    one.trace(1)
    daemon.cli("restart")
    assert "in doubt" in daemon.until_shown(one.id, status="suspended")["reason"]
    assert one.trace() == ["pay begins"]


def test_the_releases_command_waits_through_a_restart(box):
    box.service("echo", "rouse receive word")
    daemon = box.daemon()
    daemon.start("echo", "one")
    command = [released.build() / "bin/rouse", "wait", "one"]
    with subprocess.Popen(command, env={"ROUSE_SOCKET": str(daemon.socket)},
                          stdout=subprocess.PIPE, text=True) as waiter:
        daemon.cli("restart")
        daemon.cli("send", "one", "word", "--data", "hello")
        assert waiter.communicate(timeout=PATIENCE)[0] == "hello"
