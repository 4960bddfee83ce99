"""Abuses by workflows that are legal, but very large."""

import time

import node_programs
from figures import milliseconds
from harness import Client, Daemon, until

from .scene import PAYLOAD, Abuse, Scene

JOURNAL_BYTES = 256 << 20
MESSAGES = 200  # that are timed, of a long inbox or a wide wait
WINDOW = 500


def outputs(scene: Scene, count: int) -> str:
    """N steps each return 16 MiB at the same moment."""
    gate = scene.box.gate("burst")
    scene.workflows("burst")
    daemon = scene.begin()
    instances = [daemon.start("burst") for _ in range(count)]
    gate.reached(count)
    gate.open()
    for instance in instances:
        daemon.result(instance)
    assert len(gate.pids()) == count, f"{len(gate.pids()) - count} steps ran again"
    return f"{count} completed"


def until_at_rest(daemon: Daemon, instance: str) -> str:
    """Waits until the instance waits or has stopped, and gives its status."""

    def resting() -> str:
        time.sleep(0.05)
        status = str(daemon.show(instance)["status"])
        return "" if status == "executing" else status

    return until(resting, f"{instance} to come to rest")


def stopped_at_limit(daemon: Daemon, instance: str) -> str:
    reply = daemon.call("wait", instance=instance)
    assert reply["status"] != "completed" and "256 MiB" in reply["reason"], reply
    return f"{reply['status']} at the limit"


def variables(scene: Scene, count: int) -> str:
    """An instance sets N variables of 16 MiB, is unloaded, and is loaded again to read one."""
    scene.workflows("hoard", unload_after=0)
    daemon = scene.begin()
    daemon.start("hoard", "hoard", str(count))
    if until_at_rest(daemon, "hoard") != "idle":
        return stopped_at_limit(daemon, "hoard")
    daemon.until_unloaded("hoard")
    daemon.send("hoard", "go")
    assert daemon.result("hoard") == str(PAYLOAD)
    return "completed"


def children(scene: Scene, count: int) -> str:
    """An instance calls N children at once, and the result of each is 16 MiB."""
    scene.workflows("parent", "child")
    daemon = scene.begin()
    daemon.start("parent", "parent", str(count))
    if count * PAYLOAD > JOURNAL_BYTES:
        return stopped_at_limit(daemon, "parent")
    daemon.result("parent")
    return "completed"


def send_many(client: Client, instance: str, messages: list[bytes]) -> None:
    for first in range(0, len(messages), WINDOW):
        for request in [client.post("send", message, instance=instance, name="job")
                        for message in messages[first:first + WINDOW]]:
            assert "error" not in (reply := client.reply(request)), reply


def unread(scene: Scene, count: int) -> str:
    """An instance is sent N messages, and then takes the first 200, with a continue after each."""
    scene.workflows("actor", min_workers=1)
    daemon = scene.begin()
    daemon.start("actor", "actor", after=86_400_000)
    messages = [bytes(100)] * count
    messages[MESSAGES - 1] = b"stop"
    send_many(daemon.client(), "actor", messages)
    began = time.monotonic()
    daemon.call("wake", instance="actor")
    daemon.result("actor")
    return f"{milliseconds((time.monotonic() - began) / MESSAGES)} a message"


def branches(scene: Scene, count: int) -> str:
    """N branches each wait for a message of another name. The instance is listed and shown, and
    200 of the messages come one by one."""
    # In Node a branch needs no thread.
    node_programs.write(scene.box, "wide.mjs", """
await serve([workflow("wide", (ctx, count) => ctx.each("replies", [...Array(count).keys()],
  (branch, index) => branch.receive(`reply-${index}`)))]);
""")
    node_programs.declare(scene.box, "wide", program="wide.mjs")
    daemon = scene.begin()
    daemon.start("wide", "wide", str(count))
    assert until_at_rest(daemon, "wide") == "idle", daemon.show("wide")["reason"]
    assert daemon.ids(type="wide") == ["wide"]
    began = time.monotonic()
    for index in range(MESSAGES):
        daemon.send("wide", f"reply-{index}")
    daemon.until_shown("wide", status="idle", unread=0)
    return f"{milliseconds((time.monotonic() - began) / MESSAGES)} a message"


ABUSES = [Abuse("outputs", outputs, 64, 2), Abuse("variables", variables, 56, 2),
          Abuse("children", children, 40, 2), Abuse("unread", unread, 100_000, 300),
          Abuse("branches", branches, 10_000, 300)]
