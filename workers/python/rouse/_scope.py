"""A scope, as a context manager."""

from __future__ import annotations

from typing import Callable

from ._errors import Error, Unloaded
from ._place import Forced, Place, here
from ._wire import Header


class Scope:
    def __init__(self, find_place: Callable[[], Place], request: Header) -> None:
        self._find_place = find_place
        self._request = request

    def __enter__(self) -> None:
        self._outer = outer = self._find_place()
        self._exchange = outer.begin(self._request)
        reply, _ = outer.follow(self._exchange, "body")
        if reply.get("error"):
            raise outer.refusal(reply)
        if not reply.get("do"):
            raise Error("a scope ended before it had begun", "protocol")
        self._inner = Place(outer.run, reply)
        here.set(self._inner)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        outer, inner = self._outer, self._inner
        here.set(outer)
        if outer.run.over:
            raise Unloaded from None
        inner.end(error.error if isinstance(error, Forced) else error)
        reply, _ = outer.follow(self._exchange)
        if reply.get("error") == "failed" and isinstance(error, Exception):
            # The block's own exception goes on, as it would without the scope.
            outer.failure = error if error is inner.failure else None
        elif reply.get("error"):
            raise outer.refusal(reply) from None
