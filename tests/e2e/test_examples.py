"""The shell examples and the demo, run as they are shipped."""

import re
import shutil

import pytest

from harness import BUILD, SOURCE


def example(box, name, *types, **keys):
    shutil.copytree(SOURCE / "examples" / name, box.path, dirs_exist_ok=True)
    for service_type in types:
        box.service(service_type, **keys)
    return box.daemon()


def trace(box, name):
    daemon = example(box, "experiments", "experiment", service="experiments.sh",
                     unload_after="never",
                     environment=[f"UNIT_MS={600 if name.startswith('5') else 50}"])
    lines = daemon.result(daemon.start("experiment", data=name)).splitlines()
    assert all(re.match(r" ?\d+\.\d  ", line) for line in lines)
    return [line.split(maxsplit=1)[1] for line in lines]


def steady(events):
    return [event for event in events if not event.startswith("because")]


def test_scopes_on_one_variable_run_in_turn_and_a_throw_waits_for_the_call(box):
    assert steady(trace(box, "1-synchronized")) == [
        "left: call begins", "left: call returns", "right: call begins", "left: throws",
        "right: call returns", "caught: exit status 1"]


def test_one_variable_without_scopes_is_an_error(box):
    events = trace(box, "1-unsynchronized")
    assert "right: call begins" not in events
    assert "synchronized" in events[-1]


@pytest.mark.parametrize("name", ["2-synchronized", "2-unsynchronized", "3-references", "3-copies"])
def test_calls_overlap_without_a_common_variable(box, name):
    events = steady(trace(box, name))
    assert sorted(events[:2]) == ["left: call begins", "right: call begins"]
    assert events[2:] == ["left: call returns", "left: throws", "right: call returns",
                          "caught: exit status 1"]


@pytest.mark.parametrize("name", ["4-sleep", "4-receive"])
def test_a_throw_ends_a_wait(box, name):
    events = steady(trace(box, name))
    assert events[-2:] == ["left: throws", "caught: exit status 1"]
    assert "right: next statement" not in events


@pytest.mark.parametrize("name, wait", [("5-sleep", "sleeps"), ("5-receive", "receives")])
def test_a_timeout_ends_a_wait(box, name, wait):
    assert steady(trace(box, name)) == [f"right: {wait}", "caught: exit status 124"]


def test_a_timeout_is_raised_when_the_call_returns(box):
    assert steady(trace(box, "5-call")) == [
        "right: call begins", "right: call returns", "caught: exit status 124"]


def test_an_atomic_scope_that_times_out_is_rolled_back(box):
    assert steady(trace(box, "5-atomic"))[-2:] == ["caught: exit status 124", "x: rolled back"]


def actions(box):
    return [line.split()[0] for line in box.lines("ledger")]


def test_an_approved_order_is_shipped_by_a_child(box):
    daemon = example(box, "order", "order", "shipping")
    daemon.start("order", "o-1", "teapot")
    daemon.until_unloaded("o-1")
    daemon.send("o-1", "approval", "yes")
    result = daemon.result("o-1")
    receipt = next(line.split()[2] for line in box.lines("ledger") if line.startswith("charge"))
    assert result == f"shipped teapot, receipt {receipt}\n"
    assert sorted(actions(box)) == ["charge", "reserve", "ship"]

    tree = daemon.cli("history", "o-1").stdout.splitlines()
    column = {name: next(line.index(name) for line in tree if name in line)
              for name in ("parallel prepare", "step charge", "receive approval")}
    assert column["receive approval"] == column["parallel prepare"] < column["step charge"]


@pytest.mark.parametrize("answer, patience", [("no", "1d"), (None, "0.1")])
def test_an_order_that_is_not_approved_is_undone(box, answer, patience):
    daemon = example(box, "order", "order", "shipping",
                     environment=[f"APPROVAL_SECONDS={patience}"])
    daemon.start("order", "o-1", "teapot")
    if answer:
        daemon.send("o-1", "approval", answer)
    assert daemon.call("wait", instance="o-1")["status"] == "failed"
    assert sorted(actions(box)[:2]) == ["charge", "reserve"]
    assert sorted(actions(box)[2:]) == ["refund", "release"]


def versions(box):
    return {path.name: path.read_text().strip() for path in (box.path / "fleet").iterdir()}


def test_a_rolling_upgrade_waits_for_approval_after_four_hosts(box):
    daemon = example(box, "upgrade", "upgrade")
    hosts = box.lines("hosts.txt")
    daemon.start("upgrade", "u", "2.0")
    daemon.until_shown("u", waiting_for=["approval"], owner=None)
    assert versions(box) == dict.fromkeys(hosts[:4], "2.0")
    daemon.send("u", "approval", "yes")
    assert daemon.result("u").splitlines() == [f"{host} runs 2.0" for host in hosts]
    assert len(hosts) == 40


def test_a_rolling_upgrade_that_fails_is_rolled_back(box):
    daemon = example(box, "upgrade", "upgrade")
    (box.path / "broken").write_text("web-03\n")
    daemon.start("upgrade", "u", "2.0")
    outcome = daemon.call("wait", instance="u")
    assert outcome["status"] == "failed"
    assert "no space left" in outcome["reason"]
    assert versions(box) == dict.fromkeys(["web-01", "web-02", "web-04"], "1.0")


def test_a_fan_out_gathers_every_branch(box):
    daemon = example(box, "fan-out", "fan-out")
    assert daemon.result(daemon.start("fan-out", data="100")) == "338350\n"


def test_the_demo_ends_with_every_step_run_once(box):
    told = box.run([SOURCE / "examples/demo/tour", BUILD, SOURCE / "docs"]).stdout
    assert "published/release-1.tar.gz: OK" in told
    assert told.endswith("Every step ran once.\n")
