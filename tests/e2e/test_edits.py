"""Everyday edits under instances that wait: what `check` says of each, and what then happens."""

import json
import re

from harness import until
from harness.paths import SOURCE

BILLING = """
    rouse label plan=basic
    rouse step open --undo 'echo closed' -- true
    rouse sleep 14d
    rouse step charge --once -- true
    rouse receive paid
    rouse sleep 30d
    rouse step renew -- echo renewed"""


def billing(box, *places):
    """Starts an instance at each of the waits that are named: trial, unpaid or paid."""
    box.service("job", BILLING, unload_after=0)
    daemon = box.daemon()
    for place in places:
        daemon.start("job", place)
        daemon.until_unloaded(place)
        if place != "trial":
            daemon.cli("wake", place)
            daemon.until_shown(place, status="idle", waiting_for=["paid"])
        if place == "paid":
            daemon.send(place, "paid")
            daemon.until_shown(place, status="idle", waiting_for=[])
        daemon.until_unloaded(place)
    return daemon


def edit(box, daemon, old, new, status):
    """Returns what `check` says of each instance: its misfit, or its kinds of warning."""
    assert old in BILLING
    box.script("job.sh", BILLING.replace(old, new))
    report = json.loads(daemon.cli("check", "job", "--json", status=status).stdout)
    return {each["id"]: each["reason"] or [warning["kind"] for warning in each["warnings"]]
            for each in report["instances"]}


def test_a_dropped_sleep_does_not_end_the_next_one_early(box):
    daemon = billing(box, "unpaid")
    said = edit(box, daemon, "rouse sleep 14d", "", 1)
    assert 'goes past it and waits at receive "paid"' in said["unpaid"]
    daemon.send("unpaid", "paid")
    reason = daemon.until_shown("unpaid", status="suspended")["reason"]
    assert "has sleep for 14d, but the code asks for a sleep of 30d in another place" in reason
    daemon.cli("resume", "unpaid", "--accept-changes")
    daemon.until_shown("unpaid", status="idle")
    daemon.cli("wake", "unpaid")
    assert daemon.result("unpaid") == "renewed\n"


def test_an_added_sleep_is_caught_or_warned_of_and_a_cancel_gets_past_it(box):
    daemon = billing(box, "trial", "paid")
    said = edit(box, daemon, "rouse sleep 14d", "rouse sleep 1h; rouse sleep 14d", 1)
    assert said["trial"] == ["sleep_changed"] and "in another place" in said["paid"]
    daemon.cli("cancel", "paid")
    daemon.until_shown("paid", status="cancelled")


def test_a_sleep_whose_length_is_edited_keeps_its_end(box):
    daemon = billing(box, "trial", "unpaid")
    assert edit(box, daemon, "14d", "7d", 0) == {"trial": ["sleep_changed"]}
    daemon.cli("wake", "trial")
    (warning,) = daemon.until_shown("trial", status="idle", waiting_for=["paid"])["warnings"]
    assert "began for 14d keeps its end" in warning["message"]


def test_check_catches_a_dropped_step_and_warns_of_a_dropped_undo(box):
    daemon = billing(box, "paid")
    said = edit(box, daemon, "rouse step charge --once -- true", "", 1)
    assert 'has step "charge", but the code goes past it' in said["paid"]
    assert edit(box, daemon, "--undo 'echo closed'", "", 0) == {"paid": ["undo_dropped"]}


def test_a_label_may_be_dropped(box):
    daemon = billing(box, "paid")
    assert edit(box, daemon, "rouse label plan=basic", "", 0) == {}
    box.script("job.sh", BILLING.replace("rouse label plan=basic", "").replace(
        "rouse step renew", "rouse patched new; rouse step renew"))
    daemon.cli("wake", "paid")
    assert daemon.result("paid") == "renewed\n"


def test_a_broken_script_says_what_accepting_it_would_do(box):
    daemon = billing(box, "trial")
    assert "runs the undos" in edit(box, daemon, "rouse sleep 14d", "fi", 1)["trial"]


def test_sends_to_a_list_in_another_order_do_not_get_each_others_answers(box):
    loop = 'for peer in {}; do rouse send --type peer --key $peer --start m; rouse receive go; done'
    box.service("peer", "rouse receive never")
    box.service("job", loop.format("a b c"), unload_after=0)
    daemon = box.daemon()
    daemon.start("job", "j")
    daemon.send("j", "go")
    until(lambda: len(daemon.ids(type="peer")) == 2)
    daemon.until_unloaded("j")
    box.script("job.sh", loop.format("b c a"))
    daemon.send("j", "go")
    assert 'receiver of send "m" changed' in daemon.until_shown("j", status="suspended")["reason"]


def test_the_manuals_change_in_two_places_charges_old_and_new_instances_once(box):
    box.script("charge", "echo charged")
    box.service("job", "rouse sleep 14d; rouse step charge --once -- ./charge", unload_after=0)
    daemon = box.daemon()
    daemon.start("job", "old")
    daemon.until_unloaded("old")
    page = (SOURCE / "docs/changing.md").read_text()
    box.script("job.sh", re.search(r"```sh\n(early=no.*?)```", page, re.S)[1])
    daemon.start("job", "new")
    daemon.until_unloaded("new")
    for name in "old", "new":
        daemon.cli("wake", name)
        assert daemon.result(name) == "charged\n"
