"""A Python program as a worker, as a client, and as a test of its own workflows."""

import json
import re
import signal
import sys

import pytest

import python_programs
from harness import BUILD, PATIENCE, SOURCE, alive, until
from python_programs import PYTHON, declare, serve, write

ECHO = 'rouse.serve(rouse.workflow("flow")(lambda ctx, input: input))'
ROUSED = {"ROUSED": str(BUILD / "bin/roused")}

both_activations = pytest.mark.parametrize("activation", ["spawn", "fork"])


def run(daemon, body):
    program = write(daemon.box, "main.py", body)
    return daemon.box.run([program], env={"ROUSE_SOCKET": str(daemon.socket)})


def problem(box, body, **keys):
    """What `show` says of a program that cannot serve."""
    write(box, "flow.py", body)
    declare(box, "flow", program="flow.py", **keys)
    daemon = box.daemon()
    instance = daemon.start("flow")
    text = until(lambda: daemon.show(instance)["problem"], "a problem")
    assert daemon.show(instance)["status"] == "executing"
    return text


@both_activations
def test_an_exception_at_import_is_shown(box, activation):
    (box.path / "broken.py").write_text('\nraise KeyError("DATABASE_URL")')
    text = problem(box, "import broken\n" + ECHO, activation=activation)
    assert "KeyError: 'DATABASE_URL'" in text and 'broken.py", line 2' in text


@both_activations
def test_a_workflow_that_the_program_lacks_is_shown(box, activation):
    text = problem(box, ECHO.replace('"flow"', '"other"'), activation=activation)
    assert 'flow.py has no workflow for the service type "flow"; it has "other"' in text


def test_a_template_with_a_thread_is_refused(box):
    thread = 'threading.Thread(target=until, args=["never"], name="poller", daemon=True).start()\n'
    text = problem(box, thread + ECHO, activation="fork")
    assert "2 threads" in text and "poller" in text


def test_forked_workers_share_one_import_and_each_run_the_hook(box):
    write(box, "flow.py", """
        import random
        note("imported")

        @rouse.workflow
        def flow(ctx):
            print("printed by", os.getpid())
            return [os.getpid(), random.random(), os.environ.get("ROUSE_WORKER")]

        rouse.serve(flow, after_fork=lambda: note(os.getpid()))""")
    declare(box, "flow", program="flow.py", activation="fork")
    daemon = box.daemon()
    results = []
    for _ in range(2):
        results.append(json.loads(daemon.result(daemon.start("flow"))))
        until(lambda: not alive(results[-1][0]), "the worker to retire")
    pids, numbers, secrets = zip(*results)
    assert box.lines("notes") == ["imported", *map(str, pids)]
    assert numbers[0] != numbers[1] and secrets == (None, None)
    until(lambda: f"printed by {pids[1]}" in daemon.log(), "its output in the log")


@both_activations
def test_a_worker_that_loses_the_daemon_ends_with_its_children(box, activation):
    daemon = serve(box, """
        import subprocess
        ctx.step("a", lambda: subprocess.call("sleep 1000 & echo $! >>notes; wait", shell=True,
                                              start_new_session=True))""", activation=activation)
    daemon.start("flow")
    grandchild = int(box.until_lines("notes")[0])
    daemon.kill()
    assert not alive(grandchild)


def start_application(box, body):
    box.service("flow", "exit 1", kind="worker")
    daemon = box.daemon()
    process = box.spawn([write(box, "app.py", body)], {"ROUSE_SOCKET": str(daemon.socket)})
    until(lambda: daemon.service("flow")["workers"], "the application to register")
    return daemon, process


def test_a_worker_started_by_hand_hands_over_its_instance_on_ctrl_c(box):
    daemon, process = start_application(box, """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        @rouse.workflow
        def flow(ctx):
            ctx.step("a", note, "a")
            ctx.receive("go")

        try:
            rouse.serve(flow)
        except KeyboardInterrupt:
            note("stopped")""")
    instance = daemon.start("flow")
    daemon.until_shown(instance, waiting_for=["go"])
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["a", "stopped"]
    assert daemon.until_unloaded(instance)["attempts"] == 0


def test_a_worker_in_an_application_stops_once_its_step_is_recorded(box):
    daemon, process = start_application(box, """
        @rouse.workflow
        def flow(ctx):
            ctx.step("a", lambda: note("a") or open("began", "w").close() or until("go"))
            ctx.receive("never")

        with rouse.Worker(flow):
            until("began")
            note("leaving")
        note("stopped")""")
    instance = daemon.start("flow")
    assert box.until_lines("notes", 2) == ["a", "leaving"]
    box.touch("go")
    assert process.wait(PATIENCE) == 0
    assert daemon.history(instance)["operations"][0]["state"] == "completed"


def test_an_application_outlives_the_daemon(box):
    daemon, process = start_application(box, """
        def long():
            note("began")
            try:
                rouse.current_step().sleep("1d")
            finally:
                open("ended", "w").close()

        code = caught(rouse.serve, rouse.workflow("flow")(lambda ctx: ctx.step("a", long))).code
        until("ended")
        note(code)""")
    daemon.start("flow")
    box.until_lines("notes")
    daemon.stop(signal.SIGKILL)
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["began", "unavailable"]


def test_mistakes_in_serving_are_named(box):
    run(box.daemon(), """
        def define():
            return rouse.workflow("flow")(lambda ctx: None)

        async def later(ctx):
            yield

        flow = define()
        assert caught(rouse.serve, flow).code == "not_found"
        for words, error in [
            ('no workflow for the service type "x"', caught(rouse.serve, flow, type="x")),
            ('two workflows for "flow"', caught(rouse.serve, flow, define())),
            ("@rouse.workflow", caught(rouse.serve, define)),
            ("no workflow", caught(rouse.serve)),
            ("not be a generator", caught(rouse.workflow, later)),
            ("cannot reach roused at gone", caught(rouse.serve, flow, socket="gone")),
            ("too long", caught(rouse.Client("x" * 200).status)),
        ]:
            assert words in str(error), error""")


def test_a_refusal_of_the_protocol_version_is_passed_on(box):
    daemon = box.daemon()
    python_programs.install(box)
    module = box.path / "rouse/_wire.py"
    module.write_text(module.read_text().replace("PROTOCOL = 1\n", "PROTOCOL = 99\n"))
    said = run(daemon, f"""
        for error in caught(rouse.Client().status), caught(lambda: {ECHO}):
            print(error.code, error)""").stdout.splitlines()
    assert len(said) == 2 and all(line.startswith("protocol ") and "99" in line for line in said)


def test_the_client_has_the_commands(box):
    daemon = serve(box, """
        if input == "fail":
            raise ValueError("as asked")
        if input == "doubt":
            return ctx.step("a", lambda: 1 / 0, once=True)
        if input != "wait":
            return input
        ctx.set("stage", {"at": 1})
        ctx.bind(f"key of {ctx.id}")
        ctx.log.info("waiting for %s", "go")
        return ctx.receive("go")""")
    run(daemon, """
        from concurrent.futures import ThreadPoolExecutor
        client = rouse.Client()
        ids = client.start_each("flow", range(1100), labels={"batch": "1"})
        assert list(ThreadPoolExecutor(4).map(client.wait, ids)) == list(range(1100))
        assert {row["id"] for row in client.list(labels={"batch": "1"})} == set(ids)
        assert client.count(status="completed") == 1100

        assert client.start("flow", "wait", id="w") == "w"
        assert type(caught(client.wait, "w", timeout=0.001)) is rouse.Timeout
        while not client.show("w")["waiting_for"]:
            pass
        assert client.get("w", "stage") == {"at": 1}
        assert client.send(rouse.Key("flow", "key of w"), "go", [1]) == "w"
        assert (client.wait("w"), client.wait("w", bytes=True)) == ([1], b"[1]")
        assert [row["kind"] for row in client.history("w")] == ["set", "bind", "receive"]
        assert [row["text"] for row in client.logs("w")] == ["waiting for go"]
        assert caught(client.cancel, "w").code == "conflict"
        client.delete("w")
        assert caught(client.show, "w").status == 4

        error = caught(client.call, "flow", "fail", id="f")
        assert (error.instance, error.code) == ("f", "failed") and "as asked" in error.reason
        assert caught(client.call, "flow", "doubt", id="d").code == "suspended"
        shown = client.show("d")
        assert caught(client.terminate, "d", if_incarnation="other").code == "conflict"
        assert caught(client.send, "d", "go", if_incarnation="other").code == "conflict"
        assert caught(client.resolve, "d", done=True, step=99).code == "conflict"
        client.resolve("d", done=True, output="paid", step=shown["in_doubt"][0]["number"],
                       if_incarnation=shown["incarnation"])
        assert client.wait("d") == "paid"
        assert client.payload("d", "operation", 1) == b'"paid"'
        assert caught(client.rerun, "d", 1).code == "conflict"
        assert client.rerun("d", 1, new_id="d2", force=True) == "d2"
        assert caught(client.wait, "d2").code == "suspended"
        client.terminate("d2")
        assert caught(list, client.history("d", round=2)).code == "not_found"
        client.cancel(client.start("flow", 1, id="c", after="1d"))
        assert caught(client.wait, "c").code == "cancelled"
        client.pause("flow")
        assert client.health()["status"] == "degraded"
        client.pause("flow", off=True)
        assert client.health()["status"] == "ok"
        assert b"instances" in client.command("recover")[1]""")


def test_the_client_goes_on_after_a_restart_and_in_a_forked_child(box):
    daemon = serve(box, "return input")
    process = box.spawn([write(box, "main.py", """
        client = rouse.Client()
        note(client.call("flow", "before"))
        until("back")
        note(client.call("flow", "after"))
        child = os.fork()
        assert all(client.call("flow", [child, n]) == [child, n] for n in range(20))
        assert not child or os.waitpid(child, 0)[1] == 0""")], {"ROUSE_SOCKET": str(daemon.socket)})
    box.until_lines("notes")
    daemon.restart()
    box.touch("back")
    assert process.wait(PATIENCE) == 0
    assert box.lines("notes") == ["before", "after"]


def test_the_fixture_skips_thirty_days_and_exposes_code_that_cannot_replay(box):
    box.script("child.sh", "rouse sleep 1d; echo 5")
    box.run([write(box, "main.py", """
        from rouse.testing import Daemon

        @rouse.workflow
        def trial(ctx):
            began = ctx.now()
            ctx.sleep("28 days")
            child = ctx.call("child")
            caught(ctx.receive, "payment", timeout="1d")
            return [child, (ctx.now() - began).days]

        @rouse.workflow
        def careless(ctx):
            ctx.step(f"load {ctx.fence}", int)
            ctx.step("next", int)

        services = [{"type": "child", "service": "child.sh"}]
        for replay in False, True:
            with Daemon(trial, careless, services=services, replay_always=replay) as daemon:
                assert daemon.client.call(trial) == [5, 30]
                if replay:
                    assert "no longer fits" in caught(daemon.client.call, careless).reason
                else:
                    daemon.client.call(careless)
            assert not daemon.socket.parent.exists()

        assert "set ROUSED" in str(caught(Daemon, roused="./absent"))
        assert "servise" in str(caught(Daemon, services=[{"type": "a", "servise": "a"}]))
        """)], env=ROUSED)


def test_the_first_workflow_in_the_manual_passes_the_test_in_the_manual(box):
    python_programs.install(box)
    blocks = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.DOTALL)
    (box.path / "refund.py").write_text(blocks[0])
    (box.path / "test_refund.py").write_text(blocks[-1])
    done = box.run([sys.executable, "-m", "pytest", "-q", "-W", "error"], env=ROUSED)
    assert "2 passed" in done.stdout


def test_the_import_leaves_out_what_is_slow(box):
    python_programs.install(box)
    loaded = box.run([PYTHON, "-S", "-c", "import rouse, sys; print(*sys.modules)"]).stdout.split()
    assert "rouse" in loaded
    assert not {"logging", "inspect", "traceback", "subprocess", "ctypes", "uuid", "socket",
                "hashlib", "rouse._client"} & set(loaded)


def test_a_worker_that_is_declared_as_a_script_says_so(box):
    write(box, "flow.py", ECHO)
    box.service("flow", service="flow.py")
    daemon = box.daemon()
    instance = daemon.start("flow")
    assert daemon.call("wait", instance=instance)["status"] == "failed"
    until(lambda: 'give its service kind = "worker"' in daemon.log(), "the advice")
    shown = daemon.cli("show", instance).stdout
    assert 'kind = "worker"' in shown and f"move {instance}" not in shown

    box.services["flow"]["kind"] = "worker"
    daemon.restart()
    shown = daemon.cli("show", instance).stdout
    assert shown.index(f"move {instance}") < shown.index(f"retry {instance}")
    assert daemon.call("move", instance=instance)["moved"] == 1
    assert "movable" not in daemon.show(instance) and daemon.ids(status="failed") == [instance]
    daemon.cli("retry", instance)
    assert daemon.call("wait", instance=instance)["status"] == "completed"
