"""The certificates example: a loop gains a step while its instances sleep."""

import json
import os
import re
import shutil

from harness import SOURCE, until

EXAMPLE = SOURCE / "examples/certificates"
SITES = [f"site-{number}" for number in range(1, 21)]
ROUNDS = ["issue", "install", "issue", "verify", "install"]


def requests(box, site):
    return [line.split()[0] for line in box.lines("ledger") if line.endswith(f" {site}.example")]


def until_asleep(box, daemon, lines):
    until(lambda: len(box.lines("ledger")) == lines * len(SITES))
    for site in SITES:
        daemon.until_unloaded(site)


def check(daemon, *words, status):
    return json.loads(daemon.cli("check", "renew", *words, "--json", status=status).stdout)


def test_sleeping_instances_take_a_patched_step_and_check_catches_a_bare_one(box):
    shutil.copytree(EXAMPLE, box.path, dirs_exist_ok=True)
    box.service("renew", strict=True, unload_after=0)
    daemon = box.daemon()
    for site in SITES:
        daemon.start("renew", site, f"{site}.example")
    until_asleep(box, daemon, 2)

    misfits = check(daemon, "--service", "careless.sh", status=1)["instances"]
    assert sorted(one["id"] for one in misfits) == sorted(SITES)
    assert all('"install"' in one["reason"] and '"verify"' in one["reason"] for one in misfits)
    report = check(daemon, "--service", "patched.sh", status=0)
    assert (report["checked"], report["instances"]) == (20, [])

    shutil.copy(box.path / "patched.sh", box.path / "renew.sh")
    daemon.cli("wake", "--type", "renew")
    until_asleep(box, daemon, 5)
    assert [requests(box, site) for site in SITES] == [ROUNDS] * 20
    assert daemon.ids(status="idle") == SITES
    assert daemon.ids(warned=True) == []

    # No instance is on the old path now, so the condition can go.
    assert check(daemon, "--service", "careless.sh", status=0)["instances"] == []


def test_the_walk_through_does_what_it_says(box):
    shutil.copytree(EXAMPLE, box.path, dirs_exist_ok=True)
    with (box.path / "roused.conf").open("a") as config:
        config.write('run_dir = "run";\n')
    [commands] = re.findall(r"```sh\n(.*?)```", (box.path / "README.md").read_text(), re.DOTALL)
    done = box.run(["sh", "-c", commands], env={
        "PATH": f"{box.build}/bin:{os.environ['PATH']}",
        "ROUSE_SOCKET": str(box.path / "run/rouse.sock")})
    assert done.stdout.count('asks for step "verify"') == 20
    assert done.stdout.endswith("".join(f"{step} site-1.example\n" for step in ROUNDS) + "0\n")
