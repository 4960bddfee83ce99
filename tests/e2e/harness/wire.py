"""The wire protocol of docs/protocol.md, as a client and as a worker started by hand."""

import json
import socket
from pathlib import Path
from typing import Any, Callable

from .waiting import PATIENCE


class Frame(dict[str, Any]):
    """A header, with its payload as an attribute."""

    payload = b""

    def json(self) -> Any:
        return json.loads(self.payload)


class Refused(Exception):
    """A reply that has `error`."""

    def __init__(self, frame: Frame):
        super().__init__(f"{frame['error']}: {frame.get('message')}")
        self.frame = frame
        self.error: str = frame["error"]


class Client:
    """One connection. A closed one raises ConnectionError, a silent one TimeoutError."""

    def __init__(self, path: Path, timeout: float = PATIENCE):
        self.socket = socket.socket(socket.AF_UNIX)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(timeout)
        self.unclaimed: list[Frame] = []  # read while waiting for something else
        self._stream = self.socket.makefile("rb")
        self._greeting = {"protocol": 1}
        self._last_id = 0

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()
        self.socket.close()

    def tell(self, op: str, payload: bytes = b"", **fields: Any) -> None:
        """Sends a request without an id, which gets no reply."""
        header = {**self._greeting, "op": op, "size": len(payload), **fields}
        self._greeting = {}
        self.socket.sendall(json.dumps(header).encode() + b"\n" + payload)

    def post(self, op: str, payload: bytes = b"", **fields: Any) -> int:
        """Sends a request and returns its id, for reply()."""
        self._last_id += 1
        self.tell(op, payload, id=self._last_id, **fields)
        return self._last_id

    def read(self) -> Frame:
        line = self._stream.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the daemon closed the connection")
        frame = Frame(json.loads(line))
        frame.payload = self._stream.read(frame.get("size", 0))
        if len(frame.payload) < frame.get("size", 0):
            raise ConnectionResetError("the daemon closed the connection within a frame")
        return frame

    def take(self, wanted: Callable[[Frame], bool]) -> Frame:
        """The first frame that is wanted. Answers pings meanwhile."""
        for index, frame in enumerate(self.unclaimed):
            if wanted(frame):
                return self.unclaimed.pop(index)
        while not wanted(frame := self.read()):
            if frame.get("push") == "ping":
                self.tell("pong")
            else:
                self.unclaimed.append(frame)
        return frame

    def reply(self, request: int) -> Frame:
        """The next reply or directive for a request, be it an error."""
        return self.take(lambda frame: frame.get("id") == request)

    def ask(self, op: str, payload: bytes = b"", **fields: Any) -> Frame:
        """Sends a request and returns its first reply, be it an error."""
        return self.reply(self.post(op, payload, **fields))

    def call(self, op: str, payload: bytes = b"", **fields: Any) -> Frame:
        """Like ask(), but an error raises Refused."""
        frame = self.ask(op, payload, **fields)
        if "error" in frame:
            raise Refused(frame)
        return frame


class Worker(Client):
    """A worker started by hand, which does only what the test tells it to."""

    def register(self, service_type: str, **fields: Any) -> None:
        self.owner: str = self.call("register", type=service_type, **fields)["owner"]

    def push(self, name: str) -> Frame:
        return self.take(lambda frame: frame.get("push") == name)

    def begin_step(self, run: Frame, name: str, **fields: Any) -> Frame:
        """Returns the `try` directive, or the recorded outcome."""
        return self.ask("step", token=run["token"], name=name, **fields)

    def end_step(self, run: Frame, attempt: Frame, output: bytes = b"", status: int = 0) -> Frame:
        """Reports how a try went, and returns the step's next reply."""
        self.tell("end", output, token=run["token"], handle=attempt["handle"], status=status)
        return self.reply(attempt["id"])

    def finish(self, run: Frame, result: bytes = b"", status: int = 0) -> Frame:
        return self.ask("finish", result, token=run["token"], status=status)

    def unload(self, run: Frame) -> None:
        """Waits to be told to unload the run, and does."""
        self.take(lambda frame: frame.get("push") == "unload" and frame["token"] == run["token"])
        self.tell("ended", token=run["token"])
