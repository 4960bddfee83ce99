"""Many service types."""

import time
from typing import Iterator

import usage
from figures import Figure, number
from lab import JOB, Lab, connect

TYPES = 1000
IDLE_SECONDS = 20
MONTH_MS = 30 * 24 * 3600 * 1000


def types(lab: Lab) -> Iterator[Figure]:
    """What 1,000 more service types add to an idle daemon.

    Three daemons run side by side: with one type, with 1,000 more, and with 1,000 more that each
    have an instance due in a month. Each has answered `status`. Memory is the anonymous PSS of the
    activator and the host. CPU is theirs over 20 s, which is four polls; "none" is taken to mean
    under a hundredth of a per cent of one core.
    """
    more = [{**JOB, "type": f"job-{n}"} for n in range(TYPES)]
    daemons = [lab.daemon("one"), lab.daemon("many", JOB, *more), lab.daemon("used", JOB, *more)]
    with connect(daemons[2]) as client:
        for service in more:
            client.call("start", type=service["type"], after=MONTH_MS)
    pids = [usage.own_processes(daemon) for daemon in daemons]
    time.sleep(11)  # past the first polls, and the look at the backlog that follows a start
    before = [usage.cpu_seconds(each) for each in pids]
    time.sleep(IDLE_SECONDS)
    cpu = [100 * (usage.cpu_seconds(each) - used) / IDLE_SECONDS
           for each, used in zip(pids, before)]
    memory = [usage.memory(each) for each in pids]
    for index, suffix in (1, ""), (2, ", each with a timer"):
        yield Figure(f"added memory{suffix}", memory[index] - memory[0], "MiB",
                     None if suffix else ("<", 2), f"to {number(memory[0])}")
        yield Figure(f"added idle CPU{suffix}", cpu[index] - cpu[0], "%",
                     None if suffix else ("<", 0.01), f"to {number(cpu[0])}")
