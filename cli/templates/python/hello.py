#!/usr/bin/env python3
# After a wait or a crash the workflow runs again from the top, and each operation that has been
# made before gives its recorded answer. So put whatever has an effect, or may differ, in a step.
import time

import rouse


@rouse.workflow
def hello(ctx: rouse.Context, name: str) -> str:
    since = ctx.step("note-time", time.strftime, "%T", retries=3)

    # No process needs to exist while this waits.
    greeting = ctx.receive("greeting", timeout="3d")

    return f"{greeting}, {name}! Waiting since {since}."


if __name__ == "__main__":
    rouse.serve(hello)
