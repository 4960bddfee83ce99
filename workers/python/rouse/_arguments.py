"""A step's plain arguments as a digest, which is the same in every process and version."""

from __future__ import annotations

import contextlib
import datetime
import enum
import functools
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from ._payload import dumps

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")

# These bound what one argument can add to the time of a step.
_MOST_PARTS = 10_000
_MOST_CHARACTERS = 1 << 20
_MOST_DEPTH = 32

_PREVIEW_CHARACTERS = 200
_NOT_PLAIN = "..."

_UNCHANGING = {type(None), bool, int, float, str, bytes}
_DICTS = {dict, OrderedDict, defaultdict, Counter}
_TIMES = {datetime.datetime, datetime.date, datetime.time, datetime.timedelta}
_SHOWN_AS_TEXT = [("uuid", "UUID"), ("decimal", "Decimal"), ("pathlib", "PurePath")]


class _NotPlain(Exception):
    pass


def has_stable_text(value: object) -> bool:
    """A module that nobody has imported has made no value, so none is imported here."""
    return type(value) in _TIMES or any(
        isinstance(value, getattr(sys.modules.get(module), name, ()))
        for module, name in _SHOWN_AS_TEXT)


def is_model(kind: object) -> bool:
    """Whether it is a class of pydantic's models, of either version."""
    return isinstance(kind, type) and any(
        getattr(sys.modules.get(module), "BaseModel", None) in kind.__mro__
        for module in ("pydantic.main", "pydantic.v1.main"))


class _Partial(functools.partial):  # type: ignore[type-arg]
    pass


def partial(function: Callable[P, T], /, *args: P.args, **keywords: P.kwargs) -> Callable[[], T]:
    """A step's function with its arguments, whose keywords cannot be taken for the step's options.

    Unlike those of functools.partial, they are compared on replay.
    """
    return _Partial(function, *args, **keywords)


def with_arguments_of(function: object, other: Callable[..., T]) -> Callable[..., T]:
    """Gives `other` the arguments that `partial` gave to `function`, if any."""
    if isinstance(function, _Partial):
        return _Partial(other, *function.args, **function.keywords)
    return other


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
    if has_stable_text(value):
        return str(value)
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)
                if field.compare and field.repr}
    if is_model(type(value)):
        # These are the fields that repr() shows.
        return dict(value.__repr_args__())
    raise _NotPlain


def _text(argument: Any) -> str:
    kind = type(argument)
    if argument is None or kind is bool or (kind is int and argument.bit_length() <= 256):
        return repr(argument)
    try:
        return _Writer().write(argument)
    except (_NotPlain, AttributeError, RuntimeError):
        # A dataclass may lack a field, and another thread may be resizing a dict.
        return _NOT_PLAIN


@functools.cache
def _hasher(short: bool) -> Any:
    """For short texts Python's own SHA-256 is as fast as OpenSSL's, which is slow to load."""
    if short:
        with contextlib.suppress(ImportError):
            return __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    import hashlib

    return hashlib.sha256


class Arguments:
    """What a step's function is given, and how that looked when the step was made."""

    def __init__(self, values: tuple[object, ...], function: object = None) -> None:
        self.values = values
        named: list[tuple[int | str, object]] = [*enumerate(values, 1)]
        if isinstance(function, _Partial):
            named = [*enumerate((*function.args, *values), 1), *sorted(function.keywords.items())]
        self._seen = [(name, value, _text(value)) for name, value in named]

    def fields(self, shown: bool = True) -> dict[str, str]:
        """The `digest` and `preview` of a request, or neither if no argument is plain."""
        texts, any_plain = [], False
        for name, _, text in self._seen:
            texts.append(text if type(name) is int else f"{name}={text}")
            any_plain |= text != _NOT_PLAIN
        if not any_plain:
            return {}
        whole = f"({', '.join(texts)})"
        sha256 = _hasher(len(whole) <= _PREVIEW_CHARACTERS)
        digest = sha256(whole.encode(errors="surrogatepass")).hexdigest()[:16]
        preview = whole[:_PREVIEW_CHARACTERS].encode(errors="backslashreplace").decode()
        return {"digest": digest, "preview": preview if shown else _NOT_PLAIN}

    def first_changed(self) -> int | str | None:
        """The position from 1, or the keyword, of the first plain argument that has changed."""
        for name, value, text in self._seen:
            if text != _NOT_PLAIN and type(value) not in _UNCHANGING and _text(value) != text:
                return name
        return None
