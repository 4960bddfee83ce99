"""The payout example does what its README says."""

import os
import re
import shutil

from harness import SOURCE
from harness.web import free_port


def walk_through(box, number):
    shutil.copytree(SOURCE / "examples/payout", box.path, dirs_exist_ok=True)
    port = str(free_port())
    for name in ("roused.conf", "webhooks.conf", "deliver"):
        text = (box.path / name).read_text().replace("7480", port).replace(
            'store = "rouse.db";', f'store = "{box.store}"; run_dir = "run"; folders_dir = "kept";')
        (box.path / name).write_text(text)
    commands = re.findall(r"```sh\n(.*?)```", (box.path / "README.md").read_text(), re.DOTALL)
    return box.run(["sh", "-c", commands[number]], env={
        "PATH": f"{box.build}/bin:{os.environ['PATH']}",
        "ROUSE_SOCKET": str(box.path / "run/rouse.sock")})


def test_the_walk_through_pays_once_although_the_daemon_is_killed(box):
    done = walk_through(box, 0)
    quote, pay, notify = (line.split() for line in box.lines("ledger"))
    assert (quote[0], pay[0], notify[0]) == ("quote", "pay", "notify")
    assert "in doubt" in done.stderr
    assert done.stdout.endswith(f"{quote[4]} {pay[4]} treasury audit\n")


def test_webhooks_that_are_repeated_around_a_kill_pay_once(box):
    done = walk_through(box, 1)
    ledger = [line.split() for line in box.lines("ledger")]
    assert len({line[1] for line in ledger}) == 1
    assert [line[0] for line in ledger if line[0] != "quote"] == ["pay", "notify"]
    assert (done.stdout.count('"duplicate":false'), done.stdout.count('"duplicate":true')) == (3, 5)
    assert done.stdout.endswith('"treasury"} {"payout": "p-2", "by": "audit"}\n1\n')
