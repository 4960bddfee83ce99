"""The same scenarios for every language, as the plans of tests/workers/README.md.

Each language is tried twice, on a daemon that its scenarios share: with spawned workers, and with a
reload after every operation and forked workers where it can fork. Async Python shares
most of its code with plain Python, so it is tried only in the second way."""

import grp
import itertools
import os
import pwd
import signal
import time
from pathlib import Path

import pytest

from harness import Sandbox, postgres, until
from plans import IDS, LANGUAGES, Flow, declare_async

DAY = 86400000


@pytest.fixture(scope="module", ids="-".join, params=[
    *itertools.product(LANGUAGES, ["plain", "replaying"]), ("async", "replaying")])
def daemon(request):
    language, mode = request.param
    if postgres.SHARED and language != "c":
        pytest.skip("only the host meets the store, so one language is enough on PostgreSQL")
    box = Sandbox()
    try:
        plain = mode == "plain"
        declare = declare_async if language == "async" else LANGUAGES[language]
        declare(box, idle_timeout="1h", max_workers=1, unload_after="never" if plain else 0,
                activation="spawn" if plain else "fork")
        yield box.configure().up(flags=[] if plain else ["--replay-always"])
        assert not (problems := box.check()), "\n".join([*problems, box.logs()])
    finally:
        box.close()


@pytest.fixture
def flow(daemon):
    return lambda blocks: Flow(daemon, blocks)


def test_a_stream_has_each_item_once_and_with_its_try(daemon):
    flow = Flow(daemon, """
        main: emit out a; step say retries=1; emit out z
        say: emit out $attempt; flaky 2""")
    flow.result()
    page = daemon.call("stream", instance=flow.id, name="out")
    assert page.payload == b"a12z"
    assert [item["try"] for item in page["items"]] == [None, 1, 2, None]


def test_a_trace_reaches_each_step_through_waits_and_children(daemon):
    parent = f"00-{'a1' * 16}-{'b2' * 8}-01"
    flow = Flow(daemon, f"""
        main: step say; receive go; call child
        child: step say; step spawn
        spawn: start last traced-{daemon.box.path.name}
        last: step say
        say: note $trace""", traceparent=parent)
    flow.reload_at("go")
    flow.send("go")
    flow.result()
    last = f"traced-{daemon.box.path.name}"
    daemon.result(last)
    [child] = daemon.show(flow.id)["children"]
    assert [daemon.box.lines(f"{each}.trace") for each in (flow.id, child, last)] == [[parent]] * 3


def test_a_reload_gets_the_same_answers_and_repeats_no_step(flow):
    before = time.time()
    one = flow("""
        main: step a; note $; now; note $; random; note $; sleep 1; try late; note $; receive go
        a: note ran; value café
        late: receive other timeout=1""")
    one.reload_at("go")
    one.send("go", "hello")
    assert one.result() == "hello"
    ran, *seen = one.trace()
    output, now, _, late = seen[-4:]
    assert (ran, output, late) == ("ran", "café", "124")
    assert seen.count(late) >= 2 and len(set(seen)) == 4
    assert before - 1 <= int(now) / 1000 <= time.time()


def test_outcomes_that_are_sent_ahead_replay_as_they_were_and_keep_their_undos(flow, daemon):
    one = flow("""
        main: note load; step a undo=back; set v $; label l x; emit out y; sleep 1; get v; note $
        main: try bad; note $; check other; note $; receive first; note $; scope inner; receive go
        inner: step b undo=back; note $; step c; note $; step a; note $; step c
        bad: step broken
        broken: note ran; fail 3
        a: value café
        b: value tea
        back: note undone $""")
    one.send("first", "hello")
    one.reload_at("go")
    daemon.call("cancel", instance=one.id)
    one.reason("cancelled")
    *_, last = "\n".join(one.trace()).split("load\n")
    assert last.split("\n") == ["café", "3", "none", "hello", "tea", "", "café",
                                "undone tea", "undone café"]
    assert one.trace().count("ran") == 1
    assert not daemon.show(one.id)["warning_count"]


def test_a_library_takes_an_outcome_from_the_load_without_asking(flow, daemon, request):
    if request.node.callspec.params["daemon"][0] in ("script", "async"):
        pytest.skip("a script asks for each outcome, and async code cannot `await` outside a step")
    one = flow("""
        main: deployed hold; step a; deployed tell; step b; receive go
        hold: note held; await on
        tell: note past""")
    one.reload_at("go")
    one.deploy()
    one.send("go")
    one.trace(1)
    host = daemon.host_pid()
    os.kill(host, signal.SIGSTOP)
    try:
        one.note("on")
        assert one.trace(3) == ["held", "on", "past"]
    finally:
        os.kill(host, signal.SIGCONT)
    one.result()


@pytest.mark.parametrize("option", ["retries=5", "every=1"])
def test_tries_are_numbered_and_share_a_key(flow, option):
    one = flow(f"main: step a {option}\na: note $attempt $key; flaky 3; value lucky")
    assert one.result() == "lucky"
    attempts, keys = zip(*map(str.split, one.trace()))
    assert attempts == ("1", "2", "3") and len(set(keys)) == 1


def test_a_failure_keeps_its_status_and_a_final_or_certain_one_is_not_tried_again(flow):
    one = flow("""
        main: try x; set x $; try y; set y $; get x; note $; get y; note $; step c
        x: step a retries=5
        y: step b once=1
        a: note a; fail 8
        b: note b; fail 9
        c: fail 7""")
    reason = one.reason()
    assert 'step "c"' in reason and "status 7" in reason and "as asked" in reason
    assert one.trace()[:2] == ["a", "b"] and set(one.trace()[2:]) == {"8", "9"}


def test_a_once_step_that_fails_is_in_doubt_and_runs_again_only_when_told(flow, daemon):
    one = flow("main: step pay once=1\npay: note paying; fail 1")
    for count in (1, 2):
        assert "as asked" in one.reason("suspended")
        assert one.trace() == ["paying"] * count
        daemon.call("resolve", instance=one.id, done=False)
    one.reason("suspended")


def test_a_step_cut_off_with_its_worker_runs_again_with_its_key(flow, daemon):
    one = flow("main: step a; step b\na: note a\nb: note $key; await go; value done")
    one.trace(2)
    [worker] = daemon.worker_pids()
    os.kill(worker, signal.SIGKILL)
    first, key, again = one.trace(3)
    one.note("go")
    assert (one.result(), first, again) == ("done", "a", key)


def test_children_are_joined_cancelled_and_called_again(flow, daemon):
    a, b, c = (f"kid{next(IDS)}" for _ in range(3))
    one = flow(f"""
        main: start good {a}; start idle {b}; join {a}; note $; dismiss {b}; join {b}; note $
        main: bind {a}; unbind {a}; try unbound; note $; recall bad {c}
        good: value fine
        idle: receive never
        unbound: unbind {a}
        bad: fail 3""")
    assert one.result() == f"{c}.try3 failed"
    assert list(dict.fromkeys(one.trace())) == ["fine", f"{b} cancelled", "4"]
    assert daemon.show(one.id)["children"] == [a, b, c, f"{c}.try2", f"{c}.try3"]


def test_continue_keeps_variables_labels_and_keys(flow, daemon):
    one = flow("""
        main: get x; set x $; label tier gold; bind $id; continue next
        next: receive go; get x""")
    daemon.until_shown(one.id, waiting_for=["go"], labels={"tier": "gold"})
    daemon.call("send", type="flow", key=one.id, name="go")
    assert one.result() == "unset"


def test_patched_is_false_where_an_instance_has_been_and_true_from_there_on(flow):
    one = flow("""
        main: scope early; deployed ask; receive go; deployed ask; receive more; deployed ask
        early: deployed ask
        ask: patched fix; note $""")
    one.reload_at("go")
    one.deploy()
    one.send("go")
    one.reload_at("more")
    one.send("more")
    assert one.result() == "new"
    assert one.trace()[:2] == ["old", "old"]
    assert one.trace()[-4:] == ["old", "old", "new", "new"]


def test_a_finished_undo_is_not_entered_again(flow):
    one = flow("""
        main: try guarded; receive go; get refunds
        guarded: scope pay
        pay: step charge undo=refund; fail 3
        refund: set refunds one; note refunded""")
    one.reload_at("go")
    entered = one.trace()
    one.send("go")
    assert (one.result(), one.trace()) == ("one", entered)
    assert entered


def test_a_cancel_under_changed_code_waits_for_the_undo_that_it_cannot_run(flow, daemon):
    one = flow("""
        main: deployed extra; step drain undo=undrain; receive go
        extra: step notify
        undrain: step restore
        restore: note restored""")
    one.reload_at("go")
    one.deploy()
    daemon.call("cancel", instance=one.id)
    assert 'step "drain"' in daemon.until_shown(one.id, needs_force=True)["reason"]
    (daemon.box.path / f"{one.id}.deployed").unlink()
    daemon.call("resume", instance=one.id)
    one.reason("cancelled")
    assert one.trace() == ["restored"]


def test_a_step_that_follows_a_cancel_is_reported_as_not_run(flow, daemon):
    one = flow("""
        main: try wait; step unlock
        wait: receive go""")
    one.reload_at("go")
    daemon.call("cancel", instance=one.id)
    one.reason("cancelled")
    [warning] = daemon.show(one.id)["warnings"]
    assert warning["kind"] == "not_run" and 'step "unlock"' in warning["message"]


def test_starts_sends_and_calls_take_effect_once(flow, daemon):
    before = len(daemon.ids())
    one = flow("""
        main: start peer peer; send peer hello hi; call child; set got $; try x; note $
        main: receive go; get got
        x: call broken
        peer: receive hello
        child: value born
        broken: fail 3""")
    one.reload_at("go")
    one.send("go")
    assert one.result() == "born" and "0" not in one.trace()
    assert daemon.result("peer") == "hi" and daemon.show("peer")["unread"] == 0
    assert len(daemon.ids()) == before + 4


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_undos_run_newest_first_with_their_steps_output(flow, daemon, ending):
    one = flow("""
        main: step a undo=back; scope s undo=unscope; step c undo=back; receive go; fail 1
        s: step b undo=back
        a: value A
        b: value B
        c: value C
        back: set undone $; sleep 1; step x; get undone; label $ undone
        x: note step
        unscope: step y
        y: note scope""")
    one.reload_at("go")
    if ending == "failed":
        one.send("go")
    else:
        daemon.call("cancel", instance=one.id)
    one.reason(ending)
    assert one.trace() == ["step", "scope", "step"]
    assert daemon.show(one.id)["labels"] == {"A": "undone", "C": "undone"}
    assert daemon.call("variable", instance=one.id, name="undone").payload.strip(b'"') == b"A"


@pytest.mark.parametrize("block", ["main", "work"])
def test_branches_are_undone_side_by_side_up_to_a_limit(flow, block):
    one = flow(f"""
        {block}: step first undo=last; each item 2 x y z; fail 1
        main: scope work
        item: step a undo=back
        back: step held
        held: note begins; await open
        last: step end
        end: note last""")
    assert one.trace(2) == ["begins", "begins"]
    one.note("open")
    one.reason()
    assert one.trace() == ["begins", "begins", "open", "begins", "last"]


def test_branches_give_their_values_in_order_and_keep_to_their_limit(flow):
    one = flow("""
        main: each item 1 x y z; parallel p late soon
        late: step a
        soon: step b
        a: await b; value A
        b: note b; value B
        item: step c; sleep 1; step d
        c: note begins
        d: note ends""")
    assert one.result() == "AB"
    assert one.trace() == [*["begins", "ends"] * 3, "b"]


def test_each_branch_has_its_item(flow):
    assert flow("main: each item 2 x y z\nitem: sleep 1; value $ ok").result() == "x oky okz ok"


def test_a_race_has_the_same_winner_on_replay_and_its_loser_is_undone(flow):
    one = flow("""
        main: race r hare tortoise; note $; receive go; try lost
        lost: race none bad bad
        hare: step a undo=back; receive hare
        tortoise: receive tortoise
        back: step b
        b: note undone
        bad: fail 5""")
    one.reload_at("hare")
    one.send("tortoise", "slow")
    one.reload_at("go")
    one.send("hare", "fast")
    one.send("go")
    assert one.result() == "5"
    assert one.trace()[0] == "undone" and set(one.trace()[1:]) == {"slow"}


def test_a_folder_outlives_a_reload(flow):
    one = flow("main: dir; note $; receive go; dir")
    one.reload_at("go")
    folder = Path(one.trace()[0])
    assert folder.is_dir() and folder.stat().st_mode & 0o777 == 0o700
    one.send("go")
    assert one.result() == str(folder)


def test_each_line_is_logged_once(flow, daemon):
    one = flow("""
        main: receive start; log began; step a; log stepped; parallel p done open; log last
        a: log in a step
        done: log branch began; step b; log branch ends
        open: receive first; scope s
        s: log scope began; receive second; log woke; receive third""")
    forced = "--replay-always" in daemon.process.args
    for name, line in [("start", None), ("first", "branch ends"), ("second", "scope began"),
                       ("third", "woke")]:
        until(lambda: forced or not line or line in one.logs(), str(line))
        one.reload_at(name)
        one.send(name)
    one.result()
    until(lambda: "last" in one.logs())
    assert f"flow {one.id}: last\n" in daemon.log()
    if forced:
        # A run is cut off at once: between a line and the next record, or with a line on its way.
        assert {"began", "stepped"} <= set(one.logs()) and one.logs().count("in a step") == 1
    else:
        assert one.logs() == ["began", "in a step", "stepped", "branch began", "branch ends",
                              "scope began", "woke", "last"]


# Running steps

def test_the_last_progress_is_shown_and_handed_to_the_next_try(flow, daemon):
    one = flow("""
        main: step a retries=1
        a: note $progress; progress early; progress row $attempt; await go; progress past $attempt
        a: flaky 2""")
    until(lambda: [(each["name"], each["attempt"], each["progress"])
                   for each in daemon.show(one.id)["running"]] == [("a", 1, "row 1")])
    one.note("go")
    one.result()
    assert one.trace() == ["none", "go", "past 1"] and daemon.show(one.id)["running"] == []


@pytest.mark.parametrize("option", ["stall", "timeout"])
def test_a_try_that_stalls_or_runs_out_of_time_is_stopped(flow, option):
    one = flow(f"main: try x\nx: step a {option}=100\na: progress begun; hang; note went on")
    assert (one.result(), one.trace()) == ("124", [])


def test_a_cleanup_follows_each_failed_try_and_no_other(flow):
    one = flow("""
        main: step a retries=5 cleanup=tidy
        a: note try $attempt; progress left $attempt; flaky 3
        tidy: note tidy $attempt $progress""")
    one.result()
    assert one.trace() == ["try 1", "tidy 1 left 1", "try 2", "tidy 2 left 2", "try 3"]


def test_a_cancel_now_stops_the_step_then_cleans_up_then_undoes(flow, daemon):
    one = flow("""
        main: step a undo=back; step b retries=5 cleanup=tidy; note went on
        b: note begins; hang
        tidy: note tidy
        back: step c
        c: note undone""")
    one.trace(1)
    daemon.call("cancel", instance=one.id, now=True)
    one.reason("cancelled")
    assert one.trace() == ["begins", "tidy", "undone"]


def test_steps_outlive_their_host_and_run_once(flow, daemon):
    one = flow("""
        main: parallel p left right
        left: step a once=1
        right: step b
        a: note begins; await go; value A
        b: note begins; await go; value B""")
    one.trace(2)
    os.kill(daemon.host_pid(), signal.SIGKILL)
    until(lambda: len(daemon.show(one.id)["running"]) == 2)
    one.note("go")
    assert (one.result(), one.trace()) == ("AB", ["begins", "begins", "go"])


def test_a_log_line_names_its_step(flow, daemon):
    one = flow("main: scope s\ns: step a\na: log hello; await go")
    # The step waits, since an unload at its end could come before its scope had passed the line on.
    lines = until(lambda: daemon.call("logs", instance=one.id).json()["lines"])
    one.note("go")
    one.result()
    assert [(line["text"], line["source"]) for line in lines] == [("hello", "s/a")]


# The five experiments. Left makes a blocking call, and throws once right's has begun.

BOTH = """
    main: try both
    both: parallel p left right
    left: {left}; step pause; fail 7
    right: receive right; {right}; step next
    l: {left_uses}step left-call
    r: {right_uses}step right-call
    left-call: note left begins; await left may return; note left returns
    pause: await right begins
    right-call: note right begins; await right may return; note right returns
    next: note next statement"""


def both(flow, left, right, left_uses="", right_uses=""):
    one = flow(BOTH.format(**locals()))
    assert one.trace(1) == ["left begins"]
    one.send("right")
    return one


def after_the_throw(one):
    """Right's call returns only once left's throw is on record. Gives the trace."""
    one.note("left may return")
    one.until_recorded(kind="branch", state="failed")
    assert one.daemon.show(one.id)["status"] == "executing"
    one.note("right may return")
    assert one.result() == "7"
    return [line for line in one.trace() if " may " not in line]


def test_1_scopes_on_one_variable_take_turns_and_a_throw_waits_for_the_call(flow):
    one = both(flow, "scope l sync=x", "scope r sync=x", "set x 1; ", "set x 2; ")
    one.until_recorded(kind="scope", name="r")
    assert after_the_throw(one) == ["left begins", "left returns", "right begins", "right returns"]


def test_1_one_variable_without_scopes_is_an_error(flow):
    one = flow("main: parallel p left right\nleft: set x 1\nright: set x 2")
    reason = one.reason()
    assert '"x"' in reason and "synchronized" in reason


@pytest.mark.parametrize("code", [
    ("scope l sync=x", "scope r sync=y", "set x 1; ", "set y 2; "),
    ("scope l", "scope r", "set x 1; ", "set y 2; "),
    ("step left-call", "step right-call"),  # both reach one object, the trace
    ("scope l", "scope r", "value mine; ", "value mine; "),
], ids=["2-synchronized", "2-unsynchronized", "3-references", "3-copies"])
def test_2_and_3_calls_overlap_without_a_common_variable(flow, code):
    one = both(flow, *code)
    one.trace(2)
    assert after_the_throw(one) == ["left begins", "right begins", "left returns", "right returns"]


@pytest.mark.parametrize("wait", [f"sleep {DAY}", "receive never"])
def test_4_a_throw_ends_a_wait(flow, wait):
    one = flow(f"""
        main: try both
        both: parallel p left right
        left: receive throw; fail 7
        right: {wait}; note next statement""")
    one.until_recorded(**{"name": "never"} if "never" in wait else {"kind": "sleep"})
    one.send("throw")
    assert (one.result(), one.trace()) == ("7", [])


@pytest.mark.parametrize("wait", [f"sleep {DAY}", "receive never"])
def test_5_a_timeout_ends_a_wait(flow, wait):
    one = flow(f"main: try timed\ntimed: scope s timeout=20\ns: {wait}; note next statement")
    assert (one.result(), one.trace()) == ("124", [])


@pytest.mark.parametrize("option, left", [("", "written"), (" atomic=1", "unset")])
def test_5_a_timeout_lets_a_call_return_and_rolls_back_an_atomic_scope(flow, daemon, option, left):
    one = flow(f"""
        main: try timed; label status $; get x
        timed: scope s timeout={DAY}{option}
        s: set x written; step call; note next statement
        call: note begins; await go; note returns""")
    one.trace(1)
    daemon.call("wake", instance=one.id)
    one.until_recorded(kind="scope", status=124)
    one.note("go")
    assert (one.result(), one.trace()) == (left, ["begins", "go", "returns"])
    assert daemon.show(one.id)["labels"] == {"status": "124"}


def test_several_names_come_in_order_of_arrival_and_a_check_does_not_wait(daemon):
    flow = Flow(daemon, """
        main: check c; note $; choose a b; note $; choose a b; note $; choose a b; note $; check c
    """)
    flow.reload_at("b")
    for name, data in ["c0", "b1", "a2", "b3"]:
        flow.send(name, data)
    assert flow.result() == "0"
    assert flow.trace()[-4:] == ["none", "b=1", "a=2", "b=3"]


def test_a_receive_chooses_whose_message_it_takes(daemon):
    user, group = pwd.getpwuid(os.geteuid()).pw_name, grp.getgrgid(os.getegid()).gr_name
    flow = Flow(daemon, f"""
        main: receive go; vet m absent; note $; vet m {group} second; note $; vet m {group}
    """)
    flow.send("m", "1")
    flow.send("go", "")
    assert (flow.result(), flow.trace()[-2:]) == (f"user:{user}:{group}", ["none", "none"])


def test_a_lock_admits_as_many_as_its_slots_and_refuses_to_be_taken_again(daemon):
    plan = """
        main: scope held lock=door slots=2
        held: try again; receive go
        again: scope inner lock=door slots=2
        inner: note entered"""
    flows = []
    for _ in range(2):
        flows.append(Flow(daemon, plan))
        flows[-1].reload_at("go")
    late = Flow(daemon, plan)
    daemon.until_shown(late.id, reason='waiting for the lock "door"')
    for each in (late, *flows):
        each.send("go", each.id)
    for each in (late, *flows):
        assert each.result() == each.id and each.trace() == []


def test_a_question_is_answered_rejected_timed_out_or_left_without_a_reply(daemon):
    server = Flow(daemon, "main: answer a yes; reject b no; try plain; note $; receive d\n"
                          "plain: answer c never")
    server.send("c")
    asker = Flow(daemon, f"""
        main: ask {server.id} a; note $; ask {server.id} b; note $; try slow; note $; try last
        slow: ask {server.id} unread timeout=1
        last: ask {server.id} d
    """)
    assert asker.result() == "5"
    assert asker.trace()[-3:] == ["yes", "rejected no", "124"]
    assert server.trace()[-1] == "5"
