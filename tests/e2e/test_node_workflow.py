"""Workflows on the Node library: what is particular to JavaScript."""

import json
import re

import pytest

from harness import until
from node_programs import serve


def outcome(daemon, data=""):
    return json.loads(daemon.result(daemon.start("flow", data=data)))


def reason(daemon, data=""):
    reply = daemon.call("wait", instance=daemon.start("flow", data=data))
    assert reply["status"] == "failed"
    return reply["reason"]


def through_a_reload(daemon):
    """The result of an instance that is unloaded while it waits for "go"."""
    instance = daemon.start("flow", "one")
    daemon.until_shown(instance, waiting_for=["go"], owner=None)
    daemon.send(instance, "go")
    return json.loads(daemon.result(instance))


def test_an_unload_runs_neither_catch_nor_finally(box):
    daemon = serve(box, """
        await ctx.step("before", () => note("step"));
        try { await ctx.receive("go"); note("received"); }
        catch { note("caught"); }
        finally { note("finally"); }
        return "done";""")
    assert through_a_reload(daemon) == "done"
    assert box.lines("notes") == ["step", "received", "finally"]


def test_recorded_values_and_errors_are_the_same_on_replay(box):
    daemon = serve(box, """
        const error = await caught(ctx.step("fails", () => {
            throw Object.assign(new RangeError("no stock"), { code: "E_STOCK" });
        }));
        const date = await ctx.step("date", () => new Date(0));
        const seen = [await ctx.now(), await ctx.random(), await ctx.uuid(), date,
                      error instanceof Failed, error.cause.name, error.cause.message,
                      error.cause.code, error.message];
        note(JSON.stringify(seen));
        await ctx.receive("go");
        return seen;""")
    seen = through_a_reload(daemon)
    assert [json.loads(line) for line in box.lines("notes")] == [seen, seen]
    assert seen[0] > 1e12 and 0 <= seen[1] < 1 and len(seen[2]) == 36
    assert seen[3:8] == ["1970-01-01T00:00:00.000Z", True, "RangeError", "no stock", "E_STOCK"]


def test_the_logger_formats_as_the_console_does(box):
    daemon = serve(box, 'ctx.log.warn("%d of", 1, { rows: [2] }); return 0;')
    outcome(daemon)
    assert re.search(r"warning: flow \w+: 1 of { rows: \[ 2 \] }\n", daemon.log())


def test_a_reason_has_the_stack_of_what_was_thrown(box):
    daemon = serve(box, """
        function explode() { throw new TypeError("bad \\0 \\ud800 " + input); }
        if (input === "in a step") await ctx.step("a", explode);
        if (input === "later") await caught(ctx.step("a", () => { throw new Error("first"); }));
        explode();""")
    for where in ("at the top", "in a step", "later"):
        text = reason(daemon, json.dumps(where))
        assert "TypeError: bad " in text and where in text and "flow.mjs:6" in text
        assert "node_modules/rouse" not in text


def test_a_value_that_json_would_lose_is_refused_with_its_place(box):
    daemon = serve(box, """
        const loop = {}; loop.again = loop;
        const values = { map: { rows: [1, new Map()] }, big: 1n, nan: [NaN], loop,
                         bytes: Buffer.from("x"), huge: "x".repeat(17 << 20) };
        if (input === "result") return { send() {} };
        await ctx.step("a", () => (note(input), values[input]), { retries: 3 });""")
    wanted = {"map": 'step "a" cannot be serialized as JSON: value.rows[1] is of type Map',
              "big": "value is a bigint", "nan": "value[0] is NaN", "loop": "contains itself",
              "bytes": "needs { bytes: true }", "huge": "16 MiB",
              "result": "the workflow's result cannot be serialized as JSON: value.send is a func"}
    for name, text in wanted.items():
        assert text in reason(daemon, json.dumps(name))
    assert box.lines("notes") == list(wanted)[:-1], "such a step is not tried again"


def test_a_message_that_is_not_json_names_the_way_on(box):
    daemon = serve(box, 'return await ctx.receive("go");')
    daemon.send(daemon.start("flow", "a"), "go", "yes")
    lead = daemon.call("wait", instance="a")["reason"].splitlines()[0]
    assert "is not JSON" in lead and lead.endswith("rouse rerun ID --from go")
    assert "rouse rerun ID --from go" in daemon.cli("show", "a").stdout
    daemon.cli("rerun", "a", "--from", "go", "--id", "b")
    daemon.send("b", "go", '"yes"')
    assert "yes" in daemon.result("b")


def test_input_that_is_not_exact_json_says_so(box):
    daemon = serve(box, "return [input];")
    lead = reason(daemon, "hello").splitlines()[0]
    assert 'the input is not JSON: it begins "hello"' in lead and "start a new instance" in lead
    assert "is not JSON" in reason(daemon, b'"\xff"')
    assert "1234567890123456789, which JavaScript" in reason(daemon, '{"id":1234567890123456789}')
    for spaces in (0, 1, 15, 16):
        assert "JavaScript would round" in reason(daemon, " " * spaces + str(2 ** 53 + 1))
    exact = ['\\"1234567890123456789', 2 ** 53 - 1, 0.12345678901234568]
    assert outcome(daemon, "\ufeff" + json.dumps(exact) + "\r\n") == [exact]
    assert outcome(daemon) == [None]


def test_bytes_pass_unchanged(box):
    daemon = serve(box, """
        await ctx.set("kept", await ctx.step("copy", () => input, { bytes: true }));
        return ctx.get("kept", { bytes: true });""", "{ bytes: true }")
    data = bytes(range(256)) * 20000
    assert daemon.call("wait", instance=daemon.start("flow", data=data)).payload == data


def test_large_outputs_are_the_same_when_new_and_on_replay(box):
    daemon = serve(box, """
        const outputs = await Promise.all(["é", "x"].map((letter) =>
            ctx.step("large", () => ({ text: letter.repeat(5000) }))));
        const first = await ctx.step("join", () => outputs.map(({ text }) => text).join(""));
        await ctx.receive("go");
        return [outputs, first];""")
    texts = ["é" * 5000, "x" * 5000]
    assert through_a_reload(daemon) == [[{"text": text} for text in texts], "".join(texts)]


def test_a_bad_argument_is_an_error_and_leaves_the_connection_alone(box):
    daemon = serve(box, """
        const uses = [ctx.sleep("soon"), ctx.sleep("1h x"), ctx.sleep(-1), ctx.sleepUntil("noon"),
            ctx.step("a\\0", () => 1), ctx.step("\\ud800", () => 1), ctx.step("a"),
            ctx.step("x".repeat(2 << 20), () => 1), ctx.step("a", () => 1, { retries: 1e30 }),
            ctx.parallel("p", [Promise.resolve()]), ctx.start("flow", 1, { labels: { a: "\\0" } })];
        const errors = await Promise.all(uses.map(caught));
        await ctx.sleep(" 0.001 S 1ms");
        return errors.map((error) => error.status);""")
    assert outcome(daemon) == [2] * 11
    assert daemon.service("flow")["activations"] == 1


def test_a_scope_throws_what_its_body_threw_after_its_undos(box):
    daemon = serve(box, """
        const thrown = new RangeError("mine");
        const undo = (ctx, output) => ctx.step("release", () => note(`undo ${output.seat}`));
        assert.equal(thrown, await caught(ctx.scope("s", async (ctx) => {
            await ctx.step("book", () => ({ seat: 7 }), { undo });
            throw thrown;
        })));
        const failed = await caught(ctx.parallel("p", [
            (ctx) => ctx.receive("never"), () => { throw thrown; }]));
        assert(failed instanceof Failed && failed.cause === thrown);
        const late = await caught(ctx.scope("t", (ctx) => ctx.sleep("1d"), { timeout: 1 }));
        return late instanceof Timeout;""")
    assert outcome(daemon) is True
    assert box.lines("notes") == ["undo 7"]


def test_branches_give_their_values_again_on_replay(box):
    daemon = serve(box, """
        const values = [
            await ctx.race("r", [(ctx) => ctx.sleep("1d"), (ctx) => ctx.step("a", () => "won")]),
            await ctx.parallel("p", [() => 1, (ctx) => ctx.step("a", () => 2)]),
            await ctx.each("e", new Set(["a\\nb", "c"]), (ctx, item, i) => item + i, { limit: 1 }),
            await ctx.each("none", [], () => 1)];
        await ctx.receive("go");
        return values;""")
    assert through_a_reload(daemon) == ["won", [1, 2], ["a\nb0", "c1"], []]


def test_promise_all_overlaps_steps_and_replays_them(box):
    daemon = serve(box, """
        const gates = [0, 1, 2].map(() => { let open; const p = new Promise((r) => (open = r));
                                            return Object.assign(p, { open }); });
        gates[2].open();
        const backwards = (i) => async () => { await gates[i]; note(i); gates[i - 1]?.open();
                                               return i; };
        const same = await Promise.all([0, 1, 2].map((i) => ctx.step("same", backwards(i))));
        const chains = await Promise.all([3, 4].map(async (i) => {
            let sum = await ctx.step("first", () => i);
            for (const _ of [1, 2]) sum = await ctx.step(`add ${i}`, () => sum + i);
            return sum;
        }));
        const again = await Promise.allSettled([
            ctx.step("same", () => 5), ctx.step("same", () => { throw new Error(); })]);
        await ctx.receive("go");
        return [same, chains, again.map((each) => each.value)];""")
    assert through_a_reload(daemon) == [[0, 1, 2], [9, 12], [5, None]]
    assert box.lines("notes") == ["2", "1", "0"]


def test_a_failure_under_promise_all_can_be_caught(box):
    daemon = serve(box, """
        const fails = () => { throw new Failed("no", { status: 9 }); };
        return (await caught(Promise.all([ctx.receive("never"), ctx.step("a", fails)]))).status;""")
    assert outcome(daemon) == 9


@pytest.mark.parametrize("use, advice", [
    ('ctx.sleep("1d"); await ctx.now()', "while sleep was open"),
    ('await Promise.race([ctx.receive("m"), Promise.resolve()])', 'while receive "m" was open'),
    ('ctx.sleep("1d")', "Await every operation"),
    ('await ctx.step("a", () => ctx.sleep(1))', 'sleep began in the middle of step "a"'),
    ('await Promise.all([ctx.step("a", () => ctx.now()), ctx.sleep(1)])', "in the middle of"),
    ('await ctx.scope("s", () => ctx.sleep(1))', "must use the one that it was given"),
    ('await Promise.all([ctx.receive("m"), ctx.scope("s", async (inner) => {'
     'await inner.now(); await ctx.now(); })])', "must use the one that it was given"),
    ('ctx.sleep("1d"); await until("flow.mjs"); await new Promise((r) => setTimeout(r, 20));'
     'for (;;) await ctx.now().catch(() => {})', "belongs in a step"),
], ids=["forgotten", "race-with-other", "not-awaited", "in-step", "in-overlapping-step",
        "outer-context", "outer-context-later", "for-ever"])
def test_a_use_that_could_not_replay_fails_even_if_caught(box, use, advice):
    daemon = serve(box, f"try {{ {use}; }} catch {{}}", unload_after="never")
    text = reason(daemon)
    assert "ReplayError" in text and advice in text


def test_a_step_timeout_aborts_its_signal_and_counts_as_124(box):
    daemon = serve(box, """
        const error = await caught(ctx.step("hangs", async ({ signal, attempt }) => {
            note(`${attempt} ${(await aborted(signal)).name}`);
            signal.throwIfAborted();
        }, { timeout: "10ms", retries: 1, backoff: 1 }));
        return error.status;""")
    assert outcome(daemon) == 124
    assert box.lines("notes") == ["1 Timeout", "2 Timeout"]


@pytest.mark.parametrize("command, status", [("cancel", "cancelled"), ("terminate", "terminated")])
def test_ending_an_instance_aborts_the_signal_of_its_step(box, command, status):
    daemon = serve(box, """
        await ctx.step("long", async ({ signal }) => {
            note("began");
            note((await aborted(signal)).name);
        });
        note("went on");""")
    instance = daemon.start("flow")
    box.until_lines("notes")
    daemon.call(command, instance=instance)
    assert daemon.call("wait", instance=instance)["status"] == status
    daemon.until_dormant()
    assert box.lines("notes") == ["began", "Interrupted"]


def test_an_option_or_duration_that_cannot_be_meant_is_refused(box):
    daemon = serve(box, """
        const refusal = async (promise) => (await caught(promise)).message;
        for (const promise of [
            ctx.step("s", () => note("ran"), { onse: true }),
            ctx.scope("s", () => note("ran"), { onse: true }),
            ctx.race("s", [() => note("ran")], { onse: true }),
            ctx.each("s", [1], () => note("ran"), { onse: true }),
            ctx.call("flow", 1, { onse: true }),
            ctx.send(ctx.id, "m", 1, { onse: true }),
        ].map(refusal)) assert.match(await promise, /no option "onse"/);
        assert.match(await refusal(ctx.receive("m", "1s")), /are an object.*timeout/);
        assert.match(await refusal(ctx.sleep("never")), /a sleep must end/);
        assert.match(await refusal(ctx.sleep("1M")), /minutes or months/);
        return ctx.scope("s", (ctx) => ctx.sleep(20).then(() => "slept"), { timeout: null });""")
    assert outcome(daemon) == "slept"
    assert not (box.path / "notes").exists()


def test_a_flood_of_lines_is_cut_short(box):
    daemon = serve(box, 'for (let i = 0; i < 500; i++) ctx.log.info("x".repeat(60000)); return 1;')
    assert outcome(daemon) == 1
    until(lambda: "too much to log" in daemon.log(), "the warning")
    assert daemon.log().count("x" * 1000 + "\n") < 500
