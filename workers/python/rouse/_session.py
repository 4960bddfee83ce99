"""A worker's connection, the runs on it, and their open requests.

One thread reads, and hands each reply to the thread that asked. Nothing here takes a lock for an
operation: a request is listed before `over` is looked at, and `over` is set before the list is.

A run is stranded when its host is lost. It is then `over` but not `stopped`: its tries go on, and
what they have to say is sent to the next host.
"""

from __future__ import annotations

import itertools
import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Callable, Protocol

from ._code import complete
from ._codec import Codec
from ._errors import Unloaded
from ._operation import Async
from ._threads import Threads
from ._values import Values
from ._wire import Connection, Frame, Header, pack

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from ._courier import Courier
    from ._lines import Lines
    from ._middleware import RunInfo
    from ._mocks import Mocks
    from ._step import Step

_REJOIN_FIELDS = ("handle", "attempt", "key", "now", "place")


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.machine = ""
        #: The activator's pid, if this worker may outlive its host.
        self.daemon: int | None = None
        self.threads = Threads()
        #: Only a test's worker has any.
        self.mocks: Mocks | None = None
        #: The application's event loop, if async code is to run on that.
        self.loop: AbstractEventLoop | None = None
        #: It is made for the first async run.
        self.courier: Courier | None = None
        self.runs: dict[str, Run] = {}
        self.exchanges: dict[int, Exchange] = {}
        self.ids = itertools.count(1)
        #: Notified when a step may have reason to stop.
        self.stirred = threading.Condition()
        # The lock guards a change of connection, and is never held during a write.
        self._lock = threading.Lock()
        self._online = True
        self._endings: list[bytes] = []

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
            exchange.interrupt = reply
            exchange.run.stir(exchange)
            return
        if directive is None:
            exchange.forget()
        else:
            exchange.interrupt = None
            exchange.progress = exchange.outcome = b""
        exchange.trying = reply if directive == "try" else None
        exchange.mailbox.put(frame)

    def present(self) -> Connection:
        """The latest connection. What it fails to carry, a later `rejoin` can still see."""
        with self._lock:
            return self.connection

    def send_soon(self, frame: bytes = b"") -> None:
        """For the reader, which must not wait to write: the daemon may be waiting for it."""
        connection = self.connection
        try:
            self.threads.start(lambda: connection.send(frame))
        except RuntimeError:
            connection.send(frame)

    def withdraw(self, run: Run, **cause: str | None) -> None:
        """Says that nothing of the run is left executing."""
        run.stopped = run.over = True
        frame = pack({"op": "ended", "token": run.token, **cause})
        with self._lock:
            self.runs.pop(run.token, None)
            if not self._online:
                self._endings.append(frame)
                return
            connection = self.connection
        connection.send(frame)

    def strand(self) -> list[str]:
        """The connection is lost. Gives the tokens of the runs that the next host must know of."""
        with self._lock:
            self._online = False
            self._endings.clear()
            runs = self.runs.copy()
        for run in runs.values():
            run.strand()
        self.stir()
        return list(runs)

    def rejoin(self, connection: Connection) -> None:
        """Goes on with a connection on which it has registered again."""
        with self._lock:
            # A try comes before the requests that are made inside it, as its id is lower.
            for _, exchange in sorted(self.exchanges.copy().items()):
                exchange.catch_up(connection)
            for frame in self._endings:
                connection.queue(frame)
            self.connection = connection
            self._online = True
        self.send_soon()

    def hand_in(self, exchange: Exchange) -> None:
        """Sends what the present host has not heard of a stranded exchange, if there is a host."""
        with self._lock:
            if not self._online:
                return
            connection = self.connection
            exchange.catch_up(connection)
        connection.send(b"")


class Mailbox(Protocol):
    """Takes an exchange's frames from the session's thread. None says that no more will come."""

    def put(self, frame: Frame | None) -> None:
        ...

    async def take(self) -> Frame | None:
        ...


class _BlockingMailbox(SimpleQueue):  # type: ignore[type-arg]
    async def take(self) -> Any:
        return self.get()


class Exchange:
    """A request, with the directives and the last reply that it gets."""

    __slots__ = ("run", "id", "request", "mailbox", "interrupt", "trying", "progress", "outcome",
                 "beside", "_repeatable", "_heard_by", "_heard")

    def __init__(self, run: Run, request: Header, payload: bytes, of_try: bool = False,
                 mailbox: Mailbox | None = None, granted: Header | None = None) -> None:
        """A request `of_try` outlives the host as its try does, so it must be safe to repeat.

        `granted` is the directive of a try that need not wait for the daemon.
        """
        self.run = run
        self.id = request["id"] = next(run.session.ids)
        self.request = request
        self.mailbox: Mailbox = mailbox or run.mailbox()
        #: Its branches and undos that run side by side, as its place keeps them.
        self.beside: list[Any] = []
        self.interrupt: Header | None = None
        #: The directive of a try that the host has not yet recorded, and that try's last frames.
        self.trying: Header | None = granted
        self.progress: bytes = b""
        self.outcome: bytes = b""
        frame = pack(request, payload)
        self._repeatable = frame if of_try else b""
        self._heard_by: Connection | None = None
        if granted:
            self.mailbox.put((granted, b""))
        run.exchanges[self.id] = run.session.exchanges[self.id] = self
        if not run.over:
            run.send(frame)
        elif self.survives:
            run.session.hand_in(self)
        else:
            self.forget()
            raise Unloaded

    @property
    def survives(self) -> bool:
        """Whether it goes on though its run is over."""
        return not self.run.stopped and bool(self.trying or self._repeatable)

    async def next(self) -> Frame:
        run = self.run
        frame = None if run.over and not self.survives else await self.mailbox.take()
        if frame is None or (run.over and not self.survives):
            raise Unloaded
        return frame

    def end(self, frame: bytes) -> None:
        """Reports a try or cleanup. A try's outcome is kept until the host has recorded it."""
        self.outcome = frame
        if not self.run.over:
            self.run.send(frame)
        elif self.survives:
            self.run.session.hand_in(self)

    def catch_up(self, connection: Connection) -> None:
        """Queues the frames that this connection has not carried yet."""
        trying = self.trying
        if self.run.stopped or not (trying or self._repeatable):
            return
        if self._heard_by is not connection:
            self._heard_by, self._heard = connection, False
            if trying:
                rejoin = {name: trying.get(name) for name in _REJOIN_FIELDS}
                connection.queue(pack({**self.request, "rejoin": rejoin}) + self.progress)
            else:
                connection.queue(self._repeatable)
        if self.outcome and not self._heard:
            self._heard = True
            connection.queue(self.outcome)

    def forget(self) -> None:
        self.run.exchanges.pop(self.id, None)
        self.run.session.exchanges.pop(self.id, None)


class Run:
    """That of a plain workflow, whose code has threads. AsyncRun is the other kind."""

    def __init__(self, session: Session, push: Header) -> None:
        self.session = session
        #: Operations use the connection that loaded the run, so that none reaches a later host.
        self.connection = session.connection
        self.token: str = push["token"]
        self.instance: str = push["instance"]
        self.type: str = push["type"]
        #: In a worker of several types: the name of this type's own folder beside $ROUSE_FOLDERS.
        self.folders: str | None = push.get("folders")
        self.fence: int = push["fence"]
        self.scheduled_at: int | None = push.get("scheduled_at")
        self.headers: dict[str, str] = push.get("headers", {})
        self.traceparent: str | None = push.get("traceparent")
        self.tracestate: str | None = push.get("tracestate")
        self.checking = bool(push.get("checking"))
        #: What its middleware is told, if it has any.
        self.info: RunInfo | None = None
        self.strict = bool(push.get("strict"))
        #: These three are its workflow's, once that has begun.
        self.typed = False
        self.input_type: Any = Any
        self.codec: Codec | None = None
        #: The warnings that it has sent.
        self.warned: set[str] = set()
        #: One of them may suspend the instance, so it takes no more grants.
        self.suspect = False
        #: It makes no more operations.
        self.over = False
        #: Its tries must end too.
        self.stopped = False
        self.crash: str | None = None
        self.lines: Lines | None = None
        self.exchanges: dict[int, Exchange] = {}
        #: By the number that stands for each in the protocol.
        self.undos: dict[int, Callable[[bytes], Async[None]]] = {}

    @property
    def values(self) -> Values:
        return Values(self.codec, self.stop)

    def keep_undo(self, undo: Callable[[bytes], Async[None]]) -> int:
        number = next(self.session.ids)
        self.undos[number] = undo
        return number

    async def complete(self, function: Callable[..., object], *arguments: object) -> Any:
        """Calls a function of the user's, and gives its result once all its code has run."""
        return complete(function, *arguments)

    @property
    def awaits(self) -> bool:
        """Whether the calling code must await what waits for the daemon."""
        return False

    def mailbox(self) -> Mailbox:
        return _BlockingMailbox()

    def send(self, frame: bytes) -> None:
        self.connection.send(frame)

    async def pause(self, step: Step, seconds: float) -> None:
        """Waits that long at most, and no longer than until the step is `stopping`."""
        with self.session.stirred:
            if not step.stopping:
                self.session.stirred.wait(seconds)

    def stir(self, exchange: Exchange | None = None) -> None:
        """That step, or any of its steps, may have reason to stop."""
        self.session.stir()

    def tell(self, request: Header, payload: bytes = b"") -> None:
        if not self.over:
            request["token"] = self.token
            self.send(pack(request, payload))

    def finish_line(self, handle: int | None) -> None:
        """Sends what some code has printed without a newline, since that code may not go on."""
        if self.lines:
            self.lines.finish(handle)

    def remark(self, frame: bytes) -> None:
        """Sends a log line or progress to whichever host there is. Without one it is dropped."""
        if not self.stopped:
            self.session.present().send(frame)

    def strand(self) -> None:
        """Raises Unloaded in each of its threads, except while that has a try to hand in."""
        self.over = True
        for exchange in self.exchanges.copy().values():
            if not exchange.survives:
                exchange.forget()
                exchange.mailbox.put(None)

    def stop(self, crash: str | None = None) -> None:
        """Raises Unloaded in each of its threads, now or at its next operation."""
        self.crash = self.crash or crash
        self.stopped = True
        self.strand()
        self.stir()
