"""Frames, and a connection to the daemon that carries them."""

from __future__ import annotations

import json
import os
import select
import socket
import threading
from collections import deque
from typing import Any

from ._errors import Error, from_reply
from ._payload import dumps

PROTOCOL = 1

Header = dict[str, Any]
Frame = tuple[Header, bytes]

_SYSTEM_SOCKET = "/run/rouse/rouse.sock"
_MOST_HEADER_BYTES = 1 << 20
_MOST_QUEUED_FRAMES = 1024

_parse = json.JSONDecoder().raw_decode


def find_socket() -> str:
    """As the `rouse` command finds it."""
    if chosen := os.environ.get("ROUSE_SOCKET"):
        return chosen
    user = os.geteuid()
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    folder = f"{runtime}/rouse" if runtime.startswith("/") else f"/tmp/rouse-{user}"
    # Anybody can make /tmp/rouse-UID, and would then receive this user's requests.
    if user == 0 or (os.path.lexists(folder) and os.lstat(folder).st_uid != user):
        return _SYSTEM_SOCKET
    own = f"{folder}/rouse.sock"
    return own if os.path.exists(own) or not os.path.exists(_SYSTEM_SOCKET) else _SYSTEM_SOCKET


def _check_numbers(name: str, value: object) -> None:
    if isinstance(value, int):
        if value.bit_length() > 63:
            raise ValueError(f"{name} is too large")
    elif isinstance(value, (list, tuple, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            _check_numbers(name, part)


def pack(header: Header, payload: bytes = b"") -> bytes:
    """Refuses what the daemon could not parse, as it would hang up on every run of this worker."""
    fields = {"size": len(payload)} if payload else {}
    try:
        for name, value in header.items():
            if value is not None:
                fields[name] = value
                if type(value) is not str:
                    _check_numbers(name, value)
        line = dumps(fields).encode()
        if b"\\u0000" in line and b"\\u0000" in line.replace(b"\\\\", b""):
            raise ValueError("it has a NUL character")
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"{header['op']} has a bad argument: {error}") from None
    if len(line) >= _MOST_HEADER_BYTES:
        raise Error(f"the arguments of {header['op']} are larger than the limit of 1 MiB", "limit")
    return b"".join((line, b"\n", payload))


class Connection:
    """Any thread may send. One at a time may receive, and that one closes."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.setblocking(True)
            self._socket.connect(path)
        except OSError as error:
            self._socket.close()
            raise Error(f"cannot reach roused at {path}: {error.strerror or error}",
                        "denied" if isinstance(error, PermissionError) else "unavailable") from None
        self._reader = open(self._socket.fileno(), "rb", 1 << 16, closefd=False)
        self._outbox: deque[bytes] = deque()
        self._writing = threading.Lock()

    def send(self, frame: bytes) -> None:
        """Frames that come while another thread writes are left to it, to go in one write.

        It never fails, since the receiver learns of a connection that is broken.
        """
        outbox = self._outbox
        outbox.append(frame)
        while outbox and self._writing.acquire(len(outbox) > _MOST_QUEUED_FRAMES):
            try:
                frames = [outbox.popleft() for _ in range(len(outbox))]
                self._socket.sendall(b"".join(frames), socket.MSG_NOSIGNAL)
            except OSError:
                self.hang_up()
            finally:
                self._writing.release()

    def queue(self, frame: bytes) -> None:
        """Leaves a frame for the next send."""
        self._outbox.append(frame)

    def is_readable(self, seconds: float) -> bool:
        """Waits that long at most. It is right only before the first receive."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def is_stale(self) -> bool:
        """Whether the daemon has hung up."""
        try:
            self._socket.send(b"", socket.MSG_NOSIGNAL)
        except OSError:
            return True
        return False

    def receive(self) -> Frame:
        try:
            line = self._reader.readline(_MOST_HEADER_BYTES + 1)
            header: Header = _parse(line.decode())[0]
            size = header.get("size") or 0
            payload = self._reader.read(size) if size else b""
            if len(payload) < size:
                raise EOFError
        except (OSError, ValueError, EOFError):
            raise Error(f"lost the connection to roused at {self._path}", "unavailable") from None
        if header.get("id") is None and header.get("error"):
            raise from_reply(header)
        return header, payload

    def hang_up(self) -> None:
        """Wakes the receiver and any sender."""
        try:
            self._socket.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass

    def close(self) -> None:
        with self._writing:
            self._reader.close()
            self._socket.close()
