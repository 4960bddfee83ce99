"""Times health and the quiet workflow until stdin ends, and then prints the samples as JSON.

It is a process of its own, so that it never waits for the abuser's interpreter.
"""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

from harness import Client, Refused

PAUSE = 0.01


def health(client: Client) -> None:
    answer = client.call("health").json()
    assert answer["status"] != "down", f"down: {answer['problems']}"


def quiet(client: Client) -> None:
    reply = client.call("wait", instance=client.call("start", type="quiet")["instance"])
    assert reply.payload == b"done\n", f"{reply['status']}: {reply.get('reason')}"


def sample(probe: Callable[[Client], None], over: threading.Event,
           errors: list[str]) -> list[float]:
    """Each sample has a connection of its own, as a command or a monitor would."""
    taken: list[float] = []
    while not (taken and over.wait(PAUSE)):
        began = time.monotonic()
        try:
            with Client(Path(sys.argv[1])) as client:
                probe(client)
        except (AssertionError, OSError, Refused) as error:
            errors.append(f"{probe.__name__}: {error}")
        taken.append(time.monotonic() - began)
    return taken


def main() -> None:
    over = threading.Event()
    errors: list[str] = []
    with ThreadPoolExecutor() as threads:
        samples = {probe.__name__: threads.submit(sample, probe, over, errors)
                   for probe in (health, quiet)}
        print("started", flush=True)
        sys.stdin.read()
        over.set()
    print(json.dumps({"errors": errors, **{name: each.result() for name, each in samples.items()}}))


if __name__ == "__main__":
    main()
