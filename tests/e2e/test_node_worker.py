"""A Node program as a worker, as a client, and as a test of its own workflows."""

import json
import signal
import subprocess

import node_programs
from harness import BUILD, PATIENCE, alive, until
from node_programs import LIBRARY, declare, serve, write

ECHO = 'await serve([workflow("flow", async (ctx, input) => input)]);'


def run(daemon, body, status=0):
    program = write(daemon.box, "main.mjs", body)
    return daemon.box.run([program], status, {"ROUSE_SOCKET": str(daemon.socket)})


def problem(box, body, **keys):
    """What `show` and `status` say of a program that cannot serve."""
    write(box, "flow.mjs", body)
    declare(box, "flow", program="flow.mjs", **keys)
    daemon = box.daemon()
    instance = daemon.start("flow")
    text = until(lambda: daemon.show(instance)["problem"], "a problem")
    until(lambda: daemon.service("flow")["reason"], "a reason")
    assert daemon.show(instance)["status"] == "executing"
    return text


def test_an_exception_at_import_is_shown(box):
    box.script("broken.mjs", '#!\nthrow new RangeError("no DATABASE_URL");')
    text = problem(box, 'import "./broken.mjs";' + ECHO)
    assert "RangeError: no DATABASE_URL" in text and "broken.mjs:2" in text


def test_a_workflow_that_the_program_lacks_is_shown(box):
    text = problem(box, ECHO.replace('"flow"', '"other"'))
    assert 'flow.mjs has no workflow for the service type "flow"; it has "other"' in text


def test_fork_activation_is_refused_with_the_reason(box):
    assert "Node cannot fork" in problem(box, ECHO, activation="fork")


def test_a_commonjs_worker_ends_when_retired_though_a_timer_is_set(box):
    box.script("flow.cjs", """
        #!/usr/bin/env node
        const { serve, workflow } = require("rouse");
        setInterval(() => {}, 1000);
        serve([workflow("flow", async (ctx, input) => [input, process.env.ROUSE_WORKER])])
            .then(() => require("fs").writeFileSync("notes", "cleaned up\\n"));""")
    declare(box, "flow", program="flow.cjs", stop_timeout="1h")
    daemon = box.daemon()
    assert daemon.result(daemon.start("flow", data="7")) == "[7,null]"
    daemon.until_dormant()
    assert box.lines("notes") == ["cleaned up"]


def test_a_worker_that_loses_the_daemon_ends_with_its_children(box):
    daemon = serve(box, """
        const { spawn } = await import("node:child_process");
        await ctx.step("a", async ({ attempt }) => {
            spawn("sh", ["-c", "sleep 1000 & echo $! >>notes; wait"], { detached: true });
            await until("never");
        });""")
    daemon.start("flow")
    grandchild = int(box.until_lines("notes")[0])
    daemon.kill()
    assert not alive(grandchild)


def start_application(box, body):
    box.service("flow", "exit 1", kind="worker")
    daemon = box.daemon()
    process = box.spawn([write(box, "app.mjs", body)], {"ROUSE_SOCKET": str(daemon.socket)})
    until(lambda: daemon.service("flow")["workers"], "the application to register")
    return daemon, process


def test_a_worker_in_an_application_stops_once_its_step_is_recorded(box):
    daemon, process = start_application(box, """
        const stop = new AbortController();
        process.once("SIGTERM", () => stop.abort());
        await serve([workflow("flow", async (ctx) => {
            await ctx.step("a", async () => { note("a"); await aborted(stop.signal); });
            await ctx.step("b", () => note("b"));
        })], { signal: stop.signal });
        note("stopped");""")
    instance = daemon.start("flow")
    box.until_lines("notes")
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["a", "stopped"]
    steps = daemon.history(instance)["operations"]
    assert [(step["name"], step["state"]) for step in steps] == [("a", "completed")]
    assert daemon.until_shown(instance, owner=None)["attempts"] == 0


def test_an_application_outlives_the_daemon(box):
    daemon, process = start_application(box, """
        const flow = workflow("flow", (ctx) => ctx.step("a", async ({ signal }) => {
            note("began");
            note((await aborted(signal)).code);
        }));
        note((await caught(serve([flow]))).code);""")
    daemon.start("flow")
    box.until_lines("notes")
    daemon.stop(signal.SIGKILL)
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["began", "unavailable", "unavailable"]


def test_mistakes_in_serving_by_hand_are_named(box):
    run(box.daemon(), """
        const flow = workflow("flow", async () => {});
        await assert.rejects(serve([flow]), { code: "not_found", message: /flow/ });
        await assert.rejects(serve([flow], { type: "x" }), /no workflow for the service type "x"/);
        await assert.rejects(serve([flow, flow]), /two workflows for "flow"/);
        await assert.rejects(serve(flow), /takes an array/);
        await assert.rejects(serve([flow], { socket: "gone" }), /cannot reach roused at gone/);
        await assert.rejects(serve([flow], { socket: "x".repeat(200) }), /longer than 107/);""")


def test_a_refusal_of_the_protocol_version_is_passed_on(box):
    daemon = box.daemon()
    node_programs.install(box)
    module = box.path / "node_modules/rouse/dist/library.js"
    module.write_text(module.read_text().replace("PROTOCOL = 1;", "PROTOCOL = 99;"))
    said = run(daemon, """
        for (const use of [new Client().status(), serve([workflow("flow", async () => {})])]
                .map(caught)) {
            const error = await use;
            console.log(error.code, error.message);
        }""").stdout.splitlines()
    assert len(said) == 2 and all(line.startswith("protocol ") and "99" in line for line in said)


def test_the_client_has_the_commands(box):
    daemon = serve(box, """
        if (input === "fail") throw new Error("as asked");
        if (input === "doubt") return ctx.step("a", () => { throw new Error(); }, { once: true });
        if (input !== "wait") return input;
        await ctx.set("stage", { at: 1 });
        await ctx.bind(`key of ${ctx.id}`);
        ctx.log.info("waiting");
        return ctx.receive("go");""")
    run(daemon, """
        const client = new Client();
        const all = async (items, list = []) => { for await (const x of items) list.push(x);
                                                  return list; };
        const numbers = [...Array(1200).keys()];
        const labels = { batch: "1" };
        assert.deepEqual(await Promise.all(numbers.map((n) => client.call("flow", n, { labels }))),
                         numbers);
        assert.equal((await all(client.list({ labels }))).length, 1200);
        assert.equal(await client.count({ status: "completed" }), 1200);

        assert.equal(await client.start("flow", "wait", { id: "w" }), "w");
        await assert.rejects(client.wait("w", { timeout: 1 }), Timeout);
        while (!(await client.show("w")).waiting_for.length);
        assert.deepEqual(await client.get("w", "stage"), { at: 1 });
        assert.equal(await client.send({ type: "flow", key: "key of w" }, "go", [1]), "w");
        assert.deepEqual(await client.wait("w"), [1]);
        assert.deepEqual(await client.wait("w", { bytes: true }), Buffer.from("[1]"));
        assert.deepEqual((await all(client.history("w"))).map((x) => x.kind),
                         ["set", "bind", "receive"]);
        assert.deepEqual((await all(client.logs("w"))).map((x) => x.text), ["waiting"]);
        await assert.rejects(client.cancel("w"), { code: "conflict", status: 5 });
        await client.delete("w");
        await assert.rejects(client.show("w"), { code: "not_found" });

        await assert.rejects(client.call("flow", "fail", { id: "f" }),
                             { name: "NotCompleted", instance: "f", reason: /as asked/ });
        await assert.rejects(client.call("flow", "doubt", { id: "d" }), { code: "suspended" });
        const { incarnation, in_doubt: [{ number: step }] } = await client.show("d");
        const other = { ifIncarnation: "other" };
        await assert.rejects(client.terminate("d", other), { code: "conflict" });
        await assert.rejects(client.send("d", "go", 1, other), { code: "conflict" });
        await assert.rejects(client.resolve("d", { done: true, step: 99 }), { code: "conflict" });
        await client.resolve("d", { done: true, output: "paid", step, ifIncarnation: incarnation });
        assert.equal(await client.wait("d"), "paid");
        assert.equal(String(await client.payload("d", "operation", { number: step })), '"paid"');
        await assert.rejects(client.rerun("d", 1), { code: "conflict" });
        assert.equal(await client.rerun("d", 1, { newId: "d2", force: true }), "d2");
        await assert.rejects(client.wait("d2"), { code: "suspended" });
        await client.terminate("d2");
        await assert.rejects(all(client.history("d", { round: 2 })), { code: "not_found" });
        await client.cancel(await client.start("flow", 1, { id: "c", after: "1d" }));
        await assert.rejects(client.wait("c"), { code: "cancelled" });
        await client.pause("flow");
        await assert.rejects(client.pause("flow", { of: true }), /no option "of"/);
        assert.equal((await client.health()).status, "degraded");
        await client.pause("flow", { off: true });
        assert.equal((await client.health()).status, "ok");
        assert.match(String((await client.command("recover")).payload), /instances/);""")


def test_the_client_connects_again_after_a_restart(box):
    daemon = serve(box, "return input;")
    process = box.spawn([write(box, "main.mjs", """
        const client = new Client();
        const waiting = caught(client.wait(await client.start("flow", 1, { after: "1d" })));
        note("waiting");
        note((await waiting).code);
        await until("back");
        note(await client.call("flow", "again"));""")], {"ROUSE_SOCKET": str(daemon.socket)})
    box.until_lines("notes")
    daemon.restart()
    box.touch("back")
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["waiting", "unavailable", "again"]


def run_with_fixture(box, body):
    program = write(box, "main.mjs", 'import { startDaemon } from "rouse/testing";' + body)
    return box.run([program], env={"ROUSED": str(BUILD / "bin/roused")})


def test_the_fixture_skips_thirty_days(box):
    box.script("child.sh", "rouse sleep 1d; echo 5")
    run_with_fixture(box, """
        import { existsSync } from "node:fs";
        const trial = workflow("trial", async (ctx) => {
            const began = await ctx.now();
            assert(existsSync(await ctx.dir()));
            await ctx.sleep("28 days");
            const child = await ctx.call("child");
            await caught(ctx.receive("payment", { timeout: "1d" }));
            return [child, Math.round(((await ctx.now()) - began) / 86400e3)];
        });
        const services = [{ type: "child", service: "child.sh" }];
        const daemon = await startDaemon({ workflows: [trial], services });
        assert.deepEqual(await daemon.client.call(trial), [5, 30]);
        await daemon.stop();
        assert(!existsSync(daemon.socket));""")


def test_the_fixture_exposes_code_that_cannot_replay(box):
    run_with_fixture(box, """
        let loads = 0;
        const careless = workflow("careless", async (ctx) => {
            await ctx.step(`load ${++loads}`, () => {});
            await ctx.step("next", () => {});
        });
        const careful = workflow("careful", (ctx) =>
            Promise.all([1, 2].map((n) => ctx.step("n", () => n))));
        const daemon = await startDaemon({ workflows: [careless, careful], replayAlways: true });
        await assert.rejects(daemon.client.call(careless), /no longer fits the journal/);
        assert.deepEqual(await daemon.client.call(careful), [1, 2]);
        await daemon.stop();""")


def test_the_fixture_says_why_it_cannot_start(box):
    run_with_fixture(box, """
        await assert.rejects(startDaemon({ roused: "./absent" }), /set ROUSED/);
        await assert.rejects(startDaemon({ services: [{ type: "a", servise: "a" }] }), /servise/);
        """)


def test_the_installed_types_follow_values_through_a_workflow(box):
    node_programs.link(box, "zod", "pg", "@types")
    (box.path / "types.mts").write_text("""
        import { Client, Failed, transactional, workflow } from "rouse";
        import pg from "pg";
        import { z } from "zod";
        import { startDaemon } from "rouse/testing";
        const child = workflow("child", async (_ctx, n: number) => ({ at: new Date(n) }));
        const parent = workflow("parent", async (ctx) => {
            const at: string = (await ctx.call(child, 1)).at;
            // @ts-expect-error the child takes a number
            await ctx.call(child, "1");
            // @ts-expect-error a recorded date is text
            (await ctx.step("a", () => new Date())).getTime();
            const [n, s]: [number, string] = await ctx.parallel("p", [() => 1, async () => "s"]);
            const won: number | void = await ctx.race("r", [() => 1, (ctx) => ctx.sleep("1d")]);
            await ctx.step("b", async () => ({ id: 1 }), { undo: (_ctx, { id }) => id.toFixed() });
            const lengths: number[] = await ctx.each("e", ["a"], (_ctx, item) => item.length);
            return { at, n, s, won, lengths };
        });
        const day = z.string().transform((text) => new Date(text));
        class Late extends Error { constructor(readonly days: number) { super(); } }
        const checked = workflow("checked", async (ctx, at) => {
            const dates: Date[] = [at, await ctx.receive("a", { schema: day }),
                await ctx.step("a", () => at, { schema: day, undo: (_ctx, at) => at.getTime() })];
            // @ts-expect-error the schema gives a date
            const text: string = await ctx.ask("a", "b", 1, { schema: day });
            const rows: { n: number }[] = await ctx.step("t", transactional(new pg.Pool(),
                async (db) => (await db.query<{ n: number }>("SELECT 1 AS n")).rows));
            return dates[0];
        }, { input: day, output: day, errors: [Late] });
        (await new Client().call(checked, "2030-01-01")).getTime();
        // @ts-expect-error the schema takes text
        await new Client().start(checked, 1);
        await startDaemon({ workflows: [checked] }).catch((e) => e instanceof Failed && e.final);
        const total: number = (await new Client().call(parent)).n;
        await startDaemon({ workflows: [child, parent], defaults: { concurrency: total } });""")
    tools = LIBRARY / "node_modules"
    box.run([tools / ".bin/tsc", "--strict", "--noEmit", "--module", "node16", "--lib", "es2022",
             "--target", "es2022", "--typeRoots", tools / "@types", "--types", "node",
             "--skipLibCheck", "types.mts"], stderr=subprocess.STDOUT)
    manifest = json.loads((box.path / "node_modules/rouse/package.json").read_text())
    assert "dependencies" not in manifest


def test_a_worker_that_is_declared_as_a_script_says_so(box):
    write(box, "flow.mjs", ECHO)
    box.service("flow", service="flow.mjs")
    daemon = box.daemon()
    instance = daemon.start("flow")
    assert daemon.call("wait", instance=instance)["status"] == "failed"
    until(lambda: 'give its service kind = "worker"' in daemon.log(), "the advice")
