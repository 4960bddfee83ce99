"""Abuses a daemon beside a quiet service, on each store. Exits 1 if a target is missed."""

import argparse
import inspect
import json
import os
import signal
import sys
import time
from pathlib import Path

from figures import number
from harness import BUILD, ROUSED, processes
from harness.stall import LIBRARY

from . import bulk, clients, surroundings
from .scene import Abuse, Options, Store
from .trial import TARGETS, Trial, run

ABUSES = {abuse.name: abuse for abuse in (*clients.ABUSES, *bulk.ABUSES, *surroundings.ABUSES)}
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STORES = ("sqlite", "postgres")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --neighbours", description=__doc__,
                                     epilog="--build DIR uses that build folder as it is.")
    parser.add_argument("--only", metavar="NAME,...", type=lambda text: text.split(","),
                        default=list(ABUSES), help=", ".join(ABUSES))
    parser.add_argument("--store", choices=STORES, help="only this one (default: both)")
    parser.add_argument("--lease", metavar="DURATION",
                        help="of the daemons (default: 5s, or 30s with --smoke)")
    parser.add_argument("--smoke", action="store_true", help="small sizes, and no time is judged")
    parser.add_argument("--json", action="store_true", help="print an object for each row")
    parser.add_argument("--methods", action="store_true", help="say what each abuse does, and exit")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.only if name not in ABUSES]:
        parser.error(f"there is no abuse {unknown[0]!r}; choose from {', '.join(ABUSES)}")
    for needed in (ROUSED, LIBRARY):
        if not needed.exists():
            parser.error(f"{BUILD} is not a whole build: it has no {needed.relative_to(BUILD)}")
    return arguments


def row(name: str, cells: list[str], words: str = "") -> str:
    return f"{name:12}{''.join(f'{cell:>11}' for cell in cells)}  {words}".rstrip()


def heading(store: str) -> str:
    return "\n".join([
        "", row(store, [column.name for column in TARGETS], "outcome"),
        row("  at most", [f"{column.bound:,} {column.unit}".strip() for column in TARGETS])])


def report(store: str, abuse: Abuse, trial: Trial, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"store": store, "abuse": abuse.name, "met": trial.met,
                          "figures": [figure.json() for figure in trial.figures],
                          "outcome": trial.outcome, "errors": trial.errors,
                          "seconds": trial.seconds}), flush=True)
        return
    cells = [number(figure.value) + ("!" if figure.met is False else "")
             for figure in trial.figures]
    print(row(abuse.name, cells, f"{trial.outcome} ({trial.seconds:.0f} s)"), flush=True)
    for error in trial.errors:
        print(f"  ! {error}", flush=True)


def interrupt(signal_number: int, _: object) -> None:
    """Exits through the clean-ups, which a second signal must not cut short."""
    for ending in ENDINGS:
        signal.signal(ending, lambda *_: None)
    sys.exit(128 + signal_number)


def main() -> int:
    arguments = parse()
    wanted = [ABUSES[name] for name in arguments.only]
    if arguments.methods:
        print("\n\n".join(f"{abuse.name} (N is {abuse.count:,}): {inspect.getdoc(abuse.act)}"
                          for abuse in wanted))
        return 0
    for ending in ENDINGS:
        signal.signal(ending, interrupt)
    processes.adopt_orphans()
    if os.geteuid() != 0 and (left_out := [abuse for abuse in wanted if abuse.needs_root]):
        print(f"Only root can run {', '.join(abuse.name for abuse in left_out)}", file=sys.stderr)
        if not arguments.smoke:
            return 2
        wanted = [abuse for abuse in wanted if abuse not in left_out]
    options = Options(arguments.lease or ("30s" if arguments.smoke else "5s"), arguments.smoke)
    began, missed = time.monotonic(), []
    for name in [arguments.store] if arguments.store else STORES:
        if not arguments.json:
            print(heading(name), flush=True)
        with Store(Path(os.environ["ROUSE_BENCH"]), name == "postgres") as store:
            for abuse in wanted:
                report(name, abuse, trial := run(abuse, store, options), arguments.json)
                if not trial.met:
                    missed.append(f"{abuse.name} on {name}")
    verdict = f"MISSED: {', '.join(missed)}" if missed else "All met"
    print(f"\n{verdict} ({time.monotonic() - began:.0f} s)", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
