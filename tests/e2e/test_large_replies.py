"""Large instances and large requests get answers, at a cost that fits what is asked."""

import socket
from pathlib import Path

import pytest

from harness import PATIENCE

MIB = 1 << 20
START = b"POST /v1/start?type=job&after=1d&instance=%s HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
def daemon(box):
    box.service("job", "true")
    return box.daemon()


def test_shows_of_a_large_input_take_memory_for_the_preview_only(daemon):
    daemon.call("start", b"x" * (16 * MIB), type="job", instance="big", after=10**9)
    daemon.restart()
    host = Path(f"/proc/{daemon.host_pid()}")

    def peak():
        return int((host / "status").read_text().split("VmHWM:")[1].split()[0]) << 10

    before = peak()
    with daemon.client() as client:
        client.call("show", instance="big")
        client.call("history", instance="big", round=1)
        one = peak() - before
        for request in [client.post("show", instance="big") for _ in range(100)]:
            shown = client.reply(request).json()
            assert (len(shown["input"]), shown["input_size"]) == (64 << 10, 16 * MIB)
    # A sanitizer keeps freed memory for itself.
    if "libasan" not in (maps := (host / "maps").read_text()) and "libtsan" not in maps:
        assert one < 8 * MIB and peak() - before < 48 * MIB


def send_then_read(daemon, *parts):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(str(daemon.status_socket))
        for part in parts:
            connection.sendall(part)
        return b"".join(iter(lambda: connection.recv(MIB), b""))


@pytest.mark.sqlite
@pytest.mark.parametrize("framing", [b"Content-Length: %d\r\n\r\n",
                                     b"Transfer-Encoding: chunked\r\n\r\n%x\r\n"])
def test_a_body_past_the_limit_gets_413_though_it_is_sent_before_reading(daemon, framing):
    body = b"x" * (17 * MIB)
    assert send_then_read(daemon, START % b"a", framing % len(body), body)[:12] == b"HTTP/1.1 413"
    assert daemon.ids() == []


@pytest.mark.sqlite
@pytest.mark.parametrize("bytewise", [False, True])
def test_chunk_extensions_are_ignored_and_no_body_is_changed(daemon, bytewise):
    lookalike = b"Transfer-Encoding: chunked\r\n\r\n2;a\r\n"
    chunks = b'2;a=b\r\nhi\r\n%X;c="d;e"\r\n%s\r\n0;end\r\n\r\n' % (len(lookalike), lookalike)
    requests = (START % b"plain" + b"Content-Length: %d\r\n\r\n" % len(lookalike) + lookalike +
                START % b"chunked" + b"Connection: close\r\ntransfer-encoding: Chunked\r\n\r\n" +
                chunks)
    parts = [bytes([byte]) for byte in requests] if bytewise else [requests]
    assert send_then_read(daemon, *parts).count(b"HTTP/1.1 200") == 2
    assert daemon.show("plain")["input"] == lookalike.decode()
    assert daemon.show("chunked")["input"] == "hi" + lookalike.decode()
