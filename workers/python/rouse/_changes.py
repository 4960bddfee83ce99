"""Values that JSON accepts but does not give back as they were: a warning, or a refusal."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._wire import pack

if TYPE_CHECKING:
    from ._place import Place
    from ._step import Step

# One cause can change every value of a loop, and the first few say all there is to say.
_MOST_WARNINGS = 10
_KEY_CHARACTERS = 60

_SCALARS = frozenset({type(None), bool, int, float, str})
_TEXT = frozenset({str})
_BASES = {dict: "a dict", list: "a list", tuple: "a list", str: "a str", int: "an int",
          float: "a float"}
_HALVES = "[\ud800-\udbff][\udc00-\udfff]"


def _own_change(value: Any, returns: bool, escapes: bool) -> str | None:
    """How this part would change, leaving aside the parts inside it."""
    kind = type(value)
    if returns and kind not in _SCALARS and kind not in (dict, list):
        base = next(words for base, words in _BASES.items() if isinstance(value, base))
        return f"is of type {kind.__name__}, and comes back as {base}"
    if escapes and isinstance(value, str) and re.search(_HALVES, value):
        return "has a pair of surrogates, which come back as one character"
    if isinstance(value, dict) and (escapes or not set(map(type, value)) <= {str}):
        for key in value:
            if not isinstance(key, str):
                return f"has a key of type {type(key).__name__}, which comes back as a str"
            if change := _own_change(key, returns, escapes):
                return f"has a key that {change}"
    return None


def is_flat(value: Any) -> bool:
    """Whether it is a scalar, or a plain list or dict of them, as most values are."""
    kind = type(value)
    if kind is dict:
        return _TEXT.issuperset(map(type, value)) and _SCALARS.issuperset(map(type, value.values()))
    return _SCALARS.issuperset(map(type, value)) if kind is list else kind in _SCALARS


def find_change(value: object, payload: bytes, returns: bool) -> str | None:
    """The path to the first part of `value` that its `payload` does not keep, and what happens.

    Classes count only in a value that `returns` to this workflow. Any other reader expects JSON.
    """
    escapes = b"\\ud" in payload
    if not escapes and is_flat(value):
        return None
    # A stack and not recursion, so that it goes as deep as the encoder went.
    path: list[object] = [None]
    stack: list[Any] = [iter([(None, value)])]
    while stack:
        for path[-1], part in stack[-1]:
            if not escapes and (type(part) in _SCALARS or is_flat(part)):
                continue
            if change := _own_change(part, returns, escapes):
                keys = "".join(f"[{ascii(key)[:_KEY_CHARACTERS]}]" for key in path[1:])
                return f"value{keys} {change}"
            if isinstance(part, (dict, list, tuple)):
                stack.append(iter(part.items()) if isinstance(part, dict) else enumerate(part))
                path.append(None)
                break
        else:
            stack.pop()
            path.pop()
    return None


def warn(asker: Place | Step, message: str, kind: str = "value_changed", *,
         final: bool = False) -> None:
    """A `final` warning is about the workflow's end, which happens once and is never a replay."""
    run = asker.run
    if message in run.warned or (
            not final and (asker.replaying or len(run.warned) >= _MOST_WARNINGS)):
        return
    run.warned.add(message)
    if run.strict and kind == "unawaited":
        run.suspect = True
    run.remark(pack({"op": "warn", "token": run.token, "handle": asker.handle,
                     "kind": kind, "message": message}))


def report(asker: Place | Step, message: str) -> None:
    """A refusal comes on replay too, since the workflow may have caught it."""
    if asker.run.strict:
        raise Error(f"{message}. It is refused because the service is strict")
    warn(asker, message)
