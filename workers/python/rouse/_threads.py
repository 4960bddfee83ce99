"""Threads for runs and branches, kept for the next one because a start costs more than a step."""

from __future__ import annotations

import threading
from queue import SimpleQueue
from typing import Callable, Optional

_MOST_IDLE = 64

_Job = Optional[Callable[[], object]]


class Threads:
    def __init__(self) -> None:
        self._idle: list[SimpleQueue[_Job]] = []
        self._lock = threading.Lock()
        self._closed = False

    def start(self, job: Callable[[], object]) -> None:
        """Runs it at once, on a thread of its own. Raises RuntimeError if there can be none."""
        with self._lock:
            jobs = self._idle.pop() if self._idle else None
        if jobs is not None:
            jobs.put(job)
            return
        jobs = SimpleQueue()
        jobs.put(job)
        threading.Thread(target=self._work, args=(jobs,), name="rouse", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().put(None)

    def _work(self, jobs: SimpleQueue[_Job]) -> None:
        while job := jobs.get():
            job()
            del job
            with self._lock:
                if self._closed or len(self._idle) >= _MOST_IDLE:
                    return
                self._idle.append(jobs)
