"""Runs the plans of tests/workers/README.md, as the type "flow", in any of the languages."""

import itertools
import shutil
import textwrap
from typing import Any, Callable, Union

import c_programs
import node_programs
import python_programs
from harness import BUILD, SOURCE, Client, Daemon, Sandbox, until

IDS = itertools.count()


def declare_script(box: Sandbox, **keys: Any) -> None:
    shutil.copy(SOURCE / "tests/workers/conformance.sh", box.path / "flow.sh")
    box.service("flow", **keys)


LANGUAGES: dict[str, Callable[..., None]] = {
    "script": declare_script,
    "c": lambda box, **keys: c_programs.declare(
        box, "flow", program=BUILD / "tests/c-conformance", **keys),
    "python": lambda box, **keys: python_programs.declare(
        box, "flow", program="conformance.py", **keys),
    "node": lambda box, **keys: node_programs.declare(
        box, "flow", program="conformance.mjs", **{**keys, "activation": "spawn"}),
}


def declare_async(box: Sandbox, **keys: Any) -> None:
    LANGUAGES["python"](box, environment=["ASYNC=1"], **keys)


class Flow:
    """An instance of a plan. Each line of `blocks` is a name, a colon, and lines parted by ";"."""

    def __init__(self, daemon: Daemon, blocks: str, **fields: Any):
        self.daemon = daemon
        self.id = f"i{next(IDS)}"
        lines = ["main"]
        for block in textwrap.dedent(blocks).strip().splitlines():
            name, code = block.split(":", 1)
            lines += [f"{name} {line.strip()}" for line in code.split(";")]
        daemon.start("flow", self.id, "\n".join(lines) + "\n", **fields)

    def result(self) -> str:
        return self.daemon.result(self.id)

    def reason(self, status: str = "failed") -> Any:
        reply = self.daemon.call("wait", instance=self.id)
        assert reply["status"] == status, reply
        return reply.get("reason")

    def trace(self, count: int = 0) -> list[str]:
        return self.daemon.box.until_lines(f"{self.id}.trace", count)

    def note(self, line: str) -> None:
        with (self.daemon.box.path / f"{self.id}.trace").open("a") as trace:
            print(line, file=trace)

    def send(self, name: str, data: Union[str, bytes] = "") -> None:
        self.daemon.send(self.id, name, data)

    def deploy(self) -> None:
        (self.daemon.box.path / f"{self.id}.deployed").touch()

    def reload_at(self, name: str) -> None:
        """Returns once it waits for that message, and is in no worker."""
        def unloaded() -> bool:
            shown = self.daemon.show(self.id)
            assert not shown["finished"], shown
            if name in shown["waiting_for"] and shown["owner"]:
                with Client(self.daemon.socket) as client:
                    client.ask("unload", instance=self.id)
            return name in shown["waiting_for"] and shown["status"] == "idle" and not shown["owner"]
        until(unloaded, f"{self.id} to wait for {name}")

    def until_recorded(self, **wanted: Any) -> None:
        until(lambda: any(wanted.items() <= operation.items()
                          for operation in self.daemon.history(self.id)["operations"]), str(wanted))

    def logs(self) -> list[str]:
        lines = self.daemon.call("logs", instance=self.id).json()["lines"]
        return [line["text"] for line in lines]
