"""A disk that can be filled."""

import errno
import subprocess
from pathlib import Path
from typing import Any

from .sandbox import Sandbox


class Disk:
    """A small file system, in a namespace that outlives the daemon. It is `inside` for a command
    that begins with `prefix`, and `outside` for others. `account` is Popen's, for its owner."""

    def __init__(self, box: Sandbox, megabytes: int, **account: Any):
        self.inside = box.path / "disk"
        self.inside.mkdir()
        mount = f"mount -t tmpfs -o size={megabytes}m tmpfs disk && echo && exec sleep 600"
        self.holder = box.spawn(["unshare", "-rm", "sh", "-c", mount], stdout=subprocess.PIPE,
                                **account)
        assert self.holder.stdout and self.holder.stdout.readline(), "cannot mount a small disk"
        self.prefix = ["nsenter", "-t", str(self.holder.pid), "-U", "-m", "--preserve-credentials",
                       f"--wdns={box.path}"]
        self.outside = Path(f"/proc/{self.holder.pid}/root{self.inside}")
        self.filler = self.outside / "filler"

    @staticmethod
    def possible(box: Sandbox) -> bool:
        return box.run(["unshare", "-rm", "true"], None).returncode == 0

    def fill(self) -> None:
        try:
            with self.filler.open("ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC, error
