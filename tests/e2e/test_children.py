"""Children as handles. tests/e2e/test_conformance.py has the operations in each language."""

import json

import pytest


@pytest.mark.parametrize("unload_after", [0, "never"])
def test_a_call_is_retried_with_its_input_until_a_child_completes(box, unload_after):
    box.service("child", 'case $ROUSE_INSTANCE in *.try3) rouse input ;; *) exit 9 ;; esac')
    box.service("job", "rouse call child --input 17 --label a=b --retries 5 --backoff 1ms",
                unload_after=unload_after)
    daemon = box.daemon()
    assert daemon.result(daemon.start("job", "a")) == "17"
    listed = daemon.cli("list", "--parent", "a", "--label", "a=b", "--json").stdout.splitlines()
    assert [json.loads(line)["status"] for line in listed] == ["failed", "failed", "completed"]


def test_a_join_that_times_out_leaves_the_instance_and_a_later_one_gets_its_result(box):
    box.service("slow", "rouse receive go")
    box.service("job", """
        rouse scope brief --timeout 20ms -- rouse join other || echo "$?"
        rouse join nobody || echo "$?"
        rouse join "$ROUSE_INSTANCE" || echo "$?"
        rouse cancel-child other || echo "$?"
        rouse label stage=last
        rouse join other
    """, unload_after=0)
    daemon = box.daemon()
    daemon.start("slow", "other")
    daemon.until_shown(daemon.start("job", "a"), labels={"stage": "last"}, status="idle")
    daemon.cli("send", "other", "go", "--data", "done")
    assert daemon.result("a") == "124\n4\n5\n6\ndone"


def test_terminate_tree_reaches_past_an_instance_that_has_finished(box):
    box.service("leaf", "rouse receive never")
    box.service("middle", "rouse start leaf --id leaf")
    box.service("job", "rouse call middle --id middle; rouse call leaf --id called --retries 3")
    daemon = box.daemon()
    daemon.start("leaf", "stranger")
    daemon.until_shown(daemon.start("job", "a"), child_count=2)
    assert "middle, called" in daemon.cli("show", "a").stdout
    daemon.cli("terminate", "a", "--tree")
    assert daemon.ids(status="terminated") == ["a", "leaf", "called"]
