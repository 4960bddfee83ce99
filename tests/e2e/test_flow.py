"""Branches, scopes and variables, as a script uses them."""

import pytest

from harness import until


def start(box, body, **keys):
    """A daemon that runs the script as "a", and unloads it at every wait."""
    box.service("job", body, **{"unload_after": 0, **keys})
    daemon = box.daemon()
    daemon.start("job", "a")
    return daemon


def until_waiting(daemon, *names):
    until(lambda: (shown := daemon.show("a"))["owner"] is None and shown["status"] == "idle"
          and sorted(shown["waiting_for"]) == sorted(names), f"a wait for {names}")


def test_branches_run_at_once_and_print_in_argument_order(box):
    gate = box.gate()
    daemon = start(box, """
        rouse parallel p 'rouse step a -- ./gate; echo one' 'rouse step a -- ./gate; echo two' \\
            'echo three'
    """)
    gate.reached(2)
    gate.open()
    assert daemon.result("a") == "one\ntwo\nthree\n"


@pytest.mark.parametrize("commands", ["'echo a' 'echo b'", "/bin/true /bin/true"])
def test_a_parallel_without_a_name_does_not_drop_its_first_branch(box, commands):
    daemon = start(box, f"rouse parallel {commands}")
    assert "needs a NAME" in daemon.cli("wait", "a", status=1).stderr


def test_branches_fill_a_list_in_the_same_order_on_replay(box):
    box.script("branch", """
        # Left begins first, but its step cannot end until right is in the list.
        rouse step same -- sh -c '[ $1 = right ] || : <turn; echo $1' - "$1" >>"list$ROUSE_FENCE"
        if [ "$1$ROUSE_FENCE" = right1 ]; then : >turn; fi
    """)
    daemon = start(box, """
        [ -p turn ] || mkfifo turn
        rouse parallel p './branch left' './branch right'
        rouse receive go
        [ "$ROUSE_FENCE" -gt 1 ] && cat list1 "list$ROUSE_FENCE"
    """)
    until_waiting(daemon, "go")
    daemon.until_dormant()
    daemon.send("a", "go")
    assert daemon.result("a").split() == ["right", "left"] * 2


def test_branches_that_all_wait_cost_no_process(box):
    daemon = start(box, "rouse parallel p 'rouse receive x' 'rouse receive y' 'rouse sleep 1h'")
    until_waiting(daemon, "x", "y")
    daemon.until_dormant()
    daemon.send("a", "y", "2")
    daemon.send("a", "x", "1")
    until_waiting(daemon)
    daemon.cli("wake", "a")
    assert daemon.result("a") == "12"


def test_the_second_branch_still_wins_its_race_after_a_reload(box):
    daemon = start(box, """
        rouse parallel p --any 'echo one; rouse receive x' 'echo two; rouse receive y'
        rouse receive go
    """)
    until_waiting(daemon, "x", "y")
    daemon.send("a", "y")
    until_waiting(daemon, "go")
    daemon.send("a", "x")
    daemon.send("a", "go")
    assert daemon.result("a") == "two\n"
    assert daemon.show("a")["unread"] == 1


def test_a_races_loser_is_undone_and_gives_its_messages_back(box):
    box.script("loser", """
        rouse step hold --undo 'rouse step free -- sh -c "echo freed >>notes"' -- true
        rouse receive m
        rouse receive never
    """)
    daemon = start(box, "rouse parallel p --any ./loser 'rouse receive win'; rouse receive m")
    daemon.send("a", "m", "kept")
    until_waiting(daemon, "never", "win")
    daemon.send("a", "win", "won ")
    assert daemon.result("a") == "won kept"
    assert box.lines("notes") == ["freed"]


def test_a_race_fails_only_when_every_branch_has(box):
    daemon = start(box, """
        rouse parallel p --any 'exit 3' 'rouse sleep 5ms; echo late'
        rouse parallel q --any 'echo lost; exit 4' 'rouse sleep 200ms; exit 4' || echo "$?"
    """)
    assert daemon.result("a") == "late\n4\n"


def test_a_failure_ends_a_siblings_wait_but_not_its_running_step(box):
    gate = box.gate()
    daemon = start(box, """
        rouse parallel p 'rouse receive fail; exit 7' \\
            'rouse sleep 1h || echo "sleep $?" >>notes' \\
            'rouse step slow -- sh -c "./gate; echo finished >>notes" || echo "step $?" >>notes' \\
            || echo "$?"
    """)
    gate.reached()
    daemon.send("a", "fail")
    assert box.until_lines("notes") == ["sleep 125"]
    assert daemon.show("a")["status"] == "executing"
    gate.open()
    assert daemon.result("a") == "7\n"
    assert box.lines("notes") == ["sleep 125", "finished", "step 125"]


def test_limit_holds_branches_back_and_none_starts_after_a_failure(box):
    box.script("branch", 'rouse receive "$1"; exit 9')
    daemon = start(box, 'seq 5 | rouse parallel p --each - --limit 2 -- ./branch || echo "$?"')
    until_waiting(daemon, "1", "2")
    daemon.send("a", "2")
    assert daemon.result("a") == "9\n"
    operations = daemon.history("a")["operations"]
    assert sorted(each["name"] for each in operations if each["kind"] == "receive") == ["1", "2"]


@pytest.mark.parametrize("later", [None, b"other\n"])
def test_a_list_is_recorded_so_its_file_may_go_or_change(box, later):
    hosts = box.path / "hosts"
    hosts.write_bytes(b"\xef\xbb\xbfa b\r\n\r\n$(false)\r\n\xff")
    daemon = start(box, """
        rouse parallel none --each /dev/null -- false
        rouse parallel p --each hosts -- printf '[%s]'
        rouse receive go
    """)
    until_waiting(daemon, "go")
    hosts.unlink()
    if later:
        hosts.write_bytes(later)
    daemon.send("a", "go")
    assert daemon.result("a") == "[a b][$(false)][\udcff]"


def test_hundreds_of_branches_run_at_once_under_a_low_descriptor_limit(box):
    gate = box.gate()
    daemon = start(box, """
        ulimit -Sn 64
        seq 200 | rouse parallel p --each - -- sh -c './gate; echo "$0"'
    """)
    gate.reached(200)
    gate.open()
    assert daemon.result("a").split() == [str(n) for n in range(1, 201)]


def test_a_scopes_timeout_ends_its_wait_and_only_the_scope_exits_124(box):
    daemon = start(box, """
        echo piped | rouse scope plain -- cat
        rouse scope s --timeout 20ms -- sh -c 'rouse receive never || { echo "$?"; exit 1; }' \\
            || echo "$?"
        rouse sleep 1ms
    """)
    assert daemon.result("a") == "piped\n125\n124\n"


def test_code_that_ignores_its_interruption_is_ended(box):
    daemon = start(box, """
        rouse scope s --timeout 1ms -- sh -c 'until x=$(timeout 1h rouse sleep 1h); do :; done' \\
            || echo "$?" >notes
        until rouse receive never; do :; done
    """, unload_after="never")
    assert box.until_lines("notes") == ["124"]
    daemon.until_shown("a", status="idle", waiting_for=["never"])
    daemon.cli("cancel", "a")
    daemon.until_shown("a", status="cancelled")


def test_a_variable_holds_any_text_and_replays_the_value_that_was_read(box):
    daemon = start(box, """
        rouse get x || echo "unset $?"
        for value in --help -- '' -1; do rouse set x "$value"; echo "[$(rouse get x)]"; done
        rouse receive go
    """)
    until_waiting(daemon, "go")
    assert daemon.cli("get", "x", "--instance", "a").stdout == "-1"
    assert daemon.cli("get", "x", "--instance=a", "--json").stdout == '{"name":"x","value":"-1"}\n'
    daemon.cli("get", "y", "--instance", "a", status=4)
    assert daemon.show("a")["fence"] == 1
    daemon.send("a", "go")
    assert daemon.result("a") == "unset 4\n[--help]\n[--]\n[]\n[-1]\n"


def test_synchronized_scopes_lose_no_update(box):
    box.script("add", 'n=$(rouse get n); rouse sleep 1ms; rouse set n "$((n + $1))"')
    daemon = start(box, """
        rouse set n 0
        seq 6 | rouse parallel p --each - -- rouse scope add --sync 'other, n' -- ./add
        rouse get n
    """)
    assert daemon.result("a") == "21"


def test_a_variable_that_branches_share_without_a_scope_is_named(box):
    daemon = start(box, "rouse parallel p 'rouse set total 1' 'rouse set total 2'")
    reason = daemon.cli("wait", "a", status=1).stderr
    assert "total" in reason and "synchronized" in reason


def test_an_atomic_scope_commits_everything_or_nothing(box):
    box.service("other", "rouse input")
    box.script("move", 'rouse set x "$1"; rouse start other --id "$1" >/dev/null; exit "$2"')
    daemon = start(box, """
        rouse scope good --atomic -- ./move kept 0
        rouse scope bad --atomic -- ./move dropped 3 || echo "$?"
        rouse sleep 1ms
        rouse get x
    """)
    assert daemon.result("a") == "3\nkept"
    assert daemon.ids(type="other") == ["kept"]


@pytest.mark.parametrize("line, words", [
    ("rouse scope a --sync x -- rouse scope inner --sync y -- true", ["inner", "synchronized"]),
    ("rouse scope a --sync '' -- rouse scope inner --atomic -- true", ["inner", "synchronized"]),
    ("rouse scope a --atomic -- rouse sleep 1s", ["sleep", "atomic"]),
    ("rouse scope a --atomic -- rouse receive answer", ["answer", "atomic"]),
    ("rouse scope a --atomic -- rouse call job", ["call", "atomic"]),
    ("rouse scope a --atomic -- rouse step pay --once -- true", ["pay", "atomic"]),
    ("rouse step a -- rouse parallel inner true", ["inner", "step"]),
    ("rouse scope deep -- " * 33 + "true", ["deep", "32"]),
    ("seq 10001 | rouse parallel wide --each - -- true", ["wide", "10000"]),
    ("rouse parallel p --each absent -- true", ["absent", "No such file"]),
    ("rouse parallel p -- echo hi", ["'CMD'"]),
    ("rouse parallel p --limit 0 true", ["--limit"]),
    ("rouse send a m --data-file absent", ["absent", "No such file"]),
    ("rouse continue --input-file absent", ["absent", "No such file"]),
    ("rouse start job --wait", ["rouse call"]),
    ("rouse step a --timeout 0 -- true", ["--timeout"]),
], ids=lambda value: value[:50] if isinstance(value, str) else "")
def test_a_misuse_is_refused_by_name_and_leaves_the_instance_whole(box, line, words):
    daemon = start(box, f"""
        {line} 2>>refusals || echo "$?"
        rouse sleep 1ms
        rouse step after -- echo whole
    """)
    assert daemon.result("a") == "2\nwhole\n"
    refusal = box.lines("refusals")[0].replace("10,000", "10000")
    assert all(word in refusal for word in words), refusal
