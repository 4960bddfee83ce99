"""The payout example does what its README says."""

import os
import re
import shutil

from harness import SOURCE


def test_the_walk_through_pays_once_although_the_daemon_is_killed(box):
    shutil.copytree(SOURCE / "examples/payout", box.path, dirs_exist_ok=True)
    with (box.path / "roused.conf").open("a") as config:
        config.write('run_dir = "run";\n')
    [commands] = re.findall(r"```sh\n(.*?)```", (box.path / "README.md").read_text(), re.DOTALL)
    done = box.run(["sh", "-c", commands], env={
        "PATH": f"{box.build}/bin:{os.environ['PATH']}",
        "ROUSE_SOCKET": str(box.path / "run/rouse.sock")})
    quote, pay, notify = (line.split() for line in box.lines("ledger"))
    assert (quote[0], pay[0], notify[0]) == ("quote", "pay", "notify")
    assert "in doubt" in done.stderr
    assert done.stdout.endswith(f"{quote[4]} {pay[4]} treasury audit\n")
