"""A template: a program that has done its imports, and forks workers for the daemon."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import signal
import socket
import sys
import threading

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_MOST_PACKET_BYTES = 1024

_prctl = ctypes.CDLL(None).prctl
_prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4


def fork_workers(descriptor: int, refusal: str | None) -> str:
    """Returns only in a new worker, with its secret. The template itself exits."""
    with socket.socket(fileno=descriptor) as channel:
        channel.setblocking(True)
        if reason := refusal or _other_threads():
            channel.send(f"refuse {reason}".encode(errors="replace")[:_MOST_PACKET_BYTES])
            sys.exit(2)
        # A collection in a worker would otherwise write to every page that it shares with us.
        gc.freeze()
        channel.send(b"ready")
        while True:
            packet, descriptors, _, _ = socket.recv_fds(channel, _MOST_PACKET_BYTES, 3)
            if not packet:
                sys.exit(0)
            if packet == b"fork" and len(descriptors) == 3 and _fork_orphan():
                break
            for each in descriptors:
                os.close(each)
    return _become_worker(*descriptors)


def _other_threads() -> str | None:
    count = len(os.listdir("/proc/self/task"))
    if count == 1:
        return None
    names = ", ".join(thread.name for thread in threading.enumerate())
    return (f"the program has {count} threads once it is loaded, and cannot fork safely: start "
            f'them in after_fork, or use activation = "spawn". Python knows of {names}')


def _fork_orphan() -> bool:
    """True in a grandchild, which the daemon adopts. The daemon learns of a failure by itself."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    try:
        child = os.fork()
    except OSError as error:
        print(f"rouse: cannot fork: {error}", file=sys.stderr)
        return False
    if child:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
        return False
    with contextlib.suppress(BaseException):
        if os.fork() == 0:
            return True
    os._exit(0)


def _become_worker(output: int, hello: int, go: int) -> str:
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    with contextlib.suppress(BrokenPipeError):
        os.write(hello, b"!")
    os.close(hello)
    with open(go, "rb") as stream:
        secret = stream.read().decode()
    if not secret:
        os._exit(1)
    os.setsid()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGCONT, 0, 0, 0)
    return secret
