"""Three machines on PostgreSQL, with wrong clocks, and the faults that only they can suffer."""

import contextlib
import ctypes
import glob
import os
import signal
import threading
import time
from typing import Any, Iterator

from faults import FAULTS, LEASE, Fault, Site, Tormentor, stopped
from harness import Daemon, Sandbox, alive, network, postgres, processes, until

SKEWS = {"alpha": "+0m", "beta": "+7m", "gamma": "-4m"}
PORTS = (5432, 5433)  # of the two servers, which take turns as the primary
# These hit every machine. If each machine's round had them all, the store would seldom be there.
SERVER_FAULTS = {"alpha": "drop-connections", "beta": "crash-database", "gamma": "fail-over"}


def open_faketimes_lock(pid: int) -> None:
    """libfaketime takes a semaphore as each of a daemon's processes starts. If one is killed just
    then, no later host could start. The semaphore guards nothing that is used here, so it is given
    room for many such kills."""
    libc = ctypes.CDLL(None)
    libc.sem_open.restype = ctypes.c_void_p
    semaphore = ctypes.c_void_p(libc.sem_open(f"/faketime_sem_{pid}".encode(), 0))
    if semaphore:  # Some versions have none.
        for _ in range(1000):
            libc.sem_post(semaphore)
        libc.sem_close(semaphore)


class Fleet(Site):
    def __init__(self, closing: contextlib.ExitStack):
        self.machines = list(SKEWS)
        self.network = network.Network(closing, self.machines)
        # A daemon must not rely on the server's default for durability. No fault here loses what
        # the kernel has been given, so syncs would only slow the server's recoveries.
        settings: dict[str, Any] = {"listen_addresses": network.SERVER, "synchronous_commit": "off",
                                    "wal_retrieve_retry_interval": "50ms", "wal_keep_size": "64MB",
                                    **postgres.QUICK}
        prefix = self.network.server.prefix
        self.cluster = closing.enter_context(
            postgres.Cluster(prefix, None, port=PORTS[0], **settings))
        self.standby = closing.enter_context(
            postgres.Cluster(prefix, self.cluster, port=PORTS[1], **settings))
        self.server_free = threading.Lock()
        self.faults: dict[str, Fault] = {
            **FAULTS,
            "partition": (self.partition, "worker"),
            "step-clock": (self.step_clock, "host"),
            "drop-connections": (self.drop_connections, "host"),
            "crash-database": (self.crash_database, "host"),
            "fail-over": (self.fail_over, "host"),
        }

    def deck(self, machine: str) -> list[str]:
        own = [name for name in self.faults if name not in SERVER_FAULTS.values()]
        return [*own, SERVER_FAULTS[machine]]

    def furnish(self, box: Sandbox) -> None:
        servers = ",".join(f"{network.SERVER}:{port}" for port in PORTS)
        box.store = f"postgresql://rouse@{servers}/rouse?sslmode=disable"
        box.service("endless", """
            rouse step hold --any-args -- flock --nonblock endless.lock \\
                sh -c '[ -e endless.pid ] || { echo $$ >endless.pid; exec sleep 1000; }'
        """)
        for machine, skew in SKEWS.items():
            (box.path / f"{machine}.clock").write_text(skew)

    def start(self, daemon: Daemon) -> None:
        machine = daemon.machine if daemon.machine in SKEWS else "alpha"
        [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        environment: dict[str, Any] = {
            "LD_PRELOAD": library, "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_NO_CACHE": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # it would end each timed wait at once
            "FAKETIME_TIMESTAMP_FILE": daemon.box.path / f"{machine}.clock",
            **({"ROUSE_NO_CGROUP": "1"} if machine == "beta" else {})}
        daemon.up(prefix=[*self.network.machines[machine].prefix, "env",
                          *(f"{name}={value}" for name, value in environment.items())])
        open_faketimes_lock(daemon.process.pid)

    @contextlib.contextmanager
    def holding_saves(self, box: Sandbox) -> Iterator[None]:
        with self.server_free, postgres.locked(f"{self.cluster.uri}&schema=rouse"):
            yield

    def helpers(self) -> list[int]:
        return [each.process.pid for each in (self.cluster, self.standby) if each.process]

    def partition(self, tormentor: Tormentor, _: int) -> None:
        """For a moment, or for long enough to be replaced."""
        machine, choose = tormentor.daemon.machine, tormentor.random.choice
        with self.network.machines[machine].cut(choose(list(network.CUTS))):
            tormentor.ledger.note("cut", machine)
            time.sleep(choose([0.2, 1.6, 1.6]) * LEASE)
            tormentor.ledger.note("healed", machine)

    def step_clock(self, tormentor: Tormentor, _: int) -> None:
        draft = tormentor.daemon.box.path / f"{tormentor.daemon.machine}.draft"
        draft.write_text(f"{tormentor.random.randint(-10, 10):+}m")
        draft.replace(draft.with_suffix(".clock"))

    def drop_connections(self, _: Tormentor, __: int) -> None:
        with self.server_free:
            postgres.sql(self.cluster.admin, "SELECT pg_terminate_backend(pid)"
                                             " FROM pg_stat_activity WHERE usename = 'rouse'")

    def crash_database(self, _: Tormentor, __: int) -> None:
        with self.server_free:
            kill(self.cluster)
            self.cluster.start()

    def fail_over(self, tormentor: Tormentor, _: int) -> None:
        """The standby goes away, and the commits that wait for it are let go, which makes them
        visible. Then the primary is lost for good, and the standby takes over without them."""
        with self.server_free:
            kill(self.standby)
            time.sleep(0.2)
            if how := tormentor.random.choice(["cancel", "terminate", None]):
                postgres.sql(self.cluster.admin, f"SELECT pg_{how}_backend(pid)"
                             " FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
            else:
                kill(self.cluster)
                self.cluster.start()
            time.sleep(0.4)
            kill(self.cluster)
            self.cluster, self.standby = self.standby, self.cluster
            self.cluster.start()
            postgres.sql(self.cluster.admin, "SELECT pg_promote()")
            self.standby.follow(self.cluster)

    def rehearse(self, box: Sandbox) -> list[str]:
        """Cuts a machine off in the middle of a step that would never end. The step that replaces
        it fails unless the first is gone."""
        first, *others = box.daemons
        for daemon in others:
            daemon.call("drain")
        first.start("endless", "endless")
        [pid] = box.until_lines("endless.pid")
        for daemon in others:
            daemon.call("drain", off=True)
        with self.network.machines[first.machine].cut("both"):
            began = time.monotonic()
            until(lambda: not alive(int(pid)), "the step to be ended")
            ended = time.monotonic() - began
            status = others[0].call("wait", instance="endless")["status"]
            replaced = time.monotonic() - began
        others[0].call("delete", instance="endless")
        print(f"{'ms from cut to step ended':<28}{ended * 1000:>7.0f}\n"
              f"{'ms from cut to taken over':<28}{replaced * 1000:>7.0f}", flush=True)
        return [] if status == "completed" else ["a step outlived its machine's lease"]


def kill(cluster: postgres.Cluster) -> None:
    """SIGKILL for all of its processes at once."""
    assert cluster.process
    pid = cluster.process.pid
    with stopped(lambda: [pid, *processes.descendants(pid)]):
        doomed = processes.descendants(pid)
        for each in (*doomed, pid):
            processes.send(each, signal.SIGKILL)
    cluster.stop()
    for each in doomed:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(each, 0)


def takeovers(entries: list[list[str]]) -> int:
    """Counts runs of an instance whose last run was on a machine that is now cut off."""
    cut: set[str] = set()
    last: dict[str, str] = {}
    count = 0
    for kind, subject, *rest in entries:
        if kind == "cut":
            cut.add(subject)
        elif kind == "healed":
            cut.discard(subject)
        elif kind == "run":
            count += last.get(subject) in cut - {rest[1]}
            last[subject] = rest[1]
    return count
