"""Plain values to the objects that an annotation names. A reader is made once for each."""

from __future__ import annotations

import collections
import dataclasses
import datetime
import enum
import functools
import math
import re
import sys
import types
import typing
from collections import abc
from typing import Any, Callable, Iterable, TypeVar

from ._arguments import is_model
from ._errors import Error
from ._payload import Number, dumps, loads
from ._plain import Misfit as Misfit
from ._plain import plain

#: It takes what JSON gave, and raises Misfit.
Reader = Callable[[Any], Any]

_NONE: Any = type(None)
_WORDS = {_NONE: "null", bool: "a boolean", int: "an integer", float: "a number",
          Number: "a number", str: "a string", list: "an array", dict: "an object"}
_LISTS: dict[object, Reader] = {
    list: list, tuple: tuple, set: set, frozenset: frozenset, collections.deque: collections.deque,
    abc.Sequence: list, abc.MutableSequence: list, abc.Iterable: list, abc.Collection: list,
    abc.Set: frozenset, abc.MutableSet: set}
_DICTS: dict[object, Reader] = {
    dict: dict, abc.Mapping: dict, abc.MutableMapping: dict,
    collections.OrderedDict: collections.OrderedDict, collections.Counter: collections.Counter}
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
_WRAPPERS = ("Required", "NotRequired", "ReadOnly", "Final")


def _expect(data: object, wanted: str, *kinds: type) -> None:
    if type(data) not in kinds:
        raise Misfit(f"must be {wanted}, and is {_WORDS[type(data)]}")


def _under(key: object, read: Reader, data: object) -> Any:
    try:
        return read(data)
    except Misfit as misfit:
        raise misfit.under(key) from None


def _as_it_is(data: Any) -> Any:
    if type(data) is list:
        return [_as_it_is(part) for part in data]
    if type(data) is dict:
        return {key: _as_it_is(part) for key, part in data.items()}
    return float(data) if type(data) is Number else data


def _simple(wanted: str, make: Reader, *kinds: type) -> Reader:
    def read(data: object) -> object:
        _expect(data, wanted, *kinds)
        try:
            return make(data)
        except (ValueError, ArithmeticError):
            raise Misfit(f"must be {wanted}") from None

    return read


def _whole(number: float) -> int:
    if isinstance(number, float) and not (number.is_integer() and abs(number) < 1 << 53):
        raise ValueError
    return int(number)


# The readers of the classes that JSON gives as they are, and the reverse.
_DIRECT: dict[object, Reader] = {str: _simple("a string", str, str),
                                 bool: _simple("a boolean", bool, bool),
                                 int: _simple("an integer", _whole, int, Number)}
_KEPT = {read: frozenset({kind}) for kind, read in _DIRECT.items()}


def _iso(text: str) -> str:
    """Before Python 3.11 a time could have no Z, and only 3 or 6 digits after the point."""
    text = re.sub(r"\.(\d+)", lambda digits: f".{digits[1][:6]:0<6}", text)
    return re.sub("[Zz]$", "+00:00", text)


def _leaf(kind: type) -> Reader | None:
    def named(module: str, name: str) -> bool:
        return issubclass(kind, getattr(sys.modules.get(module), name, ()))

    if kind is _NONE:
        return _simple("null", lambda data: data, _NONE)
    if kind is datetime.timedelta:
        return _simple("a number of seconds", lambda seconds: kind(0, seconds), int, Number)
    if issubclass(kind, (datetime.date, datetime.time)):
        parse = kind.fromisoformat
        return _simple(f"a {kind.__name__} in ISO 8601", lambda text: parse(_iso(text)), str)
    if named("decimal", "Decimal"):
        return _simple("a decimal number", lambda data: _finite(kind(getattr(data, "text", data))),
                       str, int, Number)
    if named("uuid", "UUID"):
        return _simple("a UUID", kind, str)
    if issubclass(kind, str) or named("pathlib", "PurePath"):
        return _simple("a string", kind, str)
    if issubclass(kind, int):
        return _simple("an integer", lambda number: kind(_whole(number)), int, Number)
    if issubclass(kind, float):
        return _simple("a number", lambda number: _finite(kind(number)), int, Number)
    return None


def _finite(number: Any) -> object:
    if not (math.isfinite(number) if isinstance(number, float) else number.is_finite()):
        raise ValueError
    return number


def _choice(choices: Iterable[object], otherwise: Reader | None = None) -> Reader:
    by_text = {dumps(plain(choice)): choice for choice in choices}

    def read(data: object) -> object:
        text = _exact_json(data)
        if text in by_text:
            return by_text[text]
        try:
            if otherwise:
                return otherwise(data)
        except (ValueError, TypeError):
            pass
        raise Misfit(f"must be one of {', '.join(by_text)}"[:200])

    return read


def _pydantic(validate: Reader) -> Reader:
    def read(data: object) -> object:
        try:
            return validate(data)
        except ValueError as error:
            if not hasattr(error, "errors"):
                raise Misfit(f"is refused: {error}") from None
            # Its whole text would quote the value.
            first = error.errors()[0]
            path = tuple(key for key in first["loc"] if key != "__root__")
            raise Misfit(f"is refused: {first['msg']}", path) from None

    return read


def _exact_json(data: Any) -> str:
    if type(data) is list:
        return f"[{','.join(map(_exact_json, data))}]"
    if type(data) is dict:
        return f"{{{','.join(f'{dumps(key)}:{_exact_json(data[key])}' for key in data)}}}"
    return data.text if type(data) is Number else dumps(data)


def _by_pydantic(annotation: Any) -> Reader:
    if is_model(annotation) and not hasattr(annotation, "model_validate"):
        return _pydantic(lambda data: annotation.parse_obj(_as_it_is(data)))
    pydantic = sys.modules["pydantic"]
    if not hasattr(pydantic, "TypeAdapter"):
        return _pydantic(lambda data: pydantic.parse_obj_as(annotation, _as_it_is(data)))
    adapter = pydantic.TypeAdapter(annotation)
    # As JSON, since a strict model takes a time or a UUID from text only there.
    return _pydantic(lambda data: adapter.validate_json(_exact_json(data)))


def _is_for_pydantic(kind: object) -> bool:
    return "pydantic" in sys.modules and (
        is_model(kind) or type(kind).__module__.startswith(("pydantic", "annotated_types"))
        or any(hasattr(kind, name) for name in ("__get_pydantic_core_schema__",
                                                "__pydantic_validator__", "__get_validators__")))


def _union(members: list[Reader]) -> Reader:
    """The first member that keeps all of the data, or else the first that takes it."""
    def read(data: object) -> object:
        taken, misfits = [], []
        for member in members:
            try:
                value = member(data)
                written = plain(value)
            except Misfit as misfit:
                misfits.append(misfit)
                continue
            if written == data and isinstance(written, float) == isinstance(data, float):
                return value
            taken.append(value)
        if taken:
            return taken[0]
        deepest = max(misfits, key=lambda misfit: len(misfit.path))
        raise deepest if deepest.path else Misfit(
            f"fits no member of its union: it {'; or it '.join(each.problem for each in misfits)}")

    return read


def _list(make: Reader, item: Reader) -> Reader:
    kept = _KEPT.get(item)

    def read(data: list[object]) -> object:
        _expect(data, "an array", list)
        if kept and kept.issuperset(map(type, data)):
            return make(data)
        items = [_under(index, item, part) for index, part in enumerate(data)]
        try:
            return make(items)
        except TypeError:
            raise Misfit("has an item that cannot be in a set") from None

    return read


def _tuple(make: Reader, items: list[Reader]) -> Reader:
    def read(data: list[object]) -> object:
        _expect(data, "an array", list)
        if len(data) != len(items):
            raise Misfit(f"must have {len(items)} items, and has {len(data)}")
        return make([_under(index, items[index], part) for index, part in enumerate(data)])

    return read


def _dict(make: Reader, key: Reader, item: Reader) -> Reader:
    kept = _KEPT.get(item) if key is _DIRECT[str] else None

    def read_key(text: str) -> object:
        try:
            return key(text)
        except Misfit as misfit:
            try:
                return key(loads(text, exact=True))
            except (Misfit, ValueError):
                raise Misfit(f"has a key that {misfit.problem}") from None

    def read(data: dict[str, object]) -> object:
        _expect(data, "an object", dict)
        if kept and kept.issuperset(map(type, data.values())):
            return make(data)
        return make({_under(name, read_key, name): _under(name, item, part)
                     for name, part in data.items()})

    return read


def _record(make: Reader, fields: dict[str, Reader], required: set[str]) -> Reader:
    def read(data: dict[str, object]) -> object:
        _expect(data, "an object", dict)
        values = {}
        for name, field in fields.items():
            if name in data:
                values[name] = _under(name, field, data[name])
            elif name in required:
                raise Misfit("is missing", (name,))
        try:
            return make(values)
        except (ValueError, TypeError, AssertionError) as error:
            raise Misfit(f"is refused: {error}") from None

    return read


def hints(owner: Any, names: dict[str, object] | None = None) -> dict[str, Any]:
    """The annotations of a class or function, with those in quotes looked up."""
    try:
        return typing.get_type_hints(owner, localns=names, include_extras=True)
    except Exception as error:
        raise Error(f"an annotation of {owner.__qualname__} cannot be read: {error}. What it names "
                    "must be in its module when it runs, and not under TYPE_CHECKING") from None


class _Maker:
    """Makes one annotation's reader. It remembers the classes, since one may contain itself."""

    def __init__(self) -> None:
        self._named: dict[tuple[object, ...], Reader] = {}

    def reader(self, annotation: Any, variables: dict[object, Reader]) -> Reader:
        """`variables` has the readers for the type variables of the class that it stands in."""
        def part(inner: object) -> Reader:
            return self.reader(inner, variables)

        if isinstance(annotation, TypeVar):
            return variables.get(annotation, _as_it_is)
        kind: Any = typing.get_origin(annotation) or (_NONE if annotation is None else annotation)
        args = typing.get_args(annotation)
        if kind in (Any, object, typing.NoReturn, getattr(typing, "Never", Any)):
            return _as_it_is
        if kind is typing.Annotated:
            rules = any(map(_is_for_pydantic, args[1:]))
            return _by_pydantic(annotation) if rules else part(args[0])
        if getattr(kind, "_name", None) in _WRAPPERS:
            return part(args[0])
        if hasattr(kind, "__supertype__"):
            return part(kind.__supertype__)
        if kind is typing.Literal:
            return _choice(args)
        if kind in _UNIONS:
            members = [part(arg) for arg in args if arg is not _NONE]
            some = _union(members) if len(members) > 1 else members[0]
            return (lambda data: None if data is None else some(data)) if _NONE in args else some
        if kind is tuple and args and args[-1] is not Ellipsis:
            return _tuple(tuple, [part(arg) for arg in args])
        if kind in _DIRECT:
            return _DIRECT[kind]
        if kind in _LISTS:
            return _list(_LISTS[kind], part(args[0] if args else Any))
        if kind in _DICTS:
            return _dict(_DICTS[kind], *map(part, (*args, Any, Any)[:2]))
        if _is_for_pydantic(kind):
            return _by_pydantic(annotation)
        return self._by_name(kind, [*map(part, args)] if hasattr(kind, "__parameters__") else [])

    def _by_name(self, kind: Any, args: list[Reader]) -> Reader:
        key = (kind, *args)
        if key in self._named:
            return self._named[key]
        self._named[key] = lambda data: made(data)
        variables = dict(zip(getattr(kind, "__parameters__", ()), args))
        if type(kind).__name__ == "TypeAliasType":
            found: Reader | None = self.reader(kind.__value__, variables)
        else:
            found = self._class(kind, variables) if isinstance(kind, type) else None
        if found is None:
            raise Error(f"{getattr(kind, '__name__', kind)} is not a type that can be read from "
                        "JSON. Use a dataclass, a pydantic model, or Any")
        made: Reader = found
        return made

    def _class(self, kind: Any, variables: dict[object, Reader]) -> Reader | None:
        own_names = {each.__name__: each for each in (kind, *getattr(kind, "__type_params__", ()))}

        def readers(names: Iterable[str]) -> dict[str, Reader]:
            for base in getattr(kind, "__orig_bases__", ()):
                parameters = getattr(typing.get_origin(base), "__parameters__", ())
                variables.update(zip(parameters, [self.reader(arg, variables)
                                                  for arg in typing.get_args(base)]))
            found = hints(kind, own_names)
            return {name: self.reader(found.get(name, Any), variables) for name in names}

        if issubclass(kind, enum.Enum):
            return _choice(kind, kind)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return _tuple(kind._make, list(readers(kind._fields).values()))
        if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
            # In a module with postponed annotations, __required_keys__ does not know NotRequired.
            optional = {name for name, hint in hints(kind, own_names).items()
                        if getattr(typing.get_origin(hint), "_name", None) == "NotRequired"}
            return _record(dict, readers(kind.__annotations__), kind.__required_keys__ - optional)
        if not dataclasses.is_dataclass(kind):
            return _leaf(kind)
        fields = dataclasses.fields(kind)
        later = {field.name for field in fields if not field.init}
        required = {field.name for field in fields if field.init
                    and field.default is field.default_factory is dataclasses.MISSING}

        def make(values: dict[str, object]) -> object:
            made = kind(**{name: values[name] for name in values if name not in later})
            for name in later & values.keys():
                object.__setattr__(made, name, values[name])
            return made

        return _record(make, readers(field.name for field in fields), required)


@functools.lru_cache(512)
def _cached(annotation: object, spelling: str) -> Reader:
    """The spelling tells apart unions, which are equal whatever the order of their members."""
    return _Maker().reader(annotation, {})


@functools.lru_cache(512)
def _cached_by_identity(annotation: object, _identity: int) -> Reader:
    """A function's annotation is the same object each time, and need not be spelt again."""
    return _cached(annotation, repr(annotation))


def reader(annotation: Any) -> Reader:
    """Raises Error if no value can be read as that."""
    try:
        hash(annotation)
    except TypeError:
        return _Maker().reader(annotation, {})
    return _cached_by_identity(annotation, id(annotation))
