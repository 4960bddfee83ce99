"""What grows with the store and the config, counted in pages. bench/scale has the timings."""

import re
import struct
from pathlib import Path

import pytest

from harness import BUILD, until

SANITIZED = "ROUSE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def start_many(client, count):
    for request in [client.post("start", type="job", after=10**9) for _ in range(count)]:
        assert client.reply(request)["created"]


def logged_pages(store):
    """The page number of each frame that the write-ahead log has had since it last started over."""
    log = Path(f"{store}-wal").read_bytes()
    page_size, salt = struct.unpack(">I", log[8:12])[0], log[16:24]
    return [struct.unpack(">I", log[at:at + 4])[0] for at in range(32, len(log), 24 + page_size)
            if log[at + 8:at + 16] == salt]


def heap_mebibytes(pids):
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.search(r"Pss_Anon: *(\d+)", text)[1]) for text in texts) / 1024


@pytest.mark.sqlite
def test_starts_without_an_id_touch_few_pages_of_a_large_store(box):
    box.service("job", "true")
    daemon = box.daemon()
    with daemon.client() as client:
        for _ in range(40):
            start_many(client, 500)
    daemon.restart()  # empties the log
    start_many(daemon.client(), 200)
    # Random ids would be spread over more than a hundred pages of their index.
    assert 0 < len(set(logged_pages(box.store))) < 70


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has a heap of its own")
def test_a_thousand_service_types_add_under_two_mebibytes(box):
    box.service("job", "true")
    few = box.daemon("few", detection_period="50ms")
    for n in range(1000):
        box.service(f"job-{n}", service="job.sh")
    many = box.daemon("many", detection_period="50ms")
    assert len(many.status()["services"]) == 1001
    # Asking for the host's pid is a status, which takes memory of its own, so it is done once.
    few, many = ((daemon.process.pid, daemon.host_pid()) for daemon in (few, many))
    until(lambda: heap_mebibytes(many) < heap_mebibytes(few) + 2, "freed memory to be given back")


def test_a_status_that_follows_a_health_still_counts_the_backlog(box):
    box.service("job", "true")
    daemon = box.daemon()
    daemon.call("drain")
    daemon.start("job")
    client = daemon.client()
    client.call("status")
    client.socket.sendall(b'{"id":7,"op":"health"}\n{"id":8,"op":"status"}\n')
    assert client.reply(7).json()["status"] != "down"
    assert client.reply(8).json()["services"][0]["runnable"] == 1
