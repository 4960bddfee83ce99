"""A step that begins on a grant, without waiting for the host.

A grant lasts only a moment, so the libraries are tested through a relay that sets its end."""

import json
import socket
import socketserver
import threading
import time
from contextlib import suppress

import pytest

import node_programs
import python_programs
from c_programs import kill_host
from harness import until
from plans import LANGUAGES, Flow, declare_async

UNTIL = 2  # its place in a grant
NEVER = 2 ** 50


class Relay(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path, target):
        super().__init__(str(path), None)
        self.target = target
        self.grants_end = NEVER
        self.steps = []  # the name of each step that was asked for, and whether it was granted

    def finish_request(self, request, client_address):
        with socket.socket(socket.AF_UNIX) as host:
            host.connect(str(self.target))
            back = threading.Thread(target=self.carry, args=(host, request))
            back.start()
            self.carry(request, host)
            back.join()

    def carry(self, source, sink):
        with suppress(OSError), source.makefile("rb") as frames:
            while (line := frames.readline()).endswith(b"\n"):
                header = json.loads(line)
                if "grant" in header:
                    header["grant"][UNTIL] = self.grants_end
                if header.get("op") == "step" and "rejoin" not in header:
                    self.steps.append((header["name"], header.get("granted", False)))
                payload = frames.read(header.get("size", 0))
                sink.sendall(json.dumps(header).encode() + b"\n" + payload)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def granted(self):
        """The steps that have been granted since the last call."""
        steps, self.steps = self.steps, []
        return [name for name, granted in steps if granted]


def relayed(box):
    """A daemon, and the relay through which the worker of "flow" reaches it."""
    program = box.services["flow"]["service"]
    box.script("relayed.sh", f"ROUSE_SOCKET=relay.sock exec ./{program}")
    box.services["flow"]["service"] = "relayed.sh"
    daemon = box.configure()
    relay = box.closing.enter_context(Relay(box.path / "relay.sock", daemon.socket))
    threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
    box.closing.callback(relay.shutdown)
    daemon.up()
    return daemon, relay


@pytest.mark.parametrize("language", ["c", "python", "async", "node"])
def test_a_library_takes_only_a_live_grant_that_fits_and_its_try_outlives_the_host(box, language):
    (declare_async if language == "async" else LANGUAGES[language])(box, idle_timeout="1h")
    daemon, relay = relayed(box)

    def flow(retries=1, inside="value $key"):
        return Flow(daemon, f"""
            main: step one retries={retries}; note $; scope in
            in: step two undo=back
            one: value $attempt
            two: note began; {inside}
            back: note undone
        """)

    flow().result()
    assert relay.granted() == []
    second = flow()
    key = second.result()
    assert relay.granted() == ["one", "two"]
    assert second.trace() == ["1", "began"]
    history = daemon.call("history", instance=second.id).json()["operations"]
    assert [each["key"] for each in history if each["name"] == "two"] == [key]

    flow(retries=2).result()
    assert relay.granted() == ["two"]
    relay.grants_end = 0
    flow(retries=2).result()
    assert relay.granted() == []

    relay.grants_end = NEVER
    last = flow(retries=2, inside="await go")
    until(lambda: ("two", True) in relay.steps and "began" in last.trace(), "the step to begin")
    kill_host(daemon)
    daemon.call("cancel", instance=last.id)
    last.note("go")
    last.reason("cancelled")
    assert (last.trace().count("began"), last.trace()[-1]) == (1, "undone")


def test_python_takes_no_grant_for_a_step_that_the_host_would_not_begin(box):
    python_programs.write(box, "flow.py", """
        @rouse.workflow
        def flow(ctx):
            if ctx.id == "unentered":
                ctx.scope("in")
            ctx.step("pay", note, ctx.id, retries={"float": 1.0, "bool": True}.get(ctx.id, 1))

        rouse.serve(flow)
    """)
    python_programs.declare(box, "flow", program="flow.py", strict=True, idle_timeout="1h")
    daemon, relay = relayed(box)
    for instance, status in [("first", "completed"), ("second", "completed"), ("float", "failed"),
                             ("bool", "failed"), ("unentered", "suspended")]:
        daemon.start("flow", instance)
        assert daemon.call("wait", instance=instance)["status"] == status
    assert relay.granted() == ["pay"]
    assert (box.path / "notes").read_text().split() == ["first", "second"]


def test_node_takes_no_grant_after_a_warning_that_suspends_the_instance(box):
    box.script("flow.mjs", """#!/usr/bin/env node
        import { serve, workflow } from "rouse";
        await serve([workflow("flow", async (ctx) => {
          let ended;
          await ctx.scope("in", (inner) => void (ended = inner));
          if (ctx.id === "unheard") ended.sleep("soon");
          await ctx.step("pay", () => 1);
        })]);
    """)
    node_programs.declare(box, "flow", program="flow.mjs", strict=True, idle_timeout="1h")
    daemon, relay = relayed(box)
    for instance, status in [("first", "completed"), ("second", "completed"),
                             ("unheard", "suspended")]:
        daemon.start("flow", instance)
        assert daemon.call("wait", instance=instance)["status"] == status
    assert relay.granted() == ["pay"]


@pytest.mark.parametrize("command", ["cancel", "suspend", "terminate", "drain"])
def test_a_command_that_stops_steps_is_acknowledged_only_once_the_grant_has_lapsed(box, command):
    box.service("job", "exit 1", kind="worker")
    daemon = box.daemon()
    worker = daemon.worker("job", grants=True)
    daemon.start("job", "first")
    run = worker.push("run")
    worker.end_step(run, worker.begin_step(run, "pay"))
    worker.finish(run)

    worker.call("start", type="job", instance="second")
    name, _, lapses, *_ = worker.push("run")["grant"]
    worker.call(command, **({} if command == "drain" else {"instance": "second"}))
    assert name == "pay" and time.monotonic() * 1000 >= lapses
