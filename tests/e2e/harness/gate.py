"""Holding a script at a known place until the test lets it go on."""

import fcntl
from pathlib import Path

from .waiting import until


class Gate:
    """A program, `path`, that notes its pid and then blocks while the gate is shut."""

    def __init__(self, path: Path):
        self._pids = path.with_suffix(".pids")
        self._pids.touch()
        self._lock = self._pids.open()
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        path.write_text(f"#!/bin/sh\necho $$ >>{self._pids}\nexec flock -s 9 9<{self._pids}\n")
        path.chmod(0o755)

    def pids(self) -> list[int]:
        """Of those that have come to the gate, in order."""
        return [int(line) for line in self._pids.read_text().split("\n")[:-1]]

    def reached(self, count: int = 1) -> list[int]:
        until(lambda: len(self.pids()) >= count, f"{count} to reach {self._pids.stem}")
        return self.pids()

    def open(self) -> None:
        self._lock.close()
