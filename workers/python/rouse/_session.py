"""A worker's connection, the runs on it, and their open requests.

One thread reads, and hands each reply to the thread that asked. Nothing here takes a lock for an
operation: a request is listed before `over` is looked at, and `over` is set before the list is.
"""

from __future__ import annotations

import itertools
import threading
from queue import SimpleQueue
from typing import Callable

from ._errors import Unloaded
from ._threads import Threads
from ._wire import Connection, Frame, Header, pack


class Session:
    def __init__(self, connection: Connection, type: str) -> None:
        self.connection = connection
        self.type = type
        self.machine = ""
        self.threads = Threads()
        self.runs: dict[str, Run] = {}
        self.exchanges: dict[int, Exchange] = {}
        self.ids = itertools.count(1)
        #: Notified when a step may have reason to stop.
        self.stirred = threading.Condition()

    def stir(self) -> None:
        with self.stirred:
            self.stirred.notify_all()

    def deliver(self, frame: Frame) -> None:
        reply = frame[0]
        exchange = self.exchanges.get(reply["id"])
        # A loss of ownership is never an answer for the workflow: an `unload` follows.
        if exchange is None or reply.get("error") == "ownership_lost":
            return
        directive = reply.get("do")
        if directive == "interrupt":
            exchange.interrupted = True
            self.stir()
            return
        if directive is None:
            exchange.forget()
        exchange.mailbox.put(frame)


class Exchange:
    """A request, with the directives and the last reply that it gets."""

    __slots__ = ("run", "id", "mailbox", "interrupted")

    def __init__(self, run: Run, request: Header, payload: bytes) -> None:
        self.run = run
        self.id = next(run.session.ids)
        self.mailbox: SimpleQueue[Frame | None] = SimpleQueue()
        self.interrupted: bool = False
        request["id"] = self.id
        frame = pack(request, payload)
        run.exchanges[self.id] = run.session.exchanges[self.id] = self
        if run.over:
            self.forget()
            raise Unloaded
        run.session.connection.send(frame)

    def next(self) -> Frame:
        frame = None if self.run.over else self.mailbox.get()
        if frame is None or self.run.over:
            raise Unloaded
        return frame

    def forget(self) -> None:
        self.run.exchanges.pop(self.id, None)
        self.run.session.exchanges.pop(self.id, None)


class Run:
    def __init__(self, session: Session, push: Header) -> None:
        self.session = session
        self.token: str = push["token"]
        self.instance: str = push["instance"]
        self.fence: int = push["fence"]
        self.scheduled_at: int | None = push.get("scheduled_at")
        self.over = False
        self.crash: str | None = None
        self.exchanges: dict[int, Exchange] = {}
        #: By the number that stands for each in the protocol.
        self.undos: dict[int, Callable[[bytes], object]] = {}

    def keep_undo(self, undo: Callable[[bytes], object]) -> int:
        number = next(self.session.ids)
        self.undos[number] = undo
        return number

    def tell(self, request: Header, payload: bytes = b"") -> None:
        if not self.over:
            request["token"] = self.token
            self.session.connection.send(pack(request, payload))

    def stop(self, crash: str | None = None) -> None:
        """Raises Unloaded in each of its threads, now or at its next operation."""
        self.crash = self.crash or crash
        self.over = True
        for exchange in self.exchanges.copy().values():
            exchange.forget()
            exchange.mailbox.put(None)
        self.session.stir()
