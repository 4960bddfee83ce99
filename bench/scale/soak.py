"""Full load for a long time."""

import os
import statistics
from typing import Iterator

import usage
from clients import Load
from figures import Figure, number
from lab import Lab

SAMPLES = 300


def soak(lab: Lab) -> Iterator[Figure]:
    """Ten minutes of three-step workflows, 64 in flight, with nothing purged.

    Anonymous PSS, open descriptors and the size of the write-ahead log are read 300 times. Growth
    is the highest reading in the last third less the highest in the first. Flat is taken to mean no
    more descriptors, under 1 MiB more memory, and under 2 MiB more log, whose length at a
    checkpoint varies with the size of the last commit.
    """
    daemon = lab.daemon("soak")
    with Load(daemon) as load:
        load.rate(1)
        own, workers = usage.own_processes(daemon), daemon.worker_pids()
        samples = [(load.rate(lab.options.minutes * 60 / SAMPLES),
                    usage.memory(own), usage.memory(workers), usage.descriptors(own + workers),
                    os.path.getsize(f"{daemon.settings['store']}-wal") / 2**20)
                   for _ in range(SAMPLES)]
    rates, *series = zip(*samples)
    third = SAMPLES // 3
    gauges = [("the daemon's memory", "MiB", ("<", 1)), ("the worker's memory", "MiB", ("<", 1)),
              ("descriptors", "", ("<=", 0)), ("the write-ahead log", "MiB", ("<", 2))]
    for (name, unit, target), readings in zip(gauges, series):
        first, last = max(readings[:third]), max(readings[-third:])
        yield Figure(f"growth of {name}", last - first, unit, target,
                     f"from {number(first)} to {number(last)}")
    yield Figure("workflows a second, in the last third", statistics.mean(rates[-third:]), "/s",
                 None, f"against {number(statistics.mean(rates[:third]))} in the first; "
                 f"{daemon.service('job')['completed']:,} in all")
