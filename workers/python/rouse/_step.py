"""A step: its request, and each try of its code."""

from __future__ import annotations

import math
import threading
import time
from datetime import datetime
from typing import Any, Callable, Union

from ._errors import Error, Failed, Interrupted, Timeout, Unloaded, from_reply
from ._failure import summary, verdict
from ._payload import BYTES, decode, encode
from ._place import Place, here
from ._session import Exchange
from ._time import Duration, milliseconds, moment
from ._wire import Frame, Header

Exceptions = Union[type[BaseException], tuple[type[BaseException], ...]]


class Step:
    """The try that is running. It may be used from any thread."""

    replaying = False

    def __init__(self, exchange: Exchange, directive: Header, timeout: int | None) -> None:
        self.run = exchange.run
        self.handle: int = directive["handle"]
        #: For idempotency: the same on every try, and after a crash.
        self.key: str = directive["key"]
        #: From 1.
        self.attempt: int = directive["attempt"]
        self._now: int = directive["now"]
        self._exchange = exchange
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout / 1000

    @property
    def began(self) -> datetime:
        """By the daemon's clock, which a test may have moved on."""
        return moment(self._now)

    @property
    def stopping(self) -> bool:
        """Whether it may as well stop: it is interrupted, past its `timeout`, or unloaded."""
        return self.run.over or self._exchange.interrupted or time.monotonic() >= self._deadline

    def check(self) -> None:
        """Raises Unloaded, Interrupted or Timeout if it is `stopping`."""
        if self.run.over:
            raise Unloaded
        if self._exchange.interrupted:
            raise Interrupted("the step was interrupted")
        if time.monotonic() >= self._deadline:
            raise Timeout("the try took longer than its timeout")

    def sleep(self, duration: Duration) -> None:
        """As time.sleep, but it raises what check() does as soon as that would."""
        count = milliseconds(duration)
        end = min(self._deadline, math.inf if count is None else time.monotonic() + count / 1000)
        stirred = self.run.session.stirred
        with stirred:
            while not self.stopping and (left := end - time.monotonic()) > 0:
                stirred.wait(min(left, threading.TIMEOUT_MAX))
        self.check()


def current_step() -> Step:
    """The step whose code is calling."""
    step = here.get()
    if not isinstance(step, Step):
        raise Error("current_step() is only for a step's code, on the thread that it was called on")
    return step


def ask_aside(asker: Place | Step, request: Header, payload: bytes = b"") -> Frame:
    """A request that is not recorded, which a step may make too."""
    frame = Exchange(asker.run, request, payload).next()
    if frame[0].get("error"):
        raise from_reply(frame[0])
    return frame


class Tries:
    """What the library knows of a step, beside the request that the daemon is sent."""

    def __init__(self, name: str, code: Callable[..., object], arguments: tuple[object, ...],
                 raw: bool, timeout: int | None, final: Exceptions, certain: Exceptions) -> None:
        if not callable(code):
            raise Error(f'step "{name}" needs a function to run, and was given a '
                        f"{type(code).__name__}. Pass the function and its arguments, uncalled")
        for classes in (final, certain):
            # A mistake in these would otherwise show only once a try has failed.
            isinstance(None, classes)
        self._what = f'the output of step "{name}"'
        self._code = code
        self._arguments = arguments
        self._raw = raw
        self._timeout = timeout
        self._final = final
        self._certain = certain

    def read(self, output: bytes) -> Any:
        return decode(output, self._raw, self._what)

    def perform(self, place: Place, request: Header) -> Any:
        exchange = place.begin(request)
        while True:
            reply, output = place.follow(exchange, "try")
            if not reply.get("do"):
                break
            self._try(exchange, reply)
        if not reply.get("error"):
            return self.read(output)
        refusal = place.refusal(reply)
        if isinstance(refusal, (Failed, Timeout)):
            _recall(refusal, output)
        raise refusal

    def _try(self, exchange: Exchange, directive: Header) -> None:
        run = exchange.run
        end = {"op": "end", "handle": directive["handle"], "status": 0}
        outer = here.set(Step(exchange, directive, self._timeout))
        returned = False
        try:
            value = self._code(*self._arguments)
            returned = True
            output = self._encode(value)
        except BaseException as error:
            if run.over:
                raise Unloaded from None
            said = error if isinstance(error, Failed) else Failed("")
            end.update(verdict(error))
            # To try again after it has returned would repeat its effects, and mend nothing.
            end["retry"] = not (returned or said.final or isinstance(error, self._final))
            end["certain"] = not returned and bool(said.certain or isinstance(error, self._certain))
            output = encode(summary(error), self._what)
        finally:
            here.reset(outer)
        run.tell(end, output)

    def _encode(self, value: object) -> bytes:
        if isinstance(value, BYTES) == self._raw:
            return encode(value, self._what)
        problem = "is not bytes" if self._raw else "is bytes, which needs bytes=True"
        raise Error(f"{self._what} {problem}")


def _recall(error: Error, output: bytes) -> None:
    """From the record and not from the exception, so that it is the same on replay."""
    try:
        recorded = decode(output, False, "")
        error.error_name, error.error_message = recorded["name"], recorded["message"]
    except (Error, TypeError, KeyError):
        pass
