"""`rerun`, and the past rounds that `history` gives."""

import json
import re

import pytest

from harness import Refused, until

NOTE = 'sh -c \'echo "$0 $ROUSE_STEP_KEY" >>ran; printf %s "$0"\''


def names(box):
    return [line.split()[0] for line in box.lines("ran")]


def rerun(daemon, step, *options, original="a"):
    return daemon.cli("rerun", original, "--from", step, *options).stdout.strip()


def test_a_rerun_has_the_input_journal_variables_and_labels_from_before_its_step(box):
    box.service("job", f"""
        rouse set early kept; rouse set both old; rouse label stage=one; rouse bind k
        first=$(rouse step first -- {NOTE} first)
        rouse step second -- {NOTE} second >/dev/null
        test ! -e hold || rouse receive go
        echo "$(rouse input) $first $(rouse get early) $(rouse get both) $(rouse get late || true)"
        rouse set both new; rouse set late x; rouse label stage=two; rouse label extra=1""")
    daemon = box.daemon()
    daemon.cli("start", "job", "--id", "a", "--input", "in")
    assert daemon.result("a") == "in first kept old \n"
    box.touch("hold")
    assert rerun(daemon, "second", "--id", "b") == "b"
    shown = daemon.until_shown("b", status="idle")
    assert (shown["labels"], shown["keys"], shown["rerun_of"]) == ({"stage": "one"}, ["k"], "a")
    assert sorted(shown["variables"]) == ["both", "early"]
    assert rerun(daemon, "second", "--id", "b") == "b"
    for original, words, status, message in [
        ("a", ["first", "--id", "b"], 5, "already exists"),
        ("a", ["second"], 5, 'has its key "k"'),
        ("b", ["second"], 5, "until it has finished"),
        ("a", ["absent"], 4, 'no step "absent"'),
        ("a", ["99999999999999999999"], 4, "no operation"),
    ]:
        assert message in daemon.cli("rerun", original, "--from", *words, status=status).stderr
    daemon.cli("delete", "a")
    daemon.send("b", "go")
    assert daemon.result("b") == "in first kept old \n"
    assert names(box) == ["first", "second", "second"] and len(set(box.lines("ran"))) == 3
    assert [each["name"] for each in daemon.history("b")["operations"]
            if each["kind"] == "step" and each.get("copied")] == ["first"]


def test_once_steps_need_force_and_only_the_copys_own_undos_run(box):
    box.service("job", f"""
        rouse step book --undo 'echo unbook >>ran' -- {NOTE} book
        rouse step pay --once --undo 'echo refund >>ran' -- {NOTE} pay
        rouse step ship -- test ! -e broken""")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    refusal = daemon.cli("rerun", "a", "--from", "book", status=5).stderr
    assert "--force" in refusal and "(pay)" in refusal and daemon.ids() == ["a"]
    box.touch("broken")
    forced = daemon.cli("rerun", "a", "--from", "pay", "--force", "--id", "b")
    assert 'the once step "pay" will run again' in forced.stderr
    daemon.until_shown("b", status="failed")
    assert names(box) == ["book", "pay", "pay", "refund"]
    assert "undos have run" in daemon.cli("rerun", "b", "--from", "ship", status=5).stderr
    daemon.until_shown(rerun(daemon, "ship", "--id", "c"), status="failed")
    (box.path / "broken").unlink()
    assert daemon.result(rerun(daemon, "ship", original="c")) == "bookpay"
    assert len(names(box)) == 4


def test_a_rerun_inside_a_branch_leaves_the_completed_branches(box):
    box.script("work", f'rouse step get -- {NOTE} "get$1"; rouse step put -- {NOTE} "put$1"')
    box.service("job", f"""
        rouse parallel both './work 0' './work 1' >/dev/null
        rouse step last -- {NOTE} last""")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    assert "both/1/put" in daemon.cli("rerun", "a", "--from", "put", status=2).stderr
    assert daemon.result(rerun(daemon, "both/1/put")) == "last"
    assert names(box)[5:] == ["put1", "last"]


def test_history_keeps_the_last_rounds_and_a_rerun_begins_in_the_last(box):
    box.service("loop", """
        n=$(rouse input)
        rouse step "step$n" -- true
        echo "was $(rouse get seen || true)"
        rouse set seen "$n"
        test "$n" = 5 || rouse continue --input $((n + 1))""", keep_rounds=2)
    daemon = box.daemon()
    daemon.cli("start", "loop", "--id", "a", "--input", "1")
    assert daemon.result("a") == "was 4\n" and daemon.show("a")["round"] == 5
    assert re.search(r"round:? +5\n", daemon.cli("show", "a").stdout)
    for number in (3, 4, 5):
        lines = daemon.cli("history", "a", "--round", number, "--json").stdout.splitlines()
        assert [(each["number"], each["name"]) for each in map(json.loads, lines)][:3] == [
            (1, f"step{number}"), (2, "seen"), (3, "seen")]
        assert len(lines) <= 4
    assert "round 3, with the input: 3" in daemon.cli("history", "a", "--round", 3).stdout
    for number in (2, 6):
        refusal = daemon.cli("history", "a", "--round", number, status=4).stderr
        assert "oldest that is kept is 3" in refusal
    with pytest.raises(Refused):
        daemon.call("history", instance="a", round=0)
    assert daemon.result(rerun(daemon, "step5")) == "was 4\n"


def test_a_successor_and_its_rerun_begin_with_the_variables_that_it_was_handed(box):
    box.service("job", """
        rouse step hold -- sh -c 'until [ -e go ]; do sleep 0.01; done'
        echo "was $(rouse get last || true)"
        rouse set last "$(rouse receive m)"
        """, on_unread="restart")
    daemon = box.daemon()
    for data in (b"1", b"2"):
        first = daemon.call("send", data, type="job", key="k", start=True, name="m")["instance"]
    box.touch("go")
    assert daemon.result(first) == "was \n"
    (successor,) = set(daemon.ids()) - {first}
    assert daemon.result(successor) == "was 1\n"
    copy = rerun(daemon, "hold", original=successor)
    daemon.send(copy, "m")
    assert daemon.result(copy) == "was 1\n"


def test_a_rerun_keeps_the_scheduled_time(box):
    box.service("job", 'rouse step a -- true; echo "$ROUSE_SCHEDULED_AT"',
                schedules=[{"name": "often", "cron": "@every 1s"}])
    daemon = box.daemon()
    original = until(lambda: daemon.ids(status="completed"))[0]
    copy = rerun(daemon, "a", original=original)
    assert daemon.result(copy) == daemon.result(original) != "\n"
    assert daemon.show(copy)["schedule"] == daemon.show(original)["schedule"]
