"""No value or error is changed in silence in Python, and no code is recorded without running."""

import os
import subprocess

import pytest

from harness import ROUSED
from python_programs import PROGRAMS, PYTHON, declare, install, serve, write


def outcome(daemon, type="flow", data=""):
    return daemon.call("wait", instance=daemon.start(type, data=data))


def completed(daemon, type="flow", data=""):
    """Gives the kinds and messages of the warnings."""
    reply = outcome(daemon, type, data)
    assert reply["status"] == "completed", reply["reason"]
    return [(warning["kind"], warning["message"]) for warning in reply.get("warnings", [])]


def test_random_values_are_kept_or_reported_and_digests_are_the_same_in_every_process(box):
    install(box)
    env = {**os.environ, "PYTHONPATH": str(box.path)}
    first, second = (
        subprocess.check_output([PYTHON, PROGRAMS / "values.py", "rules"],
                                env={**env, "PYTHONHASHSEED": seed})
        for seed in "12")
    assert first == second and len(set(first.split())) > 250


@pytest.mark.parametrize("strict", [False, True])
def test_random_values_and_errors_are_the_same_on_replay(box, strict):
    declare(box, "values", program="values.py", strict=strict)
    daemon = box.daemon()
    instance = daemon.start("values", data="true" if strict else "false")
    daemon.until_unloaded(instance)
    daemon.send(instance, "go")
    reply = daemon.call("wait", instance=instance)
    assert reply["status"] == "completed", reply["reason"]
    first, replayed = box.lines("seen")
    assert first == replayed
    kinds = {warning["kind"] for warning in reply.get("warnings", [])}
    assert kinds == (set() if strict else {"value_changed"})


CHANGES = """
    def fill(rows):
        rows.append(1)
    for change in [lambda: ctx.step("rows", lambda: {"a": [0, (1,)]}),
                   lambda: ctx.step("fill", fill, []),
                   lambda: ctx.set("v", {1: "a", "1": "b"}),
                   lambda: ctx.each("e", [(1, 2), (3, 4)], len),
                   lambda: ctx.send(ctx.id, "m", {None: 1})]:
        try:
            change()
        except rouse.Error as error:
            note(ascii(str(error)))
    return "a", "tuple that leaves"
"""
CHANGED = ["""step "rows" is changed by JSON: value[""", 'argument 1 of step "fill" was changed',
           '"v" is changed by JSON: value has a key of type int',
           'item of "e" is changed by JSON: value is of type tuple', "key of type NoneType"]


def test_a_changed_value_is_a_warning(box):
    warnings = completed(serve(box, CHANGES))
    assert len(warnings) == len(CHANGED) and not box.lines("notes")
    for words in CHANGED:
        assert any(kind == "value_changed" and words in text for kind, text in warnings), words
    assert "value['a'][1] is of type tuple, and comes back as a list" in warnings[0][1]


def test_a_strict_service_refuses_a_changed_value(box):
    assert completed(serve(box, CHANGES, strict=True)) == []
    for words, line in zip(CHANGED, box.lines("notes"), strict=True):
        assert words in line and "service is strict" in line


def test_async_code_is_run_and_generators_are_refused(box):
    daemon = serve(box, """
        import asyncio
        async def work(word):
            await asyncio.sleep(0)
            note(word, rouse.current_step().attempt)
            return word
        async def branch(word):
            await asyncio.sleep(0)
            return ctx.step("inner", work, word)
        async def fail():
            raise KeyError("async")
        def lazy(*_):
            yield note("never")

        assert ctx.each("each", ["item"], branch) == ["item"]
        assert ctx.race("race", [lambda: branch("racer")]) == "racer"
        assert caught(ctx.step, "f", fail, cleanup=lambda: work("cleanup")).error_name == "KeyError"
        assert "generator" in str(caught(ctx.step, "s", note, "never", undo=lazy))
        assert "generator" in str(caught(ctx.each, "e", [1], lazy))
        ctx.step("hidden", int, undo=lambda _: lazy())
        with ctx.scope("scope", undo=lambda: branch("scope")):
            pass
        ctx.step("charge", str, "refund", undo=branch)
        raise ValueError""", unload_after="never")
    reply = outcome(daemon)
    assert box.lines("notes") == ["item 1", "racer 1", "cleanup 1", "refund 1", "scope 1"]
    assert reply["status"] == "suspended" and "must not be a generator" in reply["reason"]


def test_replay_always_catches_arguments_that_change(box):
    program = write(box, "check.py", """
        import uuid
        from rouse.testing import Daemon
        names = ["ann", "bob"]

        @rouse.workflow
        def random(ctx):
            ctx.step("create", str, uuid.uuid4())
            ctx.sleep(1)

        @rouse.workflow
        def reordered(ctx):
            for name in list(names):
                ctx.step("mail", lambda connection, name: name, object(), name)
            ctx.step("deploy", names.reverse)
            ctx.sleep(1)

        @rouse.workflow
        def sound(ctx):
            ctx.step("create", lambda *_: 0, ctx.uuid(), ctx.now(), {"a", "b"}, object(), ctx)
            ctx.sleep(1)

        with Daemon(random, reordered, sound, replay_always=True, roused=sys.argv[1]) as daemon:
            daemon.client.call(sound)
            for flow, words in [(random, 'step "create"'), (reordered, '(..., "bob")')]:
                error = caught(daemon.client.call, flow)
                assert error.code == "suspended" and words in error.reason, error""")
    subprocess.run([program, ROUSED], check=True, timeout=60)
