"""Frames, and a connection to the daemon that carries them."""

from __future__ import annotations

import _socket  # `socket` adds nothing that is needed here, and takes milliseconds to import.
import json
import os
import select
import threading
from collections import deque
from json.encoder import encode_basestring  # type: ignore[attr-defined]
from typing import TYPE_CHECKING, Any, BinaryIO, Callable

from ._errors import Error, from_reply
from ._payload import dumps

if TYPE_CHECKING:
    from ._remote import Remote

PROTOCOL = 1

Header = dict[str, Any]
Frame = tuple[Header, bytes]

_SYSTEM_SOCKET = "/run/rouse/rouse.sock"
_MOST_HEADER_BYTES = 1 << 20
_MOST_QUEUED_FRAMES = 1024
_NO_SIGNAL = _socket.MSG_NOSIGNAL
_WITHOUT_WAITING = _NO_SIGNAL | _socket.MSG_DONTWAIT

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


def find_url(path: str | None, url: str | None) -> str | None:
    """The URL that a client is to use, if any. `path` may itself be one."""
    if path and url is not None:
        raise Error("give a client a socket or a url, not both")
    if path:
        return path if path.partition("://")[0].isalnum() and "://" in path else None
    if url is not None or not os.environ.get("ROUSE_URL"):
        return url
    if not os.environ.get("ROUSE_SOCKET"):
        return os.environ["ROUSE_URL"]
    # A worker's own daemon comes before the URL in an environment that it shares with others.
    if "ROUSE_TYPE" in os.environ:
        return None
    raise Error("both ROUSE_URL and ROUSE_SOCKET are set: unset one, or give the client one")


def _check_numbers(name: str, value: object) -> None:
    if isinstance(value, int):
        if value.bit_length() > 63:
            raise ValueError(f"{name} is too large")
    elif isinstance(value, (list, tuple, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            _check_numbers(name, part)


def pack(header: Header, payload: bytes = b"") -> bytes:
    """Refuses what the daemon could not parse, as it would hang up on every run of this worker."""
    fields = [f'"size":{len(payload)}'] if payload else []
    try:
        for name, value in header.items():
            if value is None:
                continue
            # The usual fields are written here, since it is slow to set the encoder up.
            if type(value) is str:
                value = encode_basestring(value)
            elif type(value) is bool:
                value = "true" if value else "false"
            elif type(value) is not int or value.bit_length() > 63:
                _check_numbers(name, value)
                value = dumps(value)
            fields.append(f"{encode_basestring(name)}:{value}")
        line = f"{{{','.join(fields)}}}".encode()
        if b"\\u0000" in line and b"\\u0000" in line.replace(b"\\\\", b""):
            raise ValueError("it has a NUL character")
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"{header['op']} has a bad argument: {error}") from None
    if len(line) >= _MOST_HEADER_BYTES:
        raise Error(f"the arguments of {header['op']} are larger than the limit of 1 MiB", "limit")
    return b"".join((line, b"\n", payload))


def _connect(path: str) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.setblocking(True)
        connection.connect(path)
    except OSError as error:
        connection.close()
        raise Error(f"cannot reach roused at {path}: {error.strerror or error}",
                    "denied" if isinstance(error, PermissionError) else "unavailable") from None
    return connection


class Connection:
    """Any thread may send. One at a time may receive, and that one closes."""

    def __init__(self, daemon: str | Remote) -> None:
        """A remote connection is for one thread at a time."""
        self._remote = not isinstance(daemon, str)
        self._reader: BinaryIO
        if isinstance(daemon, str):
            self._path, self._socket = daemon, _connect(daemon)
            self._reader = open(self._socket.fileno(), "rb", 1 << 16, closefd=False)
        else:
            self._path = daemon.name
            self._socket = remote = daemon.connect()
            self._reader = remote.makefile("rb")
        self._outbox: deque[bytes] = deque()
        self._writing = threading.Lock()
        self._behind = threading.Lock()

    def send(self, frame: bytes) -> None:
        """Frames that come while another thread writes are left to it, to go in one write.

        It never fails, since the receiver learns of a connection that is broken.
        """
        outbox = self._outbox
        outbox.append(frame)
        while outbox and self._writing.acquire(len(outbox) > _MOST_QUEUED_FRAMES):
            try:
                frames = [outbox.popleft() for _ in range(len(outbox))]
                self._socket.sendall(b"".join(frames), 0 if self._remote else _NO_SIGNAL)
            except OSError:
                self.hang_up()
            finally:
                self._writing.release()

    def send_behind(self, frame: bytes, start: Callable[[Callable[[], None]], None]) -> None:
        """For an event loop, which must not wait. `start` runs the writer on another thread."""
        self._outbox.append(frame)
        if self._behind.acquire(False):
            try:
                start(self._write_behind)
            except RuntimeError:
                self._write_behind()

    def send_what_fits(self, start: Callable[[Callable[[], None]], None]) -> None:
        """Writes what is queued as far as it can without waiting, and sends the rest behind."""
        outbox = self._outbox
        if self._writing.acquire(False):
            frames = b"".join([outbox.popleft() for _ in range(len(outbox))])
            try:
                frames = frames[self._socket.send(frames, _WITHOUT_WAITING):]
            except OSError:
                pass  # The thread finds out whether the socket is full or broken.
            finally:
                if frames:
                    outbox.appendleft(frames)
                self._writing.release()
        if outbox:
            self.send_behind(b"", start)

    def _write_behind(self) -> None:
        while True:
            self.send(b"")
            self._behind.release()
            # A thread that is writing looks at the outbox again when it has done.
            if not self._outbox or self._writing.locked() or not self._behind.acquire(False):
                return

    def without_blocking(self) -> _socket.socket:
        """Gives the socket to an event loop, which does all the reading and writing from now on."""
        self._socket.setblocking(False)
        return self._socket

    def loss(self) -> Error:
        return Error(f"lost the connection to roused at {self._path}", "unavailable")

    def queue(self, frame: bytes) -> None:
        """Leaves a frame for the next send."""
        self._outbox.append(frame)

    def is_readable(self, seconds: float) -> bool:
        """Waits that long at most. It is right only while no part of a frame has been read."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def is_stale(self) -> bool:
        """Whether the daemon has hung up."""
        if self._remote:
            return self.is_readable(0)
        try:
            self._socket.send(b"", _socket.MSG_NOSIGNAL)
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
            raise self.loss() from None
        if header.get("id") is None and header.get("error"):
            raise from_reply(header)
        return header, payload

    def hang_up(self) -> None:
        """Wakes the receiver and any sender."""
        try:
            self._socket.shutdown(_socket.SHUT_RDWR)
        except OSError:
            pass

    def close(self) -> None:
        with self._writing:
            self._reader.close()
            self._socket.close()
