"""What is particular to Python in a workflow. The conformance suite has the operations."""

import json

import pytest

from harness import until
from python_programs import serve


def outcome(daemon, data=""):
    return daemon.call("wait", instance=daemon.start("flow", "it", data))


def passes(box, body, **keys):
    """The workflow's own assertions hold."""
    reply = outcome(serve(box, body, **keys))
    assert reply["status"] == "completed", reply["reason"]


def test_a_failed_instance_has_the_traceback_without_the_library(box):
    reason = outcome(serve(box, """
        def charge():
            raise KeyError("card\\0\\udc80" + "x" * 5000)
        with ctx.scope("billing"):
            ctx.step("pay", charge)"""))["reason"]
    assert 'step "pay"' in reason and "KeyError: 'card" in reason
    assert 'flow.py", line' in reason and "in charge" in reason and "rouse/_" not in reason


def test_an_exception_raised_after_a_caught_failure_is_the_reason(box):
    reason = outcome(serve(box, """
        caught(ctx.step, "a", lambda: 1 / 0)
        sys.exit("as asked")"""))["reason"]
    assert "SystemExit: as asked" in reason and "in flow" in reason


def test_a_result_that_is_not_json_says_what_and_where(box):
    reason = outcome(serve(box, 'return {"tags": [1, {2}]}'))["reason"]
    assert ('the result of workflow "flow" cannot be serialized as JSON: '
            "value['tags'][1] is of type set") in reason


def test_a_message_that_is_not_json_names_the_way_on(box):
    daemon = serve(box, 'return ctx.receive("go")')
    daemon.send(daemon.start("flow", "a"), "go", "yes")
    lead = daemon.call("wait", instance="a")["reason"].splitlines()[0]
    assert "is not JSON" in lead and lead.endswith("rouse rerun ID --from go")
    assert "rouse rerun ID --from go" in daemon.cli("show", "a").stdout
    daemon.cli("rerun", "a", "--from", "go", "--id", "b")
    daemon.send("b", "go", '"yes"')
    assert "yes" in daemon.result("b")


def test_an_input_that_is_not_json_says_how_to_give_it(box):
    daemon = serve(box, "return input")
    daemon.start("flow", "a", data="world")
    lead = daemon.call("wait", instance="a")["reason"].splitlines()[0]
    assert "the input is not JSON: it begins 'world'" in lead and "start a new instance" in lead
    first, second = daemon.cli("show", "a").stdout.split("Next:\n")[1].splitlines()
    assert "rouse start flow --input " in first and "on the same input" in second
    saved = daemon.start("flow", data='\ufeff["é", 123456789012345678901234567890]\r\n')
    assert daemon.result(saved) == '["é",123456789012345678901234567890]'


def test_values_are_the_same_at_first_as_on_replay(box):
    daemon = serve(box, """
        every = bytes(range(256))
        assert ctx.step("json", lambda: (1, {2: "\\udc80"})) == [1, {"2": "\\udc80"}]
        assert ctx.step("bytes", bytearray, every, bytes=True) == every
        assert ctx.each("lines", ["a\\nb", None], lambda item: item) == ["a\\nb", None]
        assert ctx.each("none", [], print) == ctx.parallel("nothing", []) == []
        error = caught(ctx.step, "raises", int, "x")
        assert type(error) is rouse.Failed and error.error_name == "ValueError"
        note(error, error.error_message, ctx.now().isoformat(), ctx.random(), ctx.uuid(), "end")
        ctx.receive("go")""")
    instance = daemon.start("flow")
    daemon.until_unloaded(instance)
    daemon.send(instance, "go")
    daemon.result(instance)
    first, replayed = (box.path / "notes").read_text().split("end\n")[:-1]
    assert first == replayed and "invalid literal" in first


def test_an_output_that_cannot_be_recorded_is_not_tried_again(box):
    passes(box, """
        loop = []
        loop.append(loop)
        for value, words in [(float("nan"), "value is nan"), (loop, "contains itself"),
                             (b"x", "needs bytes=True"), ({(1,): 1}, "key of type tuple"),
                             ("x" * (16 << 20), "16 MiB")]:
            error = caught(ctx.step, "a", lambda: note("try") or value, retries=3)
            assert 'the output of step "a"' in str(error) and words in str(error), error""")
    assert len(box.lines("notes")) == 5


def test_classes_of_exceptions_decide_on_retries_and_doubt(box):
    daemon = serve(box, """
        def fail(*kinds):
            raise kinds[rouse.current_step().attempt - 1]()
        error = caught(ctx.step, "a", fail, OSError, KeyError, OSError, retries=5, backoff=0,
                       no_retry_on=LookupError)
        assert error.error_name == "KeyError"
        caught(ctx.step, "certain", fail, KeyError, once=True, failed_on=(KeyError,))
        ctx.step("doubtful", fail, OSError, once=True, failed_on=(KeyError,))""")
    reply = outcome(daemon)
    assert reply["status"] == "suspended" and 'in doubt: step "doubtful"' in reply["reason"]


def test_unloading_passes_through_except_exception(box):
    daemon = serve(box, """
        def wait():
            try:
                with ctx.scope("inner"):
                    return ctx.receive("go")
            except Exception:
                note("swallowed")
            finally:
                note("finally")
        return ctx.parallel("p", [wait])""")
    instance = daemon.start("flow")
    daemon.until_unloaded(instance)
    assert box.lines("notes") == ["finally"]
    daemon.send(instance, "go", "1")
    assert daemon.result(instance) == "[1]"


def test_code_that_swallows_its_unloading_can_do_nothing_more(box):
    daemon = serve(box, """
        try:
            return ctx.receive("go")
        except BaseException:
            try:
                ctx.step("late", note, "ran")
            except rouse.Unloaded:
                return "wrong" """)
    instance = daemon.start("flow")
    daemon.until_unloaded(instance)
    daemon.send(instance, "go", "1")
    assert daemon.result(instance) == "1" and not box.lines("notes")


def test_scopes_and_branches_raise_as_python_does(box):
    passes(box, """
        def block():
            with ctx.scope("own"):
                ctx.step("a", int, undo=lambda output: note("undone", output))
                raise KeyError("mine")
        assert type(caught(block)) is KeyError and open("notes").read() == "undone 0\\n"

        def stubborn():
            with ctx.scope("late", timeout=0.001):
                while True:
                    assert type(caught(ctx.receive, "never")) is rouse.Interrupted
        assert type(caught(stubborn)) is rouse.Timeout

        error = caught(ctx.parallel, "p", [lambda: ctx.sleep("1d"), lambda: 1 / 0])
        assert type(error) is rouse.Failed and type(error.__cause__) is ZeroDivisionError
        """, unload_after="never")


def test_a_step_can_stop_early(box):
    passes(box, """
        def long():
            note("began")
            rouse.current_step().sleep("1d")
        assert ctx.race("r", [lambda: ctx.step("long", long),
                              lambda: ctx.step("short", until, "notes") or "won"]) == "won"
        error = caught(ctx.step, "late", long, timeout="1ms")
        assert (error.status, error.error_name) == (124, "Timeout")""")


def test_mistakes_are_named_and_leave_the_connection_open(box):
    passes(box, """
        from concurrent.futures import ThreadPoolExecutor
        from datetime import timedelta
        for words, mistake in [
            ("NUL", lambda: ctx.bind("a\\0")),
            ("surrogate", lambda: ctx.bind("\\udc80")),
            ("retries is too large", lambda: ctx.step("a", int, retries=1 << 70)),
            ("labels is too large", lambda: ctx.start("flow", labels={"a": 1 << 70})),
            ("1 MiB", lambda: ctx.bind("x" * (1 << 20))),
            ("not a duration", lambda: ctx.sleep("3 months")),
            ("not a duration", lambda: ctx.sleep(timedelta(-1))),
            ("must end", lambda: ctx.sleep("never")),
            ("not a time", lambda: ctx.sleep_until("noon")),
            ("needs a function", lambda: ctx.step("a", 17)),
            ("must be a function", lambda: ctx.parallel("p", [None])),
            ("cannot hold other operations", lambda: ctx.step("a", ctx.sleep, 1)),
            ("own threads", lambda: ThreadPoolExecutor().submit(ctx.sleep, 1).result()),
            ("only for a step", rouse.current_step),
        ]:
            assert words in str(caught(mistake)), (words, caught(mistake))
        ctx.bind("\\\\u0000")""")


@pytest.mark.parametrize("size", [1, 4 << 20], ids=["small", "large"])
def test_many_runs_and_branches_share_one_connection(box, size):
    count = 40 if size == 1 else 3
    daemon = serve(box, f"""
        texts = ctx.each("e", range({count}), lambda n: ctx.step("s", lambda: str(n % 10) * {size}))
        return [input, [text[0] for text in texts if len(text) == {size}]]""", max_workers=1)
    instances = [daemon.start("flow", data=str(number)) for number in range(count // 2 + 1)]
    for number, instance in enumerate(instances):
        assert json.loads(daemon.result(instance)) == [number, [str(n % 10) for n in range(count)]]


def test_context_variables_reach_branches_and_not_the_next_instance(box):
    daemon = serve(box, """
        import contextvars
        user = globals().setdefault("user", contextvars.ContextVar("user", default=None))
        before = user.get()
        user.set(ctx.id)
        return [before, *ctx.parallel("p", [user.get])]""", idle_timeout="1h")
    for name in "ab":
        assert json.loads(daemon.result(daemon.start("flow", name))) == [None, name]


def test_a_lone_capital_m_is_no_unit(box):
    passes(box, 'assert "minutes or months" in str(caught(ctx.sleep, "1M"))')


def test_a_flood_of_lines_is_cut_short(box):
    daemon = serve(box, 'for _ in range(500): ctx.log.info("x" * 60000)')
    assert outcome(daemon)["status"] == "completed"
    until(lambda: "too much to log" in daemon.log(), "the warning")
    assert daemon.log().count("x" * 1000 + "\n") < 500


def test_a_folder_that_cannot_be_made_is_no_answer_for_the_workflow(box):
    reply = outcome(serve(box, """
        os.environ["ROUSE_FOLDERS"] = "/dev/null"
        caught(ctx.dir)""", max_attempts=1))
    assert reply["status"] == "suspended" and "cannot make its folder" in reply["reason"]


def test_a_scope_not_entered_and_a_client_outside_a_step_are_warned_of(box):
    daemon = serve(box, """
        client = rouse.Client()
        client.show(ctx.id)
        try:
            with ctx.scope("right"):
                ctx.step("tell", client.wake, ctx.id, undo=lambda _: client.wake(ctx.id))
                raise ValueError
        except ValueError:
            pass
        ctx.scope("wrong")
        client.send(ctx.id, "news")""")
    instance = daemon.start("flow")
    daemon.result(instance)
    scope, client = daemon.show(instance)["warnings"]
    assert scope["kind"] == "unawaited" and "scope('wrong') was never entered" in scope["message"]
    assert client["kind"] == "unrecorded" and "'send' was made outside a step" in client["message"]
