#!/usr/bin/python3
"""For how long `rouse restart` holds up new work.

Usage: ROUSE_BUILD=DIR bench/restart.py [ROUNDS]

One client starts a one-step script, waits for its result, and starts the next, all on one
connection. A round's figure is the longest time between two results, from just before a restart
until a second after it. Meanwhile a long step runs, and so does a one-second schedule.
"""

import concurrent.futures
import importlib
import statistics
import sys
import time
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(SOURCE / "tests/e2e"))
harness = importlib.import_module("harness")

TARGET = 0.25
WARM_UP = 0.3
AFTERWARDS = 1.0


def start_and_wait(client: Any) -> None:
    request = client.post("start", type="short", wait=True)
    while (reply := client.reply(request)).get("more"):
        pass
    assert reply.get("status") == "completed", reply


def longest_gap(daemon: Any, restart: bool) -> float:
    def disturb() -> None:
        time.sleep(WARM_UP)
        if restart:
            daemon.cli("restart")
        time.sleep(AFTERWARDS)

    longest = 0.0
    with harness.Client(daemon.socket) as client, concurrent.futures.ThreadPoolExecutor() as pool:
        start_and_wait(client)
        disturbance = pool.submit(disturb)
        while not disturbance.done():
            began = time.monotonic()
            start_and_wait(client)
            longest = max(longest, time.monotonic() - began)
        disturbance.result()
    return longest


def report(name: str, gaps: list[float]) -> None:
    print(f"{name:10}  longest gap: median {statistics.median(gaps) * 1000:6.1f} ms  "
          f"({min(gaps) * 1000:.1f} to {max(gaps) * 1000:.1f}, {len(gaps)} rounds)")


def main() -> int:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 11
    box = harness.Sandbox()
    try:
        box.service("short", "rouse step one -- true")
        box.service("long", "rouse step long --once -- ./gate")
        box.service("tick", "rouse step one -- true",
                    schedules=[{"name": "each", "cron": "@every 1s"}])
        gate = box.gate()
        daemon = box.daemon(defaults={"idle_timeout": "1m"})
        long = daemon.start("long")
        gate.reached()
        report("no restart", [longest_gap(daemon, False) for _ in range(3)])
        first, began = len(daemon.ids(type="tick")), time.time()
        gaps = [longest_gap(daemon, True) for _ in range(rounds)]
        ticks, seconds = len(daemon.ids(type="tick")) - first, int(time.time()) - int(began)
        gate.open()
        daemon.result(long)
        runs = len(gate.pids())
        daemon.stop()
    finally:
        box.close()
    report("restart", gaps)
    print(f"the schedule started {ticks} instances in {seconds} s, and the long step ran {runs} "
          f"time(s); the target is under {TARGET * 1000:.0f} ms")
    # A time that falls at either end of the count may be on the other side of it.
    return 0 if max(gaps) < TARGET and runs == 1 and ticks >= seconds - 1 else 1


if __name__ == "__main__":
    sys.exit(main())
