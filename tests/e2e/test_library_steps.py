"""Running steps in Python and Node: outliving the host, progress, and being stopped."""

import json
import os
import signal

import pytest

import node_programs
import python_programs
from harness import alive, until


@pytest.fixture(params=["python", "node"])
def serve(request, box):
    """Takes the workflow's body in each language."""
    def start(python, node, **keys):
        if request.param == "python":
            return python_programs.serve(box, python, **keys)
        return node_programs.serve(box, node, **keys)
    return start


def kill_host(daemon):
    """Returns when the next host answers."""
    host = daemon.host_pid()
    os.kill(host, signal.SIGKILL)
    until(lambda: not alive(host))
    assert daemon.host_pid() != host


def progress(daemon, instance):
    return [each["progress"] for each in daemon.show(instance)["running"]]


def warnings(daemon, instance):
    return [each["kind"] for each in daemon.show(instance)["warnings"]]


GATED = ("""
    def work():
        note("began")
        until("go")
        note("ended")
        return "x" * 300000
    output = ctx.step("a", work, once=True)
    ctx.step("b", note, "next")
    return len(output)""", """
    const output = await ctx.step("a", async () => {
        note("began");
        await until("go");
        note("ended");
        return "x".repeat(300000);
    }, { once: true });
    await ctx.step("b", () => note("next"));
    return output.length;""")


def test_a_once_step_that_ends_while_there_is_no_host_is_recorded(box, serve):
    daemon = serve(*GATED)
    instance = daemon.start("flow")
    box.until_lines("notes")
    host = daemon.host_pid()
    # A stopped activator starts no new host.
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(host, signal.SIGKILL)
        until(lambda: not alive(host))
        box.touch("go")
        box.until_lines("notes", 2)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert daemon.result(instance) == "300000"
    assert box.lines("notes") == ["began", "ended", "next"]


def test_a_step_outlives_three_hosts_and_a_restart(box, serve):
    daemon = serve(*GATED)
    instance = daemon.start("flow")
    box.until_lines("notes")
    for _ in range(3):
        until(lambda: progress(daemon, instance))
        kill_host(daemon)
        until(daemon.worker_pids, "the worker to be adopted")
    daemon.cli("restart")
    box.touch("go")
    assert daemon.result(instance) == "300000"
    assert box.lines("notes") == ["began", "ended", "next"]


def test_a_stranded_step_has_its_folder_starts_sends_logs_and_reports(box, serve):
    daemon = serve("""
        if input:
            return ctx.receive("hello")
        def work():
            note("began")
            until("go")
            ctx.send(ctx.start("flow", True), "hello", "hi")
            ctx.log.info("still here")
            rouse.current_step().progress(ctx.dir().is_dir())
            until("end")
        ctx.step("a", work)""", """
        if (input) return ctx.receive("hello");
        await ctx.step("a", async ({ start, send, dir, log, progress }) => {
            note("began");
            await until("go");
            await send(await start("flow", true), "hello", "hi");
            log.info("still here");
            await until(await dir());
            progress("True");
            await until("end");
        });""")
    instance = daemon.start("flow")
    box.until_lines("notes")
    os.kill(daemon.host_pid(), signal.SIGKILL)
    box.touch("go")
    until(lambda: progress(daemon, instance) == ["True"])
    box.touch("end")
    daemon.result(instance)
    [child] = set(daemon.ids()) - {instance}
    assert daemon.result(child) == '"hi"' and box.lines("notes") == ["began"]
    assert "still here" in daemon.log()


def test_a_stranded_step_still_hears_of_a_cancel(box, serve):
    daemon = serve("""
        ctx.step("a", lambda: (note("began"), rouse.current_step().sleep("never")),
                 cleanup=lambda: note("tidied"))""", """
        await ctx.step("a", async ({ signal }) => {
            note("began");
            throw await aborted(signal);
        }, { cleanup: () => note("tidied") });""")
    instance = daemon.start("flow")
    box.until_lines("notes")
    kill_host(daemon)
    daemon.call("cancel", instance=instance, now=True)
    daemon.until_shown(instance, status="cancelled")
    assert box.lines("notes") == ["began", "tidied"]


def test_concurrent_node_steps_each_outlive_the_host(box):
    daemon = node_programs.serve(box, """
        return Promise.all([1, 2, 3].map((number) => ctx.step("a", async () => {
            note("began");
            await until(`go${number}`);
            note("ended");
            return number;
        })));""")
    instance = daemon.start("flow")
    box.until_lines("notes", 3)
    kill_host(daemon)
    box.touch("go2")
    box.until_lines("notes", 4)
    kill_host(daemon)
    box.touch("go3")
    box.touch("go1")
    assert json.loads(daemon.result(instance)) == [1, 2, 3]
    assert box.lines("notes").count("began") == 3


def test_a_worker_without_a_host_ends_when_the_daemon_does(box, serve):
    daemon = serve(*GATED)
    daemon.start("flow")
    box.until_lines("notes")
    [worker], host = daemon.worker_pids(), daemon.host_pid()
    daemon.process.send_signal(signal.SIGSTOP)
    os.kill(host, signal.SIGKILL)
    until(lambda: not alive(host))
    daemon.kill()
    assert not alive(worker)


def test_progress_in_a_tight_loop_ends_with_the_last_and_bad_text_is_refused(box, serve):
    daemon = serve("""
        def work():
            step = rouse.current_step()
            if step.last_progress:
                return [step.last_progress, *(caught(step.progress, text).code
                                              for text in ("é" * 513, "\\0"))]
            for row in range(100001):
                step.progress(row)
            raise KeyError
        return ctx.step("a", work, retries=1, backoff=0.001)""", """
        return ctx.step("a", ({ progress, lastProgress }) => {
            const refusal = (text) => { try { progress(text); } catch ({ code }) { return code; } };
            if (lastProgress) return [lastProgress, refusal("é".repeat(513)), refusal("\\0")];
            for (let row = 0; row <= 100000; row++) progress(row);
            throw new Error();
        }, { retries: 1, backoff: 1 });""")
    assert json.loads(daemon.result(daemon.start("flow"))) == ["100000", "limit", "invalid"]


def test_a_step_that_blocks_past_its_timeout_is_warned_of(box, serve):
    daemon = serve('ctx.step("a", until, "go", timeout=0.01)',
                   'await ctx.step("a", () => until("go"), { timeout: 10 });', kill_grace="50ms")
    instance = daemon.start("flow")
    until(lambda: warnings(daemon, instance) == ["timeout_overrun"])
    box.touch("go")
    daemon.result(instance)


def test_kill_after_times_a_step_out_and_costs_its_neighbour_nothing(box, serve):
    daemon = serve("""
        if input:
            ctx.step("near", note, "near")
            return ctx.receive("go")
        return caught(ctx.step, "a", until, "never", kill_after=0.1).status""", """
        if (!input)
            return (await caught(ctx.step("a", () => until("never"), { killAfter: 100 }))).status;
        await ctx.step("near", () => note("near"));
        return ctx.receive("go");""", max_workers=1, unload_after="never")
    near = daemon.start("flow", data="true")
    daemon.until_shown(near, waiting_for=["go"])
    [worker] = daemon.worker_pids()
    assert daemon.result(daemon.start("flow")) == "124" and not alive(worker)
    assert daemon.show(near)["attempts"] == 0
    daemon.send(near, "go", "7")
    assert (daemon.result(near), box.lines("notes")) == ("7", ["near"])


def test_a_subprocess_that_a_stop_ends_has_its_grace_and_fails_no_step(box, serve):
    box.script("work.sh", """#!/bin/sh
[ -e again ] && exit 0
trap 'sleep 0.1; echo trapped >>notes; exit 1' TERM
echo began >>notes
sleep 1000 & wait
""")
    daemon = serve("""
        import subprocess
        ctx.step("a", subprocess.check_call, "./work.sh")""", """
        const { execFile } = await import("node:child_process");
        const { promisify } = await import("node:util");
        await ctx.step("a", () => promisify(execFile)("./work.sh"));""",
                   stop_timeout="100ms", kill_grace="1h")
    instance = daemon.start("flow")
    box.until_lines("notes")
    box.touch("again")
    daemon.restart()
    daemon.result(instance)
    assert box.lines("notes") == ["began", "trapped"]


def test_a_child_that_passes_its_timeout_fails_and_a_reason_leads_with_the_error(box, serve):
    daemon = serve("""
        if input:
            return ctx.step("wait", lambda: rouse.current_step().sleep("never"))
        caught(ctx.call, "flow", True, id="child", timeout=0.05)
        ctx.step("a", lambda: {}["card"])""", """
        if (input) return ctx.step("wait", async ({ signal }) => { throw await aborted(signal); });
        await caught(ctx.call("flow", true, { id: "child", timeout: 50 }));
        await ctx.step("a", () => { throw new RangeError("card"); });""")
    reason = daemon.call("wait", instance=daemon.start("flow"))["reason"]
    assert "Error: " in reason.splitlines()[0] and "card" in reason.splitlines()[0]
    assert daemon.show("child")["status"] == "failed"


def test_the_clients_cancel_now_recover_and_restart(box):
    daemon = python_programs.serve(
        box, 'ctx.step("a", lambda: (note("began"), rouse.current_step().sleep("never")))')
    programs = [python_programs.write(box, "client.py", """
        client = rouse.Client()
        instance = client.start("flow", timeout="1h")
        while not client.show(instance)["running"]:
            time.sleep(0.02)
        host = client.status()["host_pid"]
        client.restart()
        assert client.status()["host_pid"] != host and client.recover(force=True) == []
        client.cancel(instance, now=True)
        assert caught(client.wait, instance).code == "cancelled"
        assert client.count(warned=True) == 0"""), node_programs.write(box, "client.mjs", """
        const client = new Client();
        const id = await client.start("flow", undefined, { timeout: "1h" });
        while (!(await client.show(id)).running.length) await new Promise((f) => setTimeout(f, 20));
        const { host_pid } = await client.status();
        await client.restart();
        assert.notEqual((await client.status()).host_pid, host_pid);
        assert.deepEqual(await client.recover({ force: true }), []);
        await client.cancel(id, { now: true });
        await assert.rejects(client.wait(id), { code: "cancelled" });""")]
    for program in programs:
        box.run([program], env={"ROUSE_SOCKET": str(daemon.socket)})
    assert box.lines("notes") == ["began", "began"]
