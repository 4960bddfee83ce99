#!/usr/bin/python3
import time

import rouse


def step(n: int, slow: bool) -> dict[str, int]:
    if slow and n == 2:
        with open("in-step", "w") as pipe:
            pipe.write("\n")
        time.sleep(0.2)
    return {"n": n}


@rouse.workflow
def bench(ctx: rouse.Context, slow: bool) -> list[dict[str, int]]:
    return [ctx.step(f"step{n}", step, n, slow) for n in (1, 2, 3)]


rouse.serve(bench)
