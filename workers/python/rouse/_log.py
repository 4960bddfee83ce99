"""The logger of a run. Its lines go to the daemon's log and to `rouse logs`."""

from __future__ import annotations

import logging

from ._place import here
from ._session import Run

# Well within a payload's limit, past which the daemon would hang up.
_MOST_CHARACTERS = 1 << 16

_LEVELS = [(logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info")]


class _Handler(logging.Handler):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def emit(self, record: logging.LogRecord) -> None:
        place = here.get()
        if place and place.replaying:
            return
        try:
            text = f"{self.format(record)[:_MOST_CHARACTERS]}\n"
        except Exception:
            self.handleError(record)
            return
        level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
        self._run.tell({"op": "log", "level": level}, text.encode(errors="backslashreplace"))


def make_logger(run: Run) -> logging.Logger:
    # Not from getLogger(), which would keep one for ever for each run.
    logger = logging.Logger("rouse")
    logger.addHandler(_Handler(run))
    return logger
