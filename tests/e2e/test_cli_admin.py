"""The commands for logs, addresses and administration, against a daemon."""

import json
import os
import re
import select
import stat
import subprocess

from harness import PATIENCE, ROUSE, until

TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"


def logged(daemon, instance):
    lines = daemon.cli("logs", instance, "--json").stdout.splitlines()
    return [json.loads(line)["text"] for line in lines]


def follow(box, daemon, instance, **options):
    return box.spawn([ROUSE, "--socket", daemon.socket, "logs", instance, "-f"], **options)


def test_logs_prints_each_line_after_its_time_and_cannot_drive_the_terminal(box):
    box.service("job", r"""
        rouse step build --log -- printf 'a\tb\n\033[2J\n'
        echo result
    """)
    daemon = box.daemon()
    assert daemon.result(daemon.start("job", "a")) == "result\n"
    printed = daemon.cli("logs", "a").stdout
    assert re.fullmatch(rf"{TIME} \[build] a\tb\n{TIME} \[build] \\+x1b\[2J\n", printed,
                        re.I), printed
    assert logged(daemon, "a")[0] == "a\tb"
    assert daemon.cli("logs", "a", "--follow").stdout == printed
    daemon.cli("logs", "absent", "-f", status=4)


def test_logs_follows_to_the_last_line_and_prints_none_twice(box):
    box.service("job", """
        rouse step first --log -- echo one
        rouse receive go
        echo two >&2
    """)
    daemon = box.daemon()
    daemon.start("job", "a")
    with open(box.path / "followed", "w") as followed:
        follower = follow(box, daemon, "a", stdout=followed)
    box.until_lines("followed")
    daemon.send("a", "go")
    until(lambda: follower.poll() is not None, "logs -f to end")
    assert follower.returncode == 0
    assert [line.split(" ", 1)[1] for line in box.lines("followed")] == ["[first] one", "two"]


def test_logs_stops_following_when_nobody_reads(box):
    box.service("job", "rouse step first --log -- echo one; rouse receive go")
    daemon = box.daemon()
    daemon.start("job", "a")
    follower = follow(box, daemon, "a", stdout=subprocess.PIPE)
    assert select.select([follower.stdout], [], [], PATIENCE)[0]
    assert follower.stdout.readline().endswith(b" one\n")
    follower.stdout.close()
    until(lambda: follower.poll() is not None, "logs -f to end")


def test_reload_takes_a_new_file_of_services_dir_and_refuses_a_broken_one(box):
    (box.path / "services.d").mkdir()
    box.script("new.sh", "echo new")
    daemon = box.daemon(services_dir="services.d")
    dropin = box.path / "services.d/new.conf"
    dropin.write_text('services = ( { type = "new"; service = "new.sh"; } );\n')
    assert daemon.cli("reload").stdout == ""
    assert daemon.cli("start", "new", "--wait").stdout == "new\n"

    dropin.write_text('services = ( { type = "new"; service = "new.sh";\nrate = 5;\nusr = 1; } );')
    refusal = daemon.cli("reload", status=2)
    assert re.findall(f"^{dropin}:(\\d): ", refusal.stderr, re.M) == ["2", "3"]
    assert refusal.stdout == ""
    assert daemon.cli("start", "new", "--wait").stdout == "new\n"


def test_move_points_one_instance_or_a_type_at_the_current_program(box):
    box.script("v1", "rouse receive go; echo v1")
    box.script("v2", "rouse receive go; echo v2")
    box.service("job", service="v1")
    daemon = box.daemon()
    for name in "abcd":
        daemon.until_unloaded(daemon.start("job", name))
    box.service("job", service="v2", former_services=["v1"])
    daemon.write_config()
    daemon.cli("reload")

    daemon.send("a", "go")
    assert daemon.result("a") == "v1\n"
    daemon.cli("move", "a", status=5)
    assert daemon.cli("move", "b").stdout == "1\n"
    assert daemon.cli("move", "b").stdout == "0\n"
    assert json.loads(daemon.cli("move", "--type", "job", "--json").stdout) == {"moved": 2}
    for name in "bcd":
        daemon.send(name, "go")
        assert daemon.result(name) == "v2\n"


def test_recycle_replaces_the_workers(box):
    box.service("job", "echo done", min_workers=1)
    daemon = box.daemon()
    old = until(daemon.worker_pids, "a worker")
    assert json.loads(daemon.cli("recycle", "job", "--json").stdout) == {"type": "job"}
    until(lambda: (now := daemon.worker_pids()) and old[0] not in now, "a new worker")


def test_reset_tries_a_failed_service_again(box):
    box.service("job", rapid_fail={"count": 1, "interval": "1h"})
    daemon = box.daemon()
    daemon.start("job", "a")
    until(lambda: daemon.service("job")["state"] == "failed", "the service to fail")
    box.script("job.sh", "echo mended")
    daemon.cli("reset", "job")
    assert daemon.result("a") == "mended\n"


def test_an_unknown_type_is_not_found(box):
    daemon = box.daemon()
    for words in (["recycle"], ["reset"], ["move", "--type"]):
        assert "absent" in daemon.cli(*words, "absent", status=4).stderr


def test_drain_waits_for_running_steps_and_holds_new_work_until_it_is_off(box):
    gate = box.gate()
    box.service("job", "rouse step long -- ./gate; rouse step next -- echo next")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached(1)
    drain = box.spawn([ROUSE, "--socket", daemon.socket, "drain", "--wait"])
    until(lambda: "draining" in daemon.cli("status").stdout, "status to say so")
    daemon.start("job", "b")
    assert drain.poll() is None
    gate.open()
    until(lambda: drain.poll() == 0, "drain --wait to return")
    assert daemon.show("b")["fence"] == 0

    daemon.cli("drain", "--off")
    assert "draining" not in daemon.cli("status").stdout
    assert daemon.result("a") == daemon.result("b") == "next\n"


def test_higher_priority_runs_first_and_a_child_may_have_one(box):
    box.service("job", 'echo "$ROUSE_INSTANCE" >>order', max_running=1)
    box.service("parent", "rouse call job --id child --priority -7")
    daemon = box.daemon()
    daemon.cli("drain")
    for name, priority in (("low", "-5"), ("usual", "0"), ("high", "+5")):
        daemon.cli("start", "job", "--id", name, "--priority", priority)
    assert "1000000" in daemon.cli("start", "job", "--priority", "1000001", status=2).stderr
    daemon.cli("drain", "--off")
    assert box.until_lines("order", 3) == ["high", "usual", "low"]

    daemon.cli("start", "parent", "--wait")
    assert re.search(r"^priority +-7$", daemon.cli("show", "child").stdout, re.M)


def test_dir_is_private_outlives_a_restart_and_goes_when_the_instance_completes(box):
    box.service("job", """
        work=$(rouse dir)
        rouse step keep -- sh -c 'echo kept >"$1/file"; echo "$1" >folder' - "$work"
        rouse receive go
        cat "$(rouse dir)/file"
    """)
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    [folder] = box.lines("folder")
    assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700
    assert re.search(r"^pinned to +alpha$", daemon.cli("show", "a").stdout, re.M)
    daemon.restart()
    daemon.send("a", "go")
    assert daemon.result("a") == "kept\n"
    until(lambda: not os.path.exists(folder), "the folder to go")
