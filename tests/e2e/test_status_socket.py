"""HTTP on status.sock, and who may use the two sockets."""

import json
import os
import socket

import pytest

from harness import PATIENCE

STRANGER = {"user": 65534, "group": 65534, "extra_groups": []}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def daemon(box):
    box.service("job", "rouse receive go", unload_after="never")
    return box.daemon()


def test_health_is_ok(daemon):
    code, body = daemon.http("/health")
    assert (code, json.loads(body)) == (200, {"status": "ok", "problems": []})
    assert daemon.http("/health/job")[0] == daemon.http("/health?probe=1")[0] == 200
    assert daemon.http("/health", "--head")[0] == 200


def test_status_is_the_same_as_on_the_other_socket(daemon):
    owner = daemon.until_shown(daemon.start("job"), status="idle")["owner"]["id"]
    code, body = daemon.http("/status")
    status = json.loads(body)
    assert (code, {**status, "memory": None}) == (200, {**daemon.status(), "memory": None})
    assert (status["machine"], status["activator_pid"]) == ("alpha", daemon.process.pid)
    [worker] = status["services"][0]["workers"]
    assert (worker["owner"], worker["running"]) == (owner, 1)
    assert {worker["pid"], status["host_pid"]} < set(daemon.processes())


def test_unknown_paths_and_methods_are_refused(daemon):
    assert daemon.http("/nothing")[0] == daemon.http("/health/nothing")[0] == 404
    assert daemon.http("/health/%ff%00")[0] in (400, 404)
    assert daemon.http("/health", "-X", "DELETE")[0] in (405, 501)


def test_garbage_and_stalled_clients_hold_up_nobody(box, daemon):
    def connect(data):
        connection = box.closing.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(str(daemon.status_socket))
        connection.settimeout(PATIENCE)
        connection.sendall(data)
        return connection

    connect(b"")
    connect(b"GET /health HTTP/1.1\r\nHo")
    connect(b"GET /status HTTP/1.1\r\n\r\n").close()
    assert connect(b"\0\xff nonsense\r\n\r\n").recv(12) == b"HTTP/1.1 400"
    huge = b"GET /health HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"
    assert connect(huge).recv(12) == b"HTTP/1.1 413"
    assert daemon.http("/health")[0] == 200


def test_a_failed_service_degrades_health(box):
    box.service("job", "exit 1", kind="worker", rapid_fail={"count": 1, "interval": "1h"})
    box.service("fine", "true")
    daemon = box.daemon()
    daemon.start("job")
    daemon.until_health("degraded")
    code, body = daemon.http("/health")
    assert code == 200 and "job" in json.loads(body)["problems"][0]
    assert (daemon.http("/health/job")[0], daemon.http("/health/fine")[0]) == (503, 200)


@as_root
def test_another_user_gets_health_and_nothing_else(box, daemon):
    box.path.chmod(0o755)
    daemon.start("job", "private")
    assert daemon.http("/health", **STRANGER)[0] == 200
    assert daemon.http("/status", **STRANGER)[0] == 403
    program = box.path / "rouse"
    program.write_bytes((box.build / "bin/rouse").read_bytes())
    program.chmod(0o755)
    for command in ("status", "list", "show private", "start job", "send private go",
                    "terminate private"):
        box.run([program, "--socket", daemon.socket, *command.split()], 6, **STRANGER)
    assert daemon.ids() == ["private"]


@pytest.mark.sqlite
def test_only_its_owner_can_read_the_store(box, daemon):
    daemon.start("job")
    files = [path for path in box.path.glob("rouse.db*") if path.is_file()]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
