"""One load sees one text of its script and one release of its application."""

import pytest
from harness import until


def point(box, target):
    (box.path / "next").symlink_to(target)
    (box.path / "next").replace(box.path / "current")


def deploy(box, body, **keys):
    for version in "12":
        box.script(f"v{version}/job.sh", body.replace("VERSION", version))
        box.script(f"v{version}/helper", f"echo helper{version}")
    box.service("job", application="current", **keys)


@pytest.mark.parametrize("shell, extra", [
    ("/bin/sh", ""),
    ("/usr/bin/env bash", ': "${BASH_SOURCE[0]}"'),
    ("/bin/bash -e", "#" * 40000),
], ids=["sh", "bash_source", "long"])
def test_a_load_keeps_the_text_that_it_began_with(box, shell, extra):
    gate = box.gate()
    text = f"""#!{shell}
        . rouse.sh
        {extra}
        say() {{ echo "VERSION $1 ${{0##*/}}" >>said; }}
        main() {{
            rouse step wait --undo 'say undo' -- ./gate
            rouse step say -- say step
            rouse step pipe --sh 'say pipe | cat'
            rouse parallel p 'say branch'
            exit 1
        }}
        rouse_main main
    """
    box.service("job", text.replace("VERSION", "old"))
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    box.script("job.sh", text.replace("VERSION", "new"))
    gate.open()
    daemon.cli("wait", "a", status=1)
    daemon.cli("start", "job", "--wait", status=1)
    assert box.lines("said") == [f"{version} {place} job.sh" for version in ("old", "new")
                                 for place in ("step", "pipe", "branch", "undo")]


def test_a_script_that_is_overwritten_in_place_runs_on(box):
    gate = box.gate()
    box.service("job", "rouse step wait -- ./gate\n" + "#\n" * 8000 + "echo old")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    (box.path / "job.sh").write_text("#!/bin/sh\necho new\n")
    gate.open()
    assert daemon.result("a") == "old\n"


def test_a_load_stays_in_its_release_and_the_next_follows_the_link(box):
    gate = box.gate()
    deploy(box, """
        rouse step wait -- ../gate
        echo scriptVERSION $(rouse step a -- ./helper) $(rouse step b -- "${0%/*}/helper")
    """, idle_timeout="1h")
    point(box, "v1")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    point(box, "v2")
    gate.open()
    assert daemon.result("a") == "script1 helper1 helper1\n"
    daemon.start("job", "b")
    assert daemon.result("b") == "script2 helper2 helper2\n"


def test_a_reload_replaces_workers_only_if_a_link_was_switched(box):
    deploy(box, "echo VERSION", min_workers=1)
    point(box, "v1")
    daemon = box.daemon()
    [first] = until(daemon.worker_pids, "a worker")
    daemon.cli("reload")
    daemon.result(daemon.start("job"))
    assert daemon.worker_pids() == [first]
    point(box, "v2")
    daemon.cli("reload")
    until(lambda: first not in daemon.worker_pids(), "the worker to be replaced")


def test_a_pinned_instance_stays_on_the_release_of_its_start(box):
    deploy(box, """
        [ "$(rouse receive go)" != again ] || rouse continue
        echo scriptVERSION $(rouse step a -- ./helper)
    """, pin_release=True, unload_after=0)
    daemon = box.daemon()
    assert "cannot follow" in daemon.cli("start", "job", status=4).stderr
    point(box, "v1")
    for name in "old", "looping", "moved":
        daemon.start("job", name)
        daemon.until_unloaded(name)
    point(box, "v2")
    daemon.start("job", "new")
    daemon.cli("move", "moved")
    daemon.send("looping", "go", "again")
    for name, version in ("old", 1), ("new", 2), ("looping", 2), ("moved", 2):
        daemon.send(name, "go")
        assert daemon.result(name) == f"script{version} helper{version}\n"

    point(box, "/usr")
    assert "outside the site" in daemon.cli("start", "job", status=2).stderr
    assert "outside the site" in daemon.cli("reload", status=None).stderr


def test_a_successor_is_pinned_to_the_release_of_its_own_start(box):
    deploy(box, "rouse receive push; rouse receive go; echo VERSION",
           pin_release=True, on_unread="restart")
    point(box, "v1")
    daemon = box.daemon()
    first, _ = (daemon.call("send", type="job", key="k", start=True, name="push")["instance"]
                for _ in range(2))
    point(box, "v2")
    daemon.send(first, "go")
    assert daemon.result(first) == "1\n"
    point(box, "v1")
    (successor,) = set(daemon.ids()) - {first}
    daemon.send(successor, "go")
    assert daemon.result(successor) == "2\n"
