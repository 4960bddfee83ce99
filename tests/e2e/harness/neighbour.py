"""The neighbour that has the most to lose when another service misbehaves."""

from .daemon import Daemon
from .sandbox import Sandbox


class Payment:
    """The service `pay`, with a once step that runs from begin() until finish()."""

    def __init__(self, box: Sandbox):
        self._gate = box.gate()
        box.service("pay", "rouse step pay --once -- sh -c './gate; echo paid'")

    def begin(self, daemon: Daemon) -> None:
        daemon.start("pay", "innocent")
        self._gate.reached()

    def finish(self, daemon: Daemon) -> None:
        """Asserts that the step ran once, and that its output was recorded."""
        self._gate.open()
        assert (daemon.result("innocent"), len(self._gate.pids())) == ("paid\n", 1)
