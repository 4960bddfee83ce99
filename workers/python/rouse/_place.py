"""A handle of the protocol: the workflow's function, or a scope, branch or undo in it."""

from __future__ import annotations

import functools
import threading
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, Callable

from ._errors import Error, Unloaded, from_reply
from ._failure import verdict
from ._grant import take_grant
from ._offer import Offer
from ._operation import Async, drive, unwrapped
from ._session import Exchange, Run
from ._wire import Frame, Header

if TYPE_CHECKING:
    from ._step import Step

#: Where the calling code is.
here: ContextVar[Place | Step | None] = ContextVar("rouse", default=None)
#: Whether it is inside an undo, which may have effects without a step.
undoing: ContextVar[bool] = ContextVar("rouse.undoing", default=False)

#: What some code returned, or what it raised.
Outcome = tuple[Any, "BaseException | None"]


class Forced(BaseException):
    """Ends code that goes on catching its interruption."""

    def __init__(self, error: Error) -> None:
        self.error = error


class Place:
    secret = False

    def __init__(self, run: Run, order: Header) -> None:
        """`order` is the push or directive that asks for its code."""
        self.run = run
        self.handle: int | None = order.get("handle")
        #: Whether the code that is running here has run before.
        self.replaying = bool(order.get("replaying"))
        #: What the last operation that failed here raised.
        self.failure: BaseException | None = None
        self.offer: Offer | None = order.get("offer")
        self._grant: list[Any] | None = order.get("grant")
        self._newest: Header | None = None

    def take_offered(self, request: Header) -> Frame | None:
        """The last reply to the request, if the daemon has sent that ahead."""
        frame = self.offer.take(request) if self.offer and not self.run.over else None
        if frame:
            self.run.finish_line(self.handle)
        return frame

    def close_offer(self, request: Header | None = None) -> None:
        """Tells the daemon what was taken, before it is sent that request or the code's end."""
        self._newest = request
        offer, self.offer = self.offer, None
        if offer and offer.taken:
            self.run.tell({"op": "took", "handle": self.handle, "count": offer.taken,
                           "undos": offer.undos or None})

    def begin(self, request: Header, payload: bytes = b"") -> Exchange:
        self.run.finish_line(self.handle)
        self.close_offer(request)
        request["token"] = self.run.token
        request["handle"] = self.handle
        return Exchange(self.run, request, payload, granted=self.use_grant(request))

    def use_grant(self, request: Header) -> Header | None:
        """The try of the request that is about to be sent, if the daemon has sent that ahead."""
        grant, self._grant = self._grant, None
        return None if self.run.over or self.run.suspect else take_grant(grant, request)

    def inner(self, directive: Header) -> Place:
        """The place for the code that a directive asks for."""
        return type(self)(self.run, directive)

    async def follow(self, exchange: Exchange, *wanted: str) -> Frame:
        """Gives the next directive of such a kind, or the last reply. Runs the undos before it."""
        undoes = False
        try:
            while True:
                frame = reply, payload = await exchange.next()
                directive = reply.get("do")
                if directive is None:
                    self.replaying = bool(reply.get("replaying"))
                    if exchange.request is self._newest:
                        self.offer = reply.get("offer")
                        self._grant = reply.get("grant")
                    return frame
                if directive in wanted:
                    return frame
                if directive == "undo":
                    await self._begin_undo(reply, payload, exchange)
                    undoes = True
        finally:
            if undoes:
                self.join(exchange)

    async def _begin_undo(self, directive: Header, output: bytes, exchange: Exchange) -> None:
        job = functools.partial(self.inner(directive).undo, directive["undo"], output)
        if not directive.get("concurrent"):
            await job()
            return
        try:
            self.fork(job, exchange)
        except RuntimeError as error:
            self.run.stop(f"an undo has no thread ({error}): set a lower undo_limit")

    async def undo(self, number: int, output: bytes) -> None:
        outer = undoing.set(True)
        try:
            self.end((await self.execute(self.run.undos[number], output))[1])
        finally:
            undoing.reset(outer)

    def fork(self, job: Callable[[], Async[None]], exchange: Exchange) -> None:
        """Begins a branch or undo of the operation, beside this code. `join` waits for them."""
        ended = threading.Event()

        def work() -> None:
            try:
                with suppress(Unloaded):
                    if not self.run.over:
                        drive(job())
            finally:
                ended.set()

        self.run.session.threads.start(functools.partial(copy_context().run, work))
        exchange.beside.append(ended)

    def join(self, exchange: Exchange) -> None:
        while exchange.beside:
            exchange.beside.pop().wait()

    async def attempt(self, code: Async[None]) -> None:
        """Runs a try or a cleanup of a step that is open here."""
        await code

    async def ask(self, request: Header, payload: bytes = b"") -> Frame:
        """An operation that runs no code. A rejection is left to the caller, since it has data."""
        frame = self.take_offered(request) or await self.follow(self.begin(request, payload))
        if frame[0].get("error") and not frame[0].get("rejected"):
            raise self.refusal(frame[0])
        return frame

    def refusal(self, reply: Header) -> BaseException:
        self.failure = error = from_reply(reply)
        return Forced(error) if reply.get("stop") else error

    async def execute(self, code: Callable[..., Async[object]], *arguments: object) -> Outcome:
        """Runs the code of this place. Only Unloaded gets out."""
        outer = here.set(self)
        value: object = None
        error: BaseException | None = None
        try:
            value = await code(*arguments)
        except Forced as forced:
            error = forced.error
        except BaseException as raised:
            if self.run.over:
                raise Unloaded from None
            error = unwrapped(raised)
        finally:
            here.reset(outer)
        error = await self.wind_up(error)
        return (None, error) if error is not None else (value, None)

    async def wind_up(self, error: BaseException | None) -> BaseException | None:
        """Its code has returned, or raised this. Gives the error that it is to end with."""
        return error

    async def before_continue(self) -> None:
        """Its code is about to start over, and so will not come to `wind_up`."""

    def is_cancel(self, error: BaseException) -> bool:
        """Whether it is asyncio's, which must reach the task's own end whatever it passes."""
        return False

    def verdict(self, error: BaseException | None) -> Header:
        return verdict(error, passed_on=error is self.failure)

    def end(self, error: BaseException | None) -> None:
        self.run.finish_line(self.handle)
        self.close_offer()
        self.run.tell({"op": "end", "handle": self.handle, **self.verdict(error)})
