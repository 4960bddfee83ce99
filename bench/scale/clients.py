"""Clients that keep a daemon busy. They share its cores, so they parse as little as they can."""

import json
import time
from typing import Iterable

from harness import Daemon
from lab import connect

IN_FLIGHT = 64
THREE_STEPS = "0 none 3"


def _start(job: str, **fields: object) -> bytes:
    header = {"protocol": 1, "id": 1, "op": "start", "type": "job", "size": len(job), **fields}
    return f"{json.dumps(header)}\n{job}".encode()


def start_all(daemon: Daemon, jobs: Iterable[str]) -> None:
    """Starts an instance for each input, some hundreds to a commit."""
    frames = [_start(job) for job in jobs]
    with connect(daemon) as client:
        for first in range(0, len(frames), 500):
            client.socket.sendall(b"".join(batch := frames[first:first + 500]))
            for _ in batch:
                assert (reply := client.read()).get("created"), reply


class Load:
    """Keeps 64 workflows of three steps in flight: each result is answered with a new start."""

    def __init__(self, daemon: Daemon):
        self._client = connect(daemon)
        self._request = _start(THREE_STEPS, wait=True)
        self._partial = b""
        self._client.socket.sendall(self._request * IN_FLIGHT)

    def _collect(self) -> int:
        received = self._client.socket.recv(1 << 16)
        assert received, "the daemon closed the connection"
        headers, _, self._partial = (self._partial + received).rpartition(b"\n")
        completed = headers.count(b'"completed"')
        assert b'"error"' not in headers and headers.count(b'"status"') == completed, headers
        return completed

    def rate(self, seconds: float) -> float:
        """Goes on for that long, and returns the workflows a second."""
        began, total = time.monotonic(), 0
        while time.monotonic() < began + seconds:
            total += (completed := self._collect())
            self._client.socket.sendall(self._request * completed)
        return total / (time.monotonic() - began)

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._client:
            left = IN_FLIGHT
            while left and not failure:
                left -= self._collect()


def steady_rate(daemon: Daemon, seconds: float) -> float:
    with Load(daemon) as load:
        load.rate(seconds / 10)
        return load.rate(seconds)
