"""An instance keeps the address that it started with, and the store cannot choose what runs."""

import sqlite3
from contextlib import closing

import pytest

from harness import until


def version(name):
    return f"rouse receive go; echo {name} in ${{PWD##*/}}"


def unloaded(daemon, service_type, instance):
    return daemon.until_unloaded(daemon.start(service_type, instance))


def test_running_instances_stay_with_the_application_that_they_started_in(box):
    box.service("bill", version("one"), application="v1")
    daemon = box.daemon()
    assert unloaded(daemon, "bill", "old")["address"] == {
        "activation": "spawn", "site": "default", "application": "v1", "service": "bill.sh",
        "kind": "script"}
    box.service("bill", version("two"), application="v2")
    daemon.restart()
    unloaded(daemon, "bill", "new")
    daemon.send("old", "go")
    daemon.send("new", "go")
    assert (daemon.result("old"), daemon.result("new")) == ("one in v1\n", "two in v2\n")


def test_a_renamed_service_waits_until_it_is_listed_as_former(box):
    box.service("bill", version("one"), service="one.sh")
    daemon = box.daemon()
    unloaded(daemon, "bill", "old")
    box.service("bill", version("two"), service="two.sh")
    daemon.restart()
    daemon.send("old", "go")
    assert "former_services" in until(lambda: daemon.show("old")["problem"])
    assert daemon.ids(activatable=True) == ["old"]
    assert "one.sh" in daemon.service("bill")["reason"]

    daemon.send(daemon.start("bill", "new"), "go")
    assert daemon.result("new").startswith("two")

    box.services["bill"]["former_services"] = ["one.sh"]
    daemon.restart()
    assert daemon.result("old").startswith("one")


def test_an_instance_of_a_type_that_is_no_longer_declared_is_kept(box):
    box.service("gone", version("back"))
    box.service("other", "echo ok")
    daemon = box.daemon()
    unloaded(daemon, "gone", "a")
    declaration = box.services.pop("gone")
    daemon.restart()
    daemon.send("a", "go")
    assert "gone" in until(lambda: daemon.show("a")["problem"])
    assert daemon.result(daemon.start("other")) == "ok\n"
    box.services["gone"] = declaration
    daemon.restart()
    assert daemon.result("a").startswith("back")


@pytest.mark.sqlite
@pytest.mark.parametrize("column, value", [
    ("application", "../outside"),
    ("application", "app/../../outside"),
    ("application", "{box}/outside"),
    ("service", "../../outside/job.sh"),
    ("service", "other.sh"),
    ("site", "second"),
])
def test_a_stored_address_that_the_config_does_not_allow_runs_nothing(box, column, value):
    for name in ("outside/job.sh", "outside/app/job.sh", "site/app/other.sh"):
        box.script(name, f"touch {box.path}/ran")
    box.script("site/app/job.sh", "rouse receive go")
    box.service("job", application="app")
    daemon = box.daemon(sites={"default": "site", "second": "outside"})
    unloaded(daemon, "job", "a")
    daemon.stop()
    value = value.format(box=box.path)
    with closing(sqlite3.connect(box.store)) as store, store:
        assert store.execute(f"UPDATE addresses SET {column} = ?", [value]).rowcount == 1

    daemon.up().send("a", "go")
    assert value in until(lambda: daemon.show("a")["problem"])
    daemon.send(daemon.start("job", "b"), "go", "fine")
    assert daemon.result("b") == "fine"
    assert daemon.show("a")["status"] == "executing"
    assert not (box.path / "ran").exists()


def test_a_worker_started_by_hand_counts_as_live(box):
    box.service("job", "touch ran", kind="worker")
    daemon = box.daemon()
    worker = daemon.worker("job")
    daemon.start("job", "a", "in")
    run = worker.push("run")
    assert (run["instance"], run["type"], run["fence"], run.payload) == ("a", "job", 1, b"in")
    assert daemon.show("a")["owner"]["id"] == worker.owner
    worker.finish(run, b"out")
    assert daemon.result("a") == "out"
    assert daemon.service("job")["activations"] == 0


def test_a_worker_gets_only_instances_at_its_own_address(box):
    box.service("job", "echo script", application="v2")
    daemon = box.daemon()
    worker = daemon.worker("job", application="v1")
    assert daemon.result(daemon.start("job")) == "script\n"
    worker.call("health")
    assert worker.unclaimed == []


@pytest.mark.parametrize("fields, error", [
    ({"type": "nothing"}, "not_found"),
    ({"type": "job", "worker": "0" * 32}, "denied"),
    ({"type": "job", "application": ".."}, None),
    ({"type": "job", "service": "other.sh"}, None),
])
def test_a_worker_cannot_register_outside_the_config(box, fields, error):
    box.service("job", "true")
    daemon = box.daemon()
    refusal = daemon.client().ask("register", **fields)
    assert refusal["error"] == (error or refusal["error"])
    assert daemon.service("job")["workers"] == []
