"""The faults. Each daemon suffers one at a time, while the others suffer theirs."""

import contextlib
import fcntl
import random
import signal
import threading
import time
from pathlib import Path
from typing import Callable, ContextManager, Iterator, Optional

from harness import Daemon, Sandbox, alive, processes, until
from ledger import Ledger

LEASE = 1.5  # seconds
STEPS_BETWEEN = 5  # one fault of a daemon and its next

# Every other daemon tracks its workers with cgroups where it may, and the rest with subreapers.
SUBREAPERS = {"ROUSE_NO_CGROUP": "1"}
ENVIRONMENTS = {"alpha": {}, "beta": SUBREAPERS, "gamma": {}, "delta": SUBREAPERS}

Fault = tuple[Callable[["Tormentor", int], None], str]  # and the kind of process that it is given


class Site:
    """Where the daemons run: by default on one SQLite file."""

    def __init__(self, daemons: int):
        self.machines = list(ENVIRONMENTS)[:daemons]
        self.faults = FAULTS

    def deck(self, machine: str) -> list[str]:
        """The faults of one round on that machine."""
        return list(self.faults)

    def furnish(self, box: Sandbox) -> None:
        """Before any daemon is configured."""

    def start(self, daemon: Daemon) -> None:
        daemon.up(env=ENVIRONMENTS.get(daemon.machine))

    def holding_saves(self, box: Sandbox) -> ContextManager[None]:
        return box.locked_store()

    def helpers(self) -> list[int]:
        """Processes of the site's own, which no daemon has left behind."""
        return []

    def rehearse(self, box: Sandbox) -> list[str]:
        """Before the load begins. Returns violations."""
        return []


class Tormentor:
    def __init__(self, site: Site, daemon: Daemon, ledger: Ledger, seed: int):
        self.site, self.daemon, self.ledger = site, daemon, ledger
        self.random = random.Random(f"{seed} {daemon.machine}")
        self.give_up = threading.Event()

    def run(self, count: int) -> None:
        """Each fault comes once in a round, in an order and with pauses that the seed decides."""
        names = self.site.deck(self.daemon.machine)
        deck: list[str] = []
        for _ in range(count):
            deck = deck or self.random.sample(names, len(names))
            name = deck.pop()
            self.pause()
            if self.give_up.is_set():
                return
            fault, victim = self.site.faults[name]
            fault(self, self.find(victim, self.random.random()))
            self.ledger.note("fault", self.daemon.machine, name)

    def pause(self) -> None:
        """A fault proves little while nothing moves, so a slow machine gets them more slowly."""
        size, deadline = self.ledger.size(), time.monotonic() + 4 * LEASE
        self.give_up.wait(self.random.uniform(0.05, 0.25))
        while self.ledger.steps_since(size) < STEPS_BETWEEN and time.monotonic() < deadline:
            time.sleep(0.02)

    def find(self, victim: str, choice: float) -> int:
        def look() -> Optional[int]:
            assert self.daemon.process.poll() is None, f"{self.daemon.machine} exited by itself"
            with contextlib.suppress(OSError):
                if victim != "worker":
                    return int(self.daemon.status()[f"{victim}_pid"])
                if pids := [pid for pid in self.daemon.worker_pids() if alive(pid)]:
                    return pids[int(choice * len(pids))]
            assert not self.give_up.is_set(), "given up"
            return None

        return until(look, f"{self.daemon.machine} to have a {victim}")

    def until_gone(self, pids: list[int]) -> None:
        until(lambda: not any(map(alive, pids)), f"the lost processes among {pids} to be gone")

    def kill_worker(self, pid: int) -> None:
        doomed = processes.descendants(pid)
        processes.send(pid, signal.SIGKILL)
        self.until_gone(doomed)

    def kill_payer(self, pid: int) -> None:
        """Aims at the instant between a payment and its record, which chance seldom hits. If no
        payment comes soon, any worker will do."""
        deadline = time.monotonic() + LEASE / 2
        while time.monotonic() < deadline:
            for worker in processes.children(pid):
                for bank in filter(is_paying, processes.descendants(worker)):
                    with stopped(lambda: [bank]):
                        if self.ledger.paid_by(bank) and alive(bank):
                            self.kill_worker(worker)
                            return
            time.sleep(0.005)
        self.kill_worker(self.find("worker", self.random.random()))

    def kill_host(self, pid: int) -> None:
        """Its workers hand their steps in to the next host, and then retire."""
        replaced = [pid, *self.daemon.worker_pids()]
        processes.send(pid, signal.SIGKILL)
        self.until_gone(replaced)

    def restart(self, pid: int) -> None:
        """It may be refused while the store is away, which another machine's fault can cause."""
        if self.daemon.cli("restart", status=None).returncode == 0:
            self.until_gone([pid])

    def kill_activator(self, pid: int) -> None:
        """The next daemon starts at once, or after the lease has lapsed."""
        assert pid == self.daemon.process.pid
        self.daemon.stop(signal.SIGKILL)
        time.sleep(self.random.choice([0, 0, 1.2 * LEASE]))
        self.site.start(self.daemon)

    def stop(self, pid: int) -> None:
        """For a moment, or for longer than the lease and ping_timeout."""
        with stopped(lambda: [pid]):
            time.sleep(self.random.choice([0.1, 1.2]) * LEASE)

    def freeze(self, pid: int) -> None:
        """Everything at once, with saves on their way, for long enough to be replaced."""
        with contextlib.ExitStack() as thaw:
            with self.site.holding_saves(self.daemon.box):
                self.ledger.note("frozen", self.daemon.machine)
                time.sleep(0.1)
                thaw.enter_context(stopped(lambda: [pid, *self.daemon.processes()]))
            busy = [child for child in processes.children(pid) if processes.children(child)]
            locks = (self.daemon.box.path / "locks").glob(f"*/*-{self.daemon.machine}")
            runs = list(filter(is_held, locks))
            time.sleep(1.5 * LEASE)
        # The freeze is over only when the daemon has killed the last process of each run.
        self.until_gone(busy)
        until(lambda: not any(map(is_held, runs)), f"the frozen runs among {runs} to be gone")
        self.ledger.note("thawed", self.daemon.machine)


def is_held(lock: Path) -> bool:
    """Whether a process of the run that took this lock is alive. See watched.sh."""
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def is_paying(pid: int) -> bool:
    return "/bin/sh ./bank pay " in processes.describe(pid)


@contextlib.contextmanager
def stopped(victims: Callable[[], list[int]]) -> Iterator[None]:
    """Asks for the victims again until none is new, since they may fork as they are stopped."""
    pids: list[int] = []
    try:
        while new := [pid for pid in victims() if pid not in pids]:
            pids += new
            for pid in new:
                processes.send(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in reversed(pids):
            processes.send(pid, signal.SIGCONT)


FAULTS: dict[str, Fault] = {
    "kill-worker": (Tormentor.kill_worker, "worker"),
    "kill-payer": (Tormentor.kill_payer, "activator"),
    "kill-host": (Tormentor.kill_host, "host"),
    "restart": (Tormentor.restart, "host"),
    "kill-activator": (Tormentor.kill_activator, "activator"),
    "stop-worker": (Tormentor.stop, "worker"),
    "stop-host": (Tormentor.stop, "host"),
    "stop-activator": (Tormentor.stop, "activator"),
    "freeze-daemon": (Tormentor.freeze, "activator"),
}
