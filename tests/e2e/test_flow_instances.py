"""What a script does to other instances, and to its own: call, start, send, continue and keys."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import until


def test_a_call_prints_the_childs_result_and_fails_when_it_does(box):
    box.service("child", 'n=$(rouse input); rouse sleep 5ms; [ "$n" != bad ]; echo "got $n"')
    box.service("job", """
        rouse call child --input 17 --id kid --label role=kid
        rouse call child --input bad || echo "$?"
        rouse call nosuch || echo "$?"
    """)
    daemon = box.daemon(defaults={"unload_after": 0})
    assert daemon.result(daemon.start("job", "a")) == "got 17\n1\n4\n"
    assert len(daemon.ids(type="child")) == 2
    assert daemon.show("kid")["parent"] == "a"
    assert daemon.ids(labels={"role": "kid"}) == ["kid"]


def test_a_cancel_reaches_the_child(box):
    box.service("child", "rouse receive never")
    box.service("job", "rouse call child --id kid")
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    daemon.cli("cancel", "a")
    daemon.until_shown("a", status="cancelled")
    daemon.until_shown("kid", status="cancelled")


def test_starts_and_sends_take_effect_once_even_when_their_file_has_gone(box):
    box.service("sink", "rouse receive never")
    box.service("job", """
        sink=$(rouse start sink --input-file data)
        rouse send "$sink" m --data-file data
        seq 3 | rouse start sink --each - | wc -l
        rouse step plain -- rouse send "$sink" m
        rouse step tidy -- rm data
        rouse sleep 1ms
        rouse receive go
        echo "$sink"
    """, unload_after=0)
    (box.path / "data").write_text("12345")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), waiting_for=["go"], owner=None)
    daemon.send("a", "go")
    count, sink = daemon.result("a").split()
    assert (count, len(daemon.ids(type="sink"))) == ("3", 4)
    shown = daemon.show(sink)
    assert (shown["input"], [each["size"] for each in shown["inbox"]]) == ("12345", [5, 0])
    assert "m from a at" in daemon.cli("show", sink).stdout


def test_continue_starts_over_with_variables_and_unread_messages(box):
    box.service("job", """
        round=$(rouse get round) || round=0
        rouse set round "$((round + 1))"
        rouse step note -- sh -c 'echo "$0 $ROUSE_STEP_KEY" >>notes' "$(rouse input)"
        case $round in
            0) rouse receive go; rouse continue ;;
            1) rouse continue --input new ;;
            *) rouse receive kept; exit ;;
        esac
        echo unreachable >>notes
    """)
    daemon = box.daemon()
    daemon.start("job", "a", "old")
    daemon.send("a", "kept", "still here")
    daemon.send("a", "go")
    assert daemon.result("a") == "still here"
    inputs, keys = zip(*map(str.split, box.lines("notes")))
    assert inputs == ("old", "old", "new") and len(set(keys)) == 3
    assert [each["kind"] for each in daemon.history("a")["operations"]].count("step") == 1


def test_a_key_reaches_the_one_instance_that_bound_it(box):
    box.service("job", """
        rouse label 'customer=Zoë & co'
        rouse bind order-17 || { echo "$?"; exit; }
        rouse receive paid
    """)
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    assert daemon.result(daemon.start("job", "b")) == "5\n"
    assert daemon.ids(labels={"customer": "Zoë & co"}) == ["a", "b"]
    send = ("send", "--type", "job", "--key", "order-17", "paid", "--data", "in full")
    assert daemon.cli(*send).stdout == "a\n"
    assert daemon.result("a") == "in full"
    daemon.cli(*send, status=4)


def test_keyed_messages_that_race_an_instances_end_are_each_read_or_shown_unread(box):
    box.service("cart", """
        for _ in 1 2 3; do
            item=$(rouse receive item --timeout 2ms) || break
            echo "$item"
        done
    """)
    daemon = box.daemon()

    def send(number):
        answer = daemon.cli("send", "--type", "cart", "--key", "alice", "item", "--start",
                            "--data", number, "--json")
        return json.loads(answer.stdout)["id"]

    with ThreadPoolExecutor(3) as pool:
        receivers = list(pool.map(send, range(90)))
    until(lambda: set(daemon.ids(status="completed")) == set(receivers))
    for cart in set(receivers):
        read = [int(number) for number in daemon.result(cart).split()]
        assert len(set(read)) == len(read) and all(receivers[number] == cart for number in read)
        shown = daemon.show(cart)
        assert len(read) + shown["unread"] == receivers.count(cart)
        assert [each["kind"] for each in shown["warnings"]] == ["unread"] * (shown["unread"] > 0)
