"""The progress of one try, sent a few times a second however often it is reported."""

from __future__ import annotations

import threading
import time

from ._errors import Error
from ._session import Exchange
from ._wire import pack

_MOST_BYTES = 1024
_GAP_SECONDS = 0.25


def _check(text: str) -> None:
    try:
        size = len(text.encode())
    except UnicodeError:
        raise Error("progress has half a character") from None
    if "\0" in text:
        raise Error("progress has a NUL character")
    if size > _MOST_BYTES:
        raise Error("progress is longer than the limit of 1 KiB", "limit")


class Progress:
    def __init__(self, exchange: Exchange, handle: int) -> None:
        self._exchange = exchange
        self._handle = handle
        # A report that is held back must not look like a stall.
        stall = exchange.request.get("stall")
        self._gap = min(_GAP_SECONDS, stall / 4000) if stall else _GAP_SECONDS
        self._lock = threading.Lock()
        self._unsent: str | None = None
        self._pacing = self._closed = False

    def report(self, text: str) -> None:
        if len(text) > _MOST_BYTES // 4 or not text.isprintable():
            _check(text)
        with self._lock:
            self._unsent = text
            if self._pacing or self._closed:
                return
            self._send()
            try:
                self._exchange.run.session.threads.start(self._pace)
                self._pacing = True
            except RuntimeError:
                pass  # Without a thread, each report is sent at once.

    def close(self, flush: bool) -> None:
        with self._lock:
            if flush:
                self._send()
            self._closed = True

    def _pace(self) -> None:
        while True:
            time.sleep(self._gap)
            with self._lock:
                if self._closed or self._unsent is None:
                    self._pacing = False
                    return
                self._send()

    def _send(self) -> None:
        if self._unsent is not None:
            run = self._exchange.run
            self._exchange.progress = pack({"op": "progress", "token": run.token,
                                            "handle": self._handle, "text": self._unsent})
            self._unsent = None
            run.remark(self._exchange.progress)
