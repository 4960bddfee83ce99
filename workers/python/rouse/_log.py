"""The logger of a run. Its lines go to the daemon's log and to `rouse logs`."""

from __future__ import annotations

import logging
import time

from ._place import here
from ._session import Run
from ._wire import pack

# Well within a payload's limit, past which the daemon would hang up.
_MOST_CHARACTERS = 1 << 16

_LINES_EACH_SECOND = 10_000
_CHARACTERS_EACH_SECOND = 1 << 20

_LEVELS = [(logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info")]


class _Handler(logging.Handler):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run
        self._since = time.monotonic()
        self._lines = self._characters = 0

    def _spent(self) -> bool:
        return self._lines > _LINES_EACH_SECOND or self._characters > _CHARACTERS_EACH_SECOND

    def emit(self, record: logging.LogRecord) -> None:
        place = here.get()
        if (now := time.monotonic()) - self._since >= 1:
            self._since, self._lines, self._characters = now, 0, 0
        if (place and place.replaying) or self._spent():
            return
        try:
            text = f"{self.format(record)[:_MOST_CHARACTERS]}\n"
        except Exception:
            self.handleError(record)
            return
        level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
        self._lines += text.count("\n")
        self._characters += len(text)
        if self._spent():
            level, text = "warning", "dropping lines: too much to log\n"
        handle = place.handle if place and place.run is self._run else None
        request = {"op": "log", "token": self._run.token, "handle": handle, "level": level}
        self._run.remark(pack(request, text.encode(errors="backslashreplace")))


def make_logger(run: Run) -> logging.Logger:
    # Not from getLogger(), which would keep one for ever for each run.
    logger = logging.Logger("rouse")
    logger.addHandler(_Handler(run))
    return logger
