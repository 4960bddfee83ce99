"""Runs payouts on two daemons that share a store, kills and stops their processes, and checks."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent import futures
from pathlib import Path

import checker
import unfenced
from faults import ENVIRONMENTS, FAULTS, LEASE, Tormentor
from harness import BUILD, PATIENCE, SOURCE, Daemon, Sandbox, processes
from ledger import Ledger
from load import Customer

CUSTOMERS = 16


def set_up(box: Sandbox) -> None:
    for name in ("examples/payout/payout.sh", "examples/payout/bank", "tests/chaos/watched.sh"):
        shutil.copy(SOURCE / name, box.path)
    box.service("payout", service="watched.sh", max_workers=2, concurrency=4, max_attempts=1000,
                environment=["COOLING_OFF=100ms", "BANK_DELAY=0.03"],
                idle_timeout="2s", unload_after="100ms", ping_timeout=f"{LEASE / 2}s",
                rapid_fail={"count": 1000, "interval": "1s"})
    for machine, environment in ENVIRONMENTS.items():
        box.configure(machine, lease=f"{LEASE}s", detection_period="50ms").up(env=environment)


def torment(box: Sandbox, ledger: Ledger, seed: int, count: int) -> list[str]:
    """Returns what kept a fault or a customer from going on."""
    customers = [Customer(box, ledger, f"c{number}", seed) for number in range(CUSTOMERS)]
    tormentors = [Tormentor(daemon, ledger, seed) for daemon in box.daemons]
    with futures.ThreadPoolExecutor(len(customers) + len(tormentors)) as threads:
        try:
            load = [threads.submit(customer.run) for customer in customers]
            faults = [threads.submit(tormentor.run, len(range(index, count, len(tormentors))))
                      for index, tormentor in enumerate(tormentors)]
            while futures.wait(faults, timeout=30).not_done:
                done = sum(entry[0] == "fault" for entry in ledger.entries())
                print(f"{done} of {count} faults", file=sys.stderr)
            for customer in customers:
                customer.last_orders.set()
            futures.wait(load, timeout=PATIENCE)
        finally:
            for customer in customers:
                customer.give_up.set()
            for tormentor in tormentors:
                tormentor.give_up.set()
    return [repr(task.exception()) for task in faults + load if task.exception()]


def outcome(daemon: Daemon, instance: str) -> checker.Outcome:
    shown = daemon.show(instance)
    recorded = {operation["name"]: (operation.get("data") or "").strip()
                for operation in daemon.history(instance)["operations"]}
    return checker.Outcome(shown["status"], (shown.get("result") or "").split(), shown["unread"],
                           recorded)


def report(entries: list[list[str]], seconds: float) -> None:
    kinds = Counter(entry[0] for entry in entries)
    details = Counter(entry[2] for entry in entries if entry[0] in ("fault", "resolved"))
    steps = [(entry[0], entry[1]) for entry in entries if entry[0] in checker.STEPS]
    figures = {
        "seconds": round(seconds),
        "faults": kinds["fault"],
        **{f"  {name}": details[name] for name in FAULTS},
        "payouts acknowledged": kinds["started"],
        "payouts completed": kinds["completed"],
        "payments made": kinds["pay"],
        "messages acknowledged": kinds["sent"],
        "runs": kinds["run"],
        "unrecorded steps run again": len(steps) - len(set(steps)),
        "doubts resolved as done": details["done"],
        "doubts resolved as again": details["again"],
        "overlapping runs": kinds["overlap"],
    }
    for name, figure in figures.items():
        print(f"{name:<28}{figure:>7}")


def run(build: Path, seed: int, count: int, keep: bool) -> tuple[list[str], list[str]]:
    """Returns the checker's violations and other mishaps. With `keep`, any keeps the files."""
    box = Sandbox(build)
    ledger = Ledger(box.path / "ledger")
    began = time.monotonic()
    violations: list[str] = []
    mishaps: list[str] = []
    try:
        set_up(box)
        mishaps = torment(box, ledger, seed, count) + box.check()
        daemon = box.daemon("reader")
        outcomes = {instance: outcome(daemon, instance) for instance in daemon.ids()}
        violations = checker.check(ledger.entries(), outcomes)
        daemon.stop()
        report(ledger.entries(), time.monotonic() - began)
    finally:
        box.close(keep=keep and bool(violations or mishaps))
        if box.path.exists():
            print(f"The ledger, the store and the logs are in {box.path}", file=sys.stderr)
    for name, found in (("violations", violations), ("mishaps", mishaps)):
        print(f"{name:<28}{len(found):>7}", *found[:20], sep="\n  ")
    return violations, mishaps


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="how many (default: 100)")
    parser.add_argument("--seed", type=int, default=1,
                        help="decides the faults and the pauses (default: 1)")
    parser.add_argument("--without-fence", action="store_true",
                        help="run a temporary copy whose store accepts stale saves, and succeed "
                             "only if the checker notices")
    arguments = parser.parse_args()
    processes.adopt_orphans()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{'seed':<28}{arguments.seed:>7}", flush=True)
    if not arguments.without_fence:
        return int(any(run(BUILD, arguments.seed, arguments.faults, keep=True)))
    with tempfile.TemporaryDirectory(prefix="rouse-unfenced-") as folder:
        build = unfenced.build(Path(folder))
        noticed, _ = run(build, arguments.seed, arguments.faults, keep=False)
    print("Without the fence the checker", "fails, as it should." if noticed else "saw nothing.")
    return 0 if noticed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
