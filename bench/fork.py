#!/usr/bin/python3
"""How long a worker with a 500 ms load takes to come up, by spawn and by fork.

Usage: ROUSE_BUILD=DIR bench/fork.py [ROUNDS]

A round starts an instance of a type that has no worker, and times from just before that request
to the first line of the workflow. So it includes the commits of the start and of the claim.
"""

import importlib
import statistics
import sys
import time
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(SOURCE / "tests/e2e"))
harness = importlib.import_module("harness")

TARGET = 0.05
WORKER = f"""#!{sys.executable} -B
import time
import rouse

loaded = time.monotonic() + 0.5
while time.monotonic() < loaded:
    pass

@rouse.workflow
def job(ctx, input):
    return time.monotonic()

rouse.serve(job)
"""


def time_to_come_up(daemon: Any) -> float:
    harness.until(lambda: not daemon.service("job")["workers"], "the last worker to exit")
    # The kernel makes a move between cgroups cheaper for a moment after the last one.
    time.sleep(0.2)
    began = time.monotonic()
    return float(daemon.result(daemon.start("job"))) - began


def measure(activation: str, rounds: int) -> float:
    box = harness.Sandbox()
    try:
        box.service("job", WORKER, kind="worker", activation=activation, idle_timeout="10ms",
                    environment=[f"PYTHONPATH={SOURCE / 'workers/python'}"])
        daemon = box.daemon()
        time_to_come_up(daemon)  # loads the template, and the page cache
        times = sorted(time_to_come_up(daemon) for _ in range(rounds))
        daemon.stop()
    finally:
        box.close()
    median = statistics.median(times)
    print(f"{activation:5}  median {median * 1000:6.1f} ms  "
          f"({times[0] * 1000:.1f} to {times[-1] * 1000:.1f}, {rounds} rounds)")
    return median


def main() -> int:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 21
    ratio = measure("fork", rounds) / measure("spawn", rounds)
    print(f"fork takes {ratio:.1%} of the time of spawn; the target is under {TARGET:.0%}")
    return 0 if ratio < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
