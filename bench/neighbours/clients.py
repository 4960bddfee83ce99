"""Abuses by clients: of the socket, and of HTTP."""

import contextlib
import os
import select
import socket

from harness import Client
from harness.web import Web, free_port

from .scene import MIB, PAYLOAD, Abuse, Scene

NOBODY = 65534
TOMORROW = 86_400_000


def shows(scene: Scene, count: int) -> str:
    """One client sends N shows at once, of an instance with an input of 16 MiB."""
    scene.box.service("large", "true")
    daemon = scene.begin()
    daemon.start("large", "large", os.urandom(PAYLOAD), after=TOMORROW)
    client = daemon.client()
    for done in scene.rounds():
        for request in [client.post("show", instance="large") for _ in range(count)]:
            reply = client.reply(request)
            assert "error" not in reply and reply.json()["input_size"] == PAYLOAD, reply
    return f"{done * count:,} answered"


def is_refused(client: Client, header: bytes) -> bool:
    try:
        client.socket.sendall(header)
        return "error" in client.read()
    except ConnectionError:
        return True


def stranger(scene: Scene, count: int) -> str:
    """A user with no rights sends N headers of 1 MiB at once, full of empty objects."""
    scene.box.path.chmod(0o755)
    daemon = scene.begin()
    header = b'{"protocol":1,"id":1,"op":"health","size":1000,"x":[' + b"{}," * 349_000 + b"{}]}\n"
    for done in scene.rounds():
        clients = [daemon.client(uid=NOBODY) for _ in range(count)]
        assert all(scene.threads.map(lambda client: is_refused(client, header), clients))
        for client in clients:
            client.close()
    return f"{done * count:,} refused"


def frames(scene: Scene, count: int) -> str:
    """N connections each send all that is taken of a start of 16 MiB, but for its last byte."""
    scene.box.service("large", "true")
    daemon = scene.begin()
    payload = memoryview(bytes(PAYLOAD - 1))
    sent: dict[socket.socket, int] = {}
    for client in [daemon.client() for _ in range(count)]:
        client.post("start", type="large", size=PAYLOAD)
        client.socket.setblocking(False)
        sent[client.socket] = 0
    for _ in scene.rounds():
        while ready := select.select([], [end for end in sent if sent[end] < len(payload)],
                                     [], 0.1)[1]:
            for end in ready:
                with contextlib.suppress(BlockingIOError):
                    sent[end] += end.send(payload[sent[end]:])
    assert not daemon.ids(type="large")
    return f"{sum(sent.values()) / MIB:,.0f} MiB taken of {count * PAYLOAD // MIB:,}"


def waits(scene: Scene, count: int) -> str:
    """One connection sends N waits for an instance that does not end, and reads the refusals."""
    scene.box.service("idle", "true")
    daemon = scene.begin()
    daemon.start("idle", "idle", after=TOMORROW)
    client = daemon.client()
    client.call("health")

    def send() -> None:
        for _ in range(count // 1000):
            client.socket.sendall(b'{"id":0,"op":"wait","instance":"idle"}\n' * 1000)
        client.socket.sendall(b'{"id":2,"op":"health"}\n')

    with client.socket.makefile("rb") as replies:
        sending, refused = scene.threads.submit(send), 0
        while b'"id":2' not in (line := replies.readline()):
            assert b'"error":"limit"' in line, line or "the connection was closed"
            refused += 1
        sending.result()
    return f"{count - refused:,} open, {refused:,} refused"


def http_body(scene: Scene, count: int) -> str:
    """N clients at once each send a body of 32 MiB, all of it before they read the answer."""
    token = "t" * 32
    (scene.box.path / "token").write_text(token)
    (scene.box.path / "token").chmod(0o600)
    scene.box.service("large", "true")
    web, body = Web(free_port(), token), bytes(2 * PAYLOAD)
    scene.begin(listen=str(web.place), token_file="token")
    for done in scene.rounds():
        statuses = set(scene.threads.map(
            lambda _: web.ask("POST", "/v1/start?type=large", body).status, range(count)))
        assert statuses == {413}, statuses
    return f"{done * count:,} got 413"


ABUSES = [Abuse("shows", shows, 100, 10), Abuse("stranger", stranger, 32, 4, needs_root=True),
          Abuse("frames", frames, 200, 8), Abuse("waits", waits, 1_000_000, 2000),
          Abuse("http-body", http_body, 16, 2)]
