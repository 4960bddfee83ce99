"""A step's plain arguments as a digest, which is the same in every process and version."""

from __future__ import annotations

import datetime
import enum
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

from ._payload import dumps

# These bound what one argument can add to the time of a step.
_MOST_PARTS = 10_000
_MOST_CHARACTERS = 1 << 20
_MOST_DEPTH = 32

_PREVIEW_CHARACTERS = 200
_NOT_PLAIN = "..."

_DICTS = {dict, OrderedDict, defaultdict, Counter}
_TIMES = {datetime.datetime, datetime.date, datetime.time, datetime.timedelta}
_SHOWN_AS_TEXT = [("uuid", "UUID"), ("decimal", "Decimal"), ("pathlib", "PurePath")]


class _NotPlain(Exception):
    pass


def _has_stable_text(value: object) -> bool:
    """A module that nobody has imported has made no value, so none is imported here."""
    return type(value) in _TIMES or any(
        isinstance(value, getattr(sys.modules.get(module), name, ()))
        for module, name in _SHOWN_AS_TEXT)


class _Writer:
    """Writes one argument. Journals hold digests of this text, so its form must never change."""

    def __init__(self) -> None:
        self._parts = self._characters = 0

    def write(self, value: Any, depth: int = 0) -> str:
        self._parts += 1
        if self._parts > _MOST_PARTS or depth > _MOST_DEPTH:
            raise _NotPlain
        kind = type(value)
        if kind in (str, bytes, bytearray):
            self._spend(len(value))
            return dumps(value) if kind is str else repr(bytes(value))
        if kind is int:
            self._spend(value.bit_length() // 4)
            # Python may refuse to write a long number in decimal.
            return repr(value) if value.bit_length() <= 256 else hex(value)
        if value is None or kind in (bool, float):
            return repr(value)
        if kind in (list, tuple, deque) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
            return f"[{', '.join([self.write(part, depth + 1) for part in value])}]"
        if kind in (set, frozenset):
            return f"{{{', '.join(sorted(self.write(part, depth + 1) for part in value))}}}"
        if kind in _DICTS:
            pairs = (f"{self.write(key, depth + 1)}: {self.write(part, depth + 1)}"
                     for key, part in value.items())
            return f"{{{', '.join(sorted(pairs))}}}"
        return self.write(_plain_form(value), depth + 1)

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > _MOST_CHARACTERS:
            raise _NotPlain


def _plain_form(value: Any) -> object:
    """It leaves out the name of the class, so that a class can be renamed or moved."""
    if isinstance(value, enum.Enum):
        return value.value
    if _has_stable_text(value):
        return str(value)
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)
                if field.compare and field.repr}
    raise _NotPlain


def _text(argument: object) -> str:
    try:
        return _Writer().write(argument)
    except (_NotPlain, AttributeError, RuntimeError):
        # A dataclass may lack a field, and another thread may be resizing a dict.
        return _NOT_PLAIN


class Arguments:
    """What a step's function is given, and how that looked when the step was made."""

    def __init__(self, values: tuple[object, ...]) -> None:
        self.values = values
        self._texts = [_text(value) for value in values]

    def fields(self) -> dict[str, str]:
        """The `digest` and `preview` of a request, or neither if no argument is plain."""
        if all(text == _NOT_PLAIN for text in self._texts):
            return {}
        import hashlib

        whole = f"({', '.join(self._texts)})"
        return {"digest": hashlib.sha256(whole.encode(errors="surrogatepass")).hexdigest()[:16],
                "preview": whole[:_PREVIEW_CHARACTERS].encode(errors="backslashreplace").decode()}

    def first_changed(self) -> int | None:
        """The position, from 1, of the first plain argument that has been changed in place."""
        for position, (value, text) in enumerate(zip(self.values, self._texts), 1):
            if text != _NOT_PLAIN and type(value) not in (str, int, bytes) and _text(value) != text:
                return position
        return None
