"""The first try of a step, which the daemon has sent ahead of the request for it."""

from __future__ import annotations

from time import monotonic
from typing import Any

from ._wire import Header

_NOT_OPTIONS = frozenset(("op", "token", "handle", "name", "notify", "undo", "digest", "preview"))
_NOTHING: Header = {}


def take_grant(grant: list[Any] | None, request: Header) -> Header | None:
    """If it is for this request and has not lapsed, marks the request and gives the directive."""
    if not grant or request["op"] != "step" or request["name"] != grant[0]:
        return None
    _, since, until, handle, key, now, place, *more = grant
    rest = more[0] if more else _NOTHING
    options = {name: value for name, value in request.items()
               if value is not None and name not in _NOT_OPTIONS}
    if options != rest.get("options", _NOTHING) or not since <= monotonic() * 1000 < until:
        return None
    # To Python, 1.0 and True are equal to 1, but the daemon refuses them.
    if options and isinstance(options.get("retries"), (bool, float)):
        return None
    request["granted"] = True
    return {"do": "try", "attempt": 1, "handle": handle, "key": key, "now": now, "place": place,
            **rest}
