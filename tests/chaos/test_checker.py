"""The checker passes a sound run, and notices each way in which one can go wrong."""

import dataclasses

import pytest

from checker import Outcome, check

SOUND = """started a
run a 1 alpha
quote a 1 kq q1 9
run a 2 beta
quote a 2 kq q2 9
sent a yes
pay a 2 kp p2 q2 9
notify a 2 kn n2 q2 p2
completed a q2 p2 yes
"""
OUTCOME = Outcome("completed", ["q2", "p2", "yes"], 0, {"quote": "q2", "pay": "p2", "notify": "n2"})


def violations(more="", **changes):
    entries = [line.split() for line in (SOUND + more).splitlines()]
    return "\n".join(check(entries, {"a": dataclasses.replace(OUTCOME, **changes)}))


@pytest.mark.parametrize("more", [
    "",
    "notify a 3 kn n3 q2 p2",
    "frozen alpha\noverlap a 2-beta 1-alpha\nthawed alpha",
    "frozen alpha\nrun a 3 beta\nthawed alpha\noverlap a 3-beta 1-alpha",
    "frozen alpha\noverlap a 9-alpha 10-beta\nthawed alpha",
])
def test_what_is_allowed_passes(more):
    assert violations(more) == ""


@pytest.mark.parametrize("more, changes, named", [
    ("started b", {}, "start was lost"),
    ("sent a again", {}, "message was lost"),
    ("", {"unread": 1}, "doubled"),
    ("pay a 3 kp p3 q2 9", {}, "paid twice"),
    ("quote a 3 kq q3 9", {}, "ran again"),
    ("notify a 2 kn n9 q2 p2", {}, "ran again"),
    ("notify a 3 other n3 q2 p2", {}, "key of notify changed"),
    ("quote b 1 kq q1 9", {}, "one key"),
    ("run a 2 alpha", {}, "one fence"),
    ("overlap a 2-beta 1-alpha", {}, "two runs at once"),
    ("frozen beta\noverlap a 2-beta 1-alpha", {}, "two runs at once"),
    ("frozen alpha\nthawed alpha\noverlap a 2-beta 1-alpha", {}, "two runs at once"),
    ("", {"status": "executing"}, "executing again"),
    ("", {"recorded": {**OUTCOME.recorded, "quote": "q1"}}, "record changed"),
    ("", {"recorded": {**OUTCOME.recorded, "notify": "n7"}}, "never gave"),
    ("completed a q1 p2 yes", {}, "result changed"),
])
def test_a_violation_is_named(more, changes, named):
    assert named in violations(more, **changes)


def test_an_instance_whose_result_no_client_got_did_not_settle():
    assert check([["started", "a"]], {"a": OUTCOME}) == [
        "a: it did not settle in time, and is completed"]


def test_an_empty_ledger_proves_nothing():
    assert check([], {}) == ["nothing ran"]
