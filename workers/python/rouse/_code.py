"""Calls users' functions so that their code has really run by the time that they return."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Awaitable
from types import AsyncGeneratorType, CodeType, GeneratorType
from typing import Any, Callable

from ._errors import Error

# The flags of a code object that has `yield`, in a plain function and in an async one.
_YIELDS = 0x20 | 0x200


def _generator(what: str) -> Error:
    return Error(f"{what} must not be a generator, since its code would never run. "
                 "Take out the yield, or loop over it in a plain function")


def check_function(given: object, what: str) -> None:
    if not callable(given):
        raise Error(f"{what} must be a function, such as a lambda, not a {type(given).__name__}")
    while isinstance(given, functools.partial):
        given = given.func
    code = getattr(given, "__code__", None)
    if isinstance(code, CodeType) and code.co_flags & _YIELDS:
        raise _generator(what)


def complete(function: Callable[..., object], *arguments: object) -> Any:
    """Gives what the function returns. What is async is first run on an event loop of its own."""
    value = function(*arguments)
    return _await(value) if isinstance(value, Awaitable) else value


def effect(function: Callable[..., object], what: str) -> Callable[..., None]:
    """Checks and wraps an undo or a cleanup, whose result nobody looks at."""
    check_function(function, what)

    def run(*arguments: object) -> None:
        if isinstance(complete(function, *arguments), (GeneratorType, AsyncGeneratorType)):
            raise _generator(what)

    return run


def _await(awaitable: Awaitable[object]) -> object:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def main() -> object:
        value = await awaitable
        while isinstance(value, Awaitable):
            value = await value
        return value

    def run() -> object:
        return asyncio.run(main())

    # Unlike get_running_loop(), this raises nothing that would end up in the user's traceback.
    if asyncio._get_running_loop() is None:
        return run()
    # An async branch or undo is making this operation, and a thread can run only one loop.
    context = contextvars.copy_context()
    with ThreadPoolExecutor(1, "rouse") as thread:
        return thread.submit(lambda: context.run(run)).result()
