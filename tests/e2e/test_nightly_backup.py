"""The nightly backup example does what its README says."""

import json
import os
import re
import shutil

from harness import SOURCE


def test_the_walk_through_retries_undoes_alerts_and_then_succeeds(box):
    shutil.copytree(SOURCE / "examples/nightly-backup", box.path, dirs_exist_ok=True)
    config = box.path / "roused.conf"
    config.write_text(config.read_text().replace("BACKOFF=1s", "BACKOFF=1ms")
                      .replace("30 2 * * *", "30 2 29 2 */7") + 'run_dir = "run";\n')
    [commands] = re.findall(r"```sh\n(.*?)```", (box.path / "README.md").read_text(), re.DOTALL)
    done = box.run(["sh", "-c", commands], env={
        "PATH": f"{box.build}/bin:{os.environ['PATH']}",
        "ROUSE_SOCKET": str(box.path / "run/rouse.sock")})
    assert "Europe/Berlin" in done.stdout
    [alert] = map(json.loads, box.lines("alerts.jsonl"))
    assert 'step "upload" failed with status 1 after 4 tries' in alert["reason"]
    assert not list(box.path.glob("*.tar.gz"))
    [copy] = box.path.glob("offsite/*")
    assert done.stdout.endswith(f"offsite/{copy.name}\n")
    assert "notes.txt" in box.run(["tar", "-tf", copy]).stdout
