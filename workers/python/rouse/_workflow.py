"""A workflow's definition."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, Generic, Protocol, TypeVar, overload

from ._errors import Error

if TYPE_CHECKING:
    from ._context import Context

Input = TypeVar("Input")
Result = TypeVar("Result")

# Flags of a code object. `inspect` has them too, and takes longer to import than this library.
_VARARGS = 0x04
_GENERATOR_OR_COROUTINE = 0x20 | 0x80 | 0x200


class Workflow(Generic[Input, Result]):
    """Give one to `serve`, or in place of a type's name to `start` and `call`."""

    def __init__(self, type: str, function: Callable[..., Result], bytes: bool) -> None:
        functools.update_wrapper(self, function)
        self.type = type
        self.function = function
        self.bytes = bytes
        self.takes_input = True

        inner = function
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        if code := getattr(inner, "__code__", None):
            if inner is function and code.co_flags & _GENERATOR_OR_COROUTINE:
                raise Error(f'workflow "{type}" must be a plain function, without async or yield. '
                            "Call asyncio.run() inside a step")
            count = code.co_argcount - hasattr(function, "__self__")
            self.takes_input = count > 1 or bool(code.co_flags & _VARARGS)

    def __call__(self, ctx: Context, input: Input | None = None) -> Result:
        """Runs its code as a part of the calling workflow."""
        return self.function(ctx, input) if self.takes_input else self.function(ctx)


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[[Context, Input], Result]) -> Workflow[Input, Result]:
        ...

    @overload
    def __call__(self, function: Callable[[Context], Result]) -> Workflow[None, Result]:
        ...


@overload
def workflow(type: Callable[[Context, Input], Result], /) -> Workflow[Input, Result]:
    ...


@overload
def workflow(type: Callable[[Context], Result], /) -> Workflow[None, Result]:
    ...


@overload
def workflow(type: str | None = None, *, bytes: bool = False) -> _Decorator:
    ...


def workflow(type: Any = None, *, bytes: bool = False) -> Any:
    """Decorates a function of (ctx) or (ctx, input). The service type is its name, unless given.

    With `bytes` the input is not parsed, and nor is the result that a caller gets.
    """
    if callable(type):
        return Workflow(type.__name__, type, bytes)
    return lambda function: Workflow(type or function.__name__, function, bytes)
