"""A parallel: each branch on a thread of its own."""

from __future__ import annotations

import contextvars
import functools
from queue import SimpleQueue
from typing import Any, Callable

from ._code import complete
from ._errors import Interrupted, Unloaded
from ._place import Outcome, Place
from ._wire import Header


class Branches:
    def __init__(self, place: Place, code: Callable[[int, bytes], object]) -> None:
        """`code` takes a branch's index and item."""
        self._place = place
        self._code = code
        self._outcomes: dict[int, Outcome] = {}
        self._started = 0
        self._ended: SimpleQueue[None] = SimpleQueue()

    def run(self, request: Header, items: bytes = b"") -> Any:
        """Gives the results in order, or the winner's. No branch is running by then."""
        place = self._place
        exchange = place.begin(request, items)
        try:
            while True:
                reply, item = place.follow(exchange, "branch")
                if not reply.get("do"):
                    break
                self._start(reply, item)
        finally:
            for _ in range(self._started):
                self._ended.get()

        if reply.get("error"):
            raise place.refusal(reply) from self._cause(reply)
        if request.get("any"):
            return self._value(reply["winner"])
        return [self._value(index) for index in range(reply["count"])]

    def _start(self, directive: Header, item: bytes) -> None:
        run = self._place.run
        job = functools.partial(self._branch, Place(run, directive), directive["index"], item)
        try:
            run.session.threads.start(functools.partial(contextvars.copy_context().run, job))
            self._started += 1
        except RuntimeError as error:
            run.stop(f"branch {directive['index']} has no thread ({error}): set a lower limit")

    def _branch(self, place: Place, index: int, item: bytes) -> None:
        try:
            if not place.run.over:
                outcome = self._outcomes[index] = place.execute(complete, self._code, index, item)
                place.end(outcome[1])
        except Unloaded:
            pass
        finally:
            self._ended.put(None)

    def _value(self, index: int) -> Any:
        value, error = self._outcomes[index]
        if error is not None:
            raise error
        return value

    def _cause(self, reply: Header) -> BaseException | None:
        """By position and not by time, so that it is the same on replay."""
        if reply["error"] == "failed":
            for index in sorted(self._outcomes):
                error = self._outcomes[index][1]
                if error is not None and not isinstance(error, Interrupted):
                    return error
        return None
