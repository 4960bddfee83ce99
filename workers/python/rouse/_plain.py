"""Objects to the plain values that JSON holds. It is imported only where values are converted."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._arguments import has_stable_text, is_model
from ._changes import is_flat
from ._payload import describe_type, dumps

#: The keys, indexes and field names that lead to a part of a value.
Path = tuple[object, ...]

_SCALARS = frozenset({type(None), bool, int, float, str})
_KEY_CHARACTERS = 60
_HIDDEN = "**********"


class Misfit(Exception):
    """A part of a value cannot be converted. `problem` follows its path, and quotes no value."""

    def __init__(self, problem: str, path: Path = ()) -> None:
        self.problem = problem
        self.path = path

    def under(self, key: object) -> Misfit:
        self.path = (key, *self.path)
        return self

    def __str__(self) -> str:
        steps = (f".{key}" if isinstance(key, str) and key.isidentifier()
                 and len(key) <= _KEY_CHARACTERS else f"[{ascii(key)[:_KEY_CHARACTERS]}]"
                 for key in self.path)
        return f"value{''.join(steps)} {self.problem}"


def _fields(value: Any) -> Iterator[tuple[Any, Any]] | None:
    """The named parts of a mapping, a dataclass or a model."""
    if isinstance(value, Mapping):
        return iter(value.items())
    if is_model(type(value)):
        return iter(value)  # type: ignore[no-any-return]
    if hasattr(type(value), "__dataclass_fields__"):
        return ((field.name, getattr(value, field.name, None))
                for field in dataclasses.fields(value))
    return None


def _parts(value: Any) -> Iterator[tuple[Any, Any]] | None:
    return enumerate(value) if isinstance(value, (list, tuple, deque)) else _fields(value)


def _refuse_secrets(value: Any, path: Path = ()) -> None:
    if hasattr(type(value), "get_secret_value"):
        raise Misfit(f"is a {type(value).__name__}, which would be stored as asterisks", path)
    for key, part in _parts(value) or ():
        _refuse_secrets(part, (*path, key))


def _from_pydantic(value: Any) -> object:
    try:
        if hasattr(value, "model_dump"):
            data = value.model_dump(mode="json", by_alias=True, round_trip=True)
        elif is_model(type(value)):
            # Its own json() would turn a Decimal into a float.
            fields = value.dict(by_alias=True)
            data = plain(fields.get("__root__", fields), value.__json_encoder__)
        else:
            adapter = sys.modules["pydantic"].TypeAdapter(type(value))
            data = adapter.dump_python(value, mode="json", by_alias=True, round_trip=True)
    except (TypeError, ValueError) as error:
        raise Misfit(f"cannot be written by pydantic: {error}") from None
    if _HIDDEN in repr(data):
        _refuse_secrets(value)
    return data


def _key(key: object, other: Any) -> str:
    written = plain(key, other)
    if isinstance(written, (list, dict)):
        raise Misfit(f"has a key of type {type(key).__name__}")
    return written if isinstance(written, str) else dumps(written)


def plain(value: Any, other: Any = None) -> Any:
    """Raises Misfit. `other` is pydantic 1's encoder, for the classes that only it knows."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is list or kind is dict:
        return value if is_flat(value) else _by_parts(value, _parts(value) or (), other)
    if isinstance(value, enum.Enum):
        return plain(value.value, other)
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if has_stable_text(value):
        return str(value)
    if isinstance(value, (set, frozenset)):
        # Sorted, so that the same value is the same payload in every process.
        return sorted((plain(member, other) for member in value), key=repr)
    if is_model(kind) or hasattr(kind, "__pydantic_serializer__"):
        return _from_pydantic(value)
    parts = _parts(value)
    if parts is None:
        _refuse_secrets(value)
        if other is None:
            raise Misfit("is bytes, which can only be a whole payload" if kind is bytes
                         else describe_type(value))
        return plain(other(value), other)
    return _by_parts(value, parts, other)


def _by_parts(value: Any, parts: Iterable[tuple[Any, Any]], other: Any) -> Any:
    written = {}
    listed = isinstance(value, (list, tuple, deque))
    for key, part in parts:
        name = key if listed or type(key) is str else _key(key, other)
        if name in written:
            raise Misfit("has two keys that are written alike")
        try:
            written[name] = part if type(part) in _SCALARS else plain(part, other)
        except Misfit as misfit:
            raise misfit.under(name) from None
    return list(written.values()) if listed else written


def difference(value: Any, back: Any) -> Misfit | None:
    """The first part of `value` that `back` has not kept. A class that was asked for is no loss."""
    kind, new = type(value), type(back)
    if kind is new and is_flat(value) and value == back:
        return None
    if kind is not new and new in (str, int, float, list, dict) and kind not in _SCALARS:
        return Misfit(f"is of type {kind.__name__}, and comes back as a plain {new.__name__}")
    parts, others = _parts(value), _parts(back)
    if kind is not new and (kind in _SCALARS or kind in (list, dict)):
        return None
    if kind is not new and _fields(value) is not None and not isinstance(value, Mapping):
        return Misfit(f"is of type {kind.__name__}, and comes back as {new.__name__}")
    if parts is None or others is None:
        comparable = kind is new and any("__eq__" in vars(base) for base in kind.__mro__[:-1])
        return Misfit("comes back with another value") if comparable and value != back else None
    kept = dict(others)
    for key, part in parts:
        if key not in kept:
            return Misfit("does not come back under that key", (key,))
        if found := difference(part, kept[key]):
            return found.under(key)
    return None
