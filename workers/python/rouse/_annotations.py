"""What a function's annotations say of the values that it takes and gives."""

from __future__ import annotations

import contextlib
import functools
import types
import typing
from collections import abc
from typing import Any, Iterable

from ._arguments import is_model
from ._errors import Error
from ._readers import hints, reader

_AWAITED = (abc.Awaitable, abc.Coroutine)
_RESULT = "_rouse_result_type"


def _unwrap(function: Any) -> tuple[Any, int]:
    """The function as it was written, and how many of its parameters are filled already."""
    filled = 0
    while True:
        if isinstance(function, functools.partial):
            filled += len(function.args)
            function = function.func
        elif isinstance(function, types.MethodType):
            filled += 1
            function = function.__func__
        elif "__wrapped__" in getattr(function, "__dict__", ()):
            function = function.__wrapped__
        elif isinstance(getattr(type(function), "__call__", None), types.FunctionType):
            function = function.__call__
        else:
            return function, filled


def _annotation(function: Any, name: str) -> Any:
    """Only this one is looked up, so the others may name what is imported for mypy alone."""
    found = function.__annotations__.get(name, Any)
    if isinstance(found, type) and not typing.get_args(found):
        return found
    key = f"_rouse_{name}"
    if key not in function.__dict__:
        names = {}
        for free, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):
                names[free] = cell.cell_contents
        names.update((each.__name__, each) for each in getattr(function, "__type_params__", ()))
        holder = types.FunctionType((lambda: None).__code__, function.__globals__)
        holder.__annotations__, holder.__qualname__ = {name: found}, function.__qualname__
        function.__dict__[key] = hints(holder, names)[name]
    return function.__dict__[key]


def readable(annotation: object, what: str) -> Any:
    """Gives the annotation back, once it is known that values can be read as that."""
    try:
        if annotation not in (Any, bytes):
            reader(annotation)
    except Error as error:
        raise Error(f"{what} cannot be converted: {error}") from None
    return annotation


def result_type(function: object, what: str) -> Any:
    if isinstance(function, types.FunctionType) and _RESULT in function.__dict__:
        return function.__dict__[_RESULT]
    function, _ = _unwrap(function)
    if is_model(function) or hasattr(function, "__dataclass_fields__"):
        return readable(function, what)
    if not isinstance(function, types.FunctionType):
        return Any
    found = _annotation(function, "return")
    while typing.get_origin(found) in _AWAITED:
        found = (Any, *typing.get_args(found))[-1]
    function.__dict__[_RESULT] = readable(found, what)
    return found


def parameter_type(function: object, position: int, what: str) -> Any:
    function, filled = _unwrap(function)
    position += filled
    if not isinstance(function, types.FunctionType) or position >= function.__code__.co_argcount:
        return Any
    return readable(_annotation(function, function.__code__.co_varnames[position]), what)


def item_type(function: object, items: Iterable[object], what: str) -> Any:
    """A lambda has no annotation, so items that are all of one class are read as that."""
    found = parameter_type(function, 0, what)
    kinds = {type(item) for item in items}
    if found is Any and len(kinds) == 1 and (kind := kinds.pop()).__module__ != "builtins":
        return readable(kind, what)
    return found
