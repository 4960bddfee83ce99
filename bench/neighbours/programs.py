"""The workflows that the abuses run."""

import functools
import os
import subprocess
import time

import rouse


@functools.cache
def largest() -> bytes:
    """Random, so that no store can compress it."""
    return os.urandom(16 << 20)


@rouse.workflow
def burst(ctx: rouse.Context) -> None:
    def fetch() -> bytes:
        subprocess.run(["./burst"], check=True)
        return largest()

    ctx.step("fetch", fetch, bytes=True)


@rouse.workflow
def hoard(ctx: rouse.Context, count: int) -> int:
    for index in range(count):
        ctx.set(f"page-{index}", largest())
    ctx.receive("go")
    return len(ctx.get("page-0", bytes=True))


@rouse.workflow
def child(ctx: rouse.Context) -> bytes:
    return largest()


@rouse.workflow
def parent(ctx: rouse.Context, count: int) -> None:
    ctx.each("children", range(count), lambda _: len(ctx.call("child", bytes=True)))


@rouse.workflow
def actor(ctx: rouse.Context) -> None:
    if ctx.receive("job", bytes=True) != b"stop":
        ctx.continue_()


@rouse.workflow
def printer(ctx: rouse.Context, seconds: float) -> None:
    ctx.step("print", lambda: subprocess.call(["timeout", str(seconds), "yes", "chatter"]))


@rouse.workflow
def busy(ctx: rouse.Context) -> None:
    for _ in range(3):
        ctx.step("work", time.sleep, 0.2)


if __name__ == "__main__":
    rouse.serve(burst, hoard, child, parent, actor, printer, busy)
