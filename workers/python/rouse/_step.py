"""A step: its request, and each try of its code."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from datetime import datetime
from typing import TYPE_CHECKING, Any, Callable, Union

from ._arguments import Arguments
from ._changes import report, warn
from ._convert import checked
from ._errors import Error, Failed, Interrupted, Timeout, Unloaded, from_reply
from ._failure import recall, summary, verdict
from ._middleware import around_step
from ._operation import Async, drive, unwrapped
from ._payload import BYTES, encode
from ._place import Place, here
from ._progress import Progress
from ._session import Exchange, Run
from ._time import Duration, milliseconds, moment
from ._wire import Frame, Header, pack

if TYPE_CHECKING:
    from ._stream import Emitter

Exceptions = Union[type[BaseException], tuple[type[BaseException], ...]]


class Step:
    """The try or cleanup that is running. It may be used from any thread."""

    replaying = False
    # For a transactional step: what writes and reads its output, and whether it has begun.
    _tries: Tries | None = None
    _transacted = False

    def __init__(self, exchange: Exchange, directive: Header, timeout: int | None) -> None:
        self.run = exchange.run
        self.handle: int = directive["handle"]
        #: For idempotency: the same on every try, and after a crash.
        self.key: str = directive["key"]
        #: From 1.
        self.attempt: int = directive["attempt"]
        #: The last that an earlier try reported. In a cleanup, that of the try which it follows.
        self.last_progress: str | None = directive.get("progress")
        #: The W3C trace context to hand on to what it calls, or None.
        self.traceparent: str | None = directive.get("traceparent")
        self.tracestate: str | None = directive.get("tracestate")
        self._directive = directive
        self._progress: Progress | None = None
        self._emitter: Emitter | None = None
        self._now: int = directive.get("now") or round(time.time() * 1000)
        self._exchange = exchange
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout / 1000

    @property
    def secret(self) -> bool:
        return bool(self._exchange.request.get("secret"))

    @property
    def began(self) -> datetime:
        """By the daemon's clock, which a test may have moved on."""
        return moment(self._now)

    @property
    def stopping(self) -> bool:
        """Whether it may as well stop: it is interrupted, stalled, too late, or unloaded."""
        return (self._unloaded or self._exchange.interrupt is not None
                or time.monotonic() >= self._deadline)

    @property
    def _unloaded(self) -> bool:
        run = self.run
        return run.over and (run.stopped or self._exchange.trying is not self._directive)

    @property
    def _must_stop(self) -> bool:
        """As `stopping`, less the interruptions that let a running step finish."""
        return (self._unloaded or bool((self._exchange.interrupt or {}).get("stop"))
                or time.monotonic() >= self._deadline)

    def progress(self, text: object) -> None:
        """Says how far it is, in up to 1 KiB of text. It is cheap enough for a tight loop."""
        if self._progress is None:
            with self.run.session.stirred:
                self._progress = self._progress or Progress(self._exchange, self.handle)
        self._progress.report(str(text))

    def emit(self, name: str, data: object = None) -> Any:
        """Adds an item to a stream. The try does not end until its items are on disk.

        Await it in an async step of an async workflow.
        """
        emitter = self._emit(name, data)
        return emitter if self.run.awaits else drive(emitter.keep_up())

    def _emit(self, name: str, data: object) -> Emitter:
        if self._unloaded:
            raise Unloaded
        if self._emitter is None:
            from ._stream import Emitter

            with self.run.session.stirred:
                self._emitter = self._emitter or Emitter(self.run, self.handle)
        self._emitter.add(name, checked(self, data, f'an item of "{name}"'))
        return self._emitter

    def check(self) -> None:
        """Raises Unloaded, Interrupted or Timeout if it is `stopping`."""
        if self._unloaded:
            raise Unloaded
        if interrupt := self._exchange.interrupt:
            kind = Timeout if interrupt.get("status") == 124 else Interrupted
            raise kind(interrupt.get("message") or "the step was interrupted")
        if time.monotonic() >= self._deadline:
            raise Timeout("the try took longer than its timeout")

    def sleep(self, duration: Duration) -> Any:
        """As time.sleep, but it raises what check() does as soon as that would.

        Await it in an async step of an async workflow.
        """
        count = milliseconds(duration)
        end = min(self._deadline, math.inf if count is None else time.monotonic() + count / 1000)
        sleep = self._sleep_until(end)
        if self.run.awaits:
            return sleep
        drive(sleep)

    async def _sleep_until(self, end: float) -> None:
        while not self.stopping and (left := end - time.monotonic()) > 0:
            await self.run.pause(self, min(left, threading.TIMEOUT_MAX))
        self.check()


def current_step() -> Step:
    """The step whose code is calling."""
    step = here.get()
    if not isinstance(step, Step):
        raise Error("current_step() is only for a step's code, on the thread that it was called on")
    return step


async def ask_aside(asker: Place | Step, request: Header, payload: bytes = b"") -> Frame:
    """A request that is not recorded, which a step may make too. It must be safe to repeat."""
    exchange = (Exchange(asker.run, request, payload, of_try=not asker._unloaded)
                if isinstance(asker, Step) else asker.begin(request, payload))
    frame = await exchange.next()
    if frame[0].get("error"):
        raise from_reply(frame[0])
    return frame


class Tries:
    """What the library knows of a step, beside the request that the daemon is sent."""

    def __init__(self, name: str, code: Callable[..., object], arguments: Arguments,
                 as_type: object, timeout: int | None, final: Exceptions, certain: Exceptions,
                 cleanup: Callable[[], Async[None]] | None, secret: bool) -> None:
        if not callable(code):
            raise Error(f'step "{name}" needs a function to run, and was given a '
                        f"{type(code).__name__}. Pass the function and its arguments, uncalled")
        for classes in (final, certain):
            # A mistake in these would otherwise show only once a try has failed.
            isinstance(None, classes)
        self._name = name
        self._what = f'the output of step "{name}"'
        self._code = code
        self._arguments = arguments
        self._as_type = as_type
        self._timeout = timeout
        self._final = final
        self._certain = certain
        self._cleanup = cleanup
        self._secret = secret

    def read(self, run: Run, output: bytes) -> Any:
        try:
            return run.values.read(output, self._as_type, self._what)
        except Error:
            if not self._secret:
                raise
        # The first error quotes the output, so this one is raised where it is not chained to that.
        raise Error(f"{self._what} is not JSON" if self._as_type is Any
                    else f"{self._what} does not fit its type")

    async def perform(self, place: Place, request: Header) -> Any:
        reply, output = place.take_offered(request) or await self._ask(place, request)
        if not reply.get("error"):
            return self.read(place.run, output)
        refusal = place.refusal(reply)
        if isinstance(refusal, (Failed, Timeout)):
            record = place.run.values.unwrap(output, f'the error of step "{self._name}"')
            place.failure = refusal = recall(refusal, record, self._code, place.run.typed)
        raise refusal

    async def _ask(self, place: Place, request: Header) -> Frame:
        exchange = place.begin(request)
        while True:
            frame = reply, _ = await place.follow(exchange, "try", "cleanup")
            if not reply.get("do"):
                return frame
            await place.attempt(self._try(exchange, reply))

    async def _try(self, exchange: Exchange, directive: Header) -> None:
        run = exchange.run
        end = {"op": "end", "token": run.token, "handle": directive["handle"], "status": 0}
        cleanup = self._cleanup if directive["do"] == "cleanup" else None
        step = Step(exchange, directive, None if cleanup else self._timeout)
        mocks = None if cleanup else run.session.mocks
        code = mocks.choose(self._name, self._code) if mocks else self._code
        step._tries = None if cleanup else self
        outer = here.set(step)
        returned = False
        try:
            with around_step(step, self._name, bool(cleanup), self._secret):
                value = await (cleanup() if cleanup
                               else run.complete(code, *self._arguments.values))
                returned = True
                if step._emitter:
                    await step._emitter.flush()
                output = b"" if cleanup else self.encode(step, value)
                if not cleanup and (change := self._changed_argument()):
                    report(step, change)
        except BaseException as raised:
            error = unwrapped(raised)
            if step._unloaded:
                raise Unloaded from None
            if step._emitter:
                with contextlib.suppress(Error):
                    await step._emitter.flush()
            if not returned and (change := self._changed_argument()):
                warn(step, change)
            said = error if isinstance(error, Failed) else Failed("")
            end.update(verdict(error))
            # To try again after it has returned would repeat its effects, and mend nothing.
            end["retry"] = not (returned or said.final or isinstance(error, self._final))
            end["certain"] = not returned and bool(said.certain or isinstance(error, self._certain))
            output = run.values.wrap(encode(summary(error, self._secret), self._what), self._what)
        finally:
            here.reset(outer)
            run.finish_line(step.handle)
            if step._progress:
                step._progress.close(flush=end["status"] != 0)
        exchange.end(pack(end, output))

    def _changed_argument(self) -> str | None:
        position = self._arguments.first_changed()
        if position is None:
            return None
        return (f'argument {position} of step "{self._name}" was changed while the step ran, which '
                "a replay will not do. Change a copy, and return that")

    def encode(self, step: Step, value: object) -> bytes:
        raw = self._as_type is bytes
        if isinstance(value, BYTES) == raw:
            return checked(step, value, self._what, returns=True, as_type=self._as_type,
                           secret=self._secret)
        problem = "is not bytes" if raw else "is bytes, which needs bytes=True"
        raise Error(f"{self._what} {problem}")
