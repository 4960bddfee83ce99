"""What workers write, on its way to the daemon's log."""

import os
import pty
import re
import socket
import threading

import pytest

from harness import BUILD, until

SCRIPT_WORKER = BUILD / "libexec/rouse/rouse-script-worker"
SINKS = {
    "pipe": os.pipe,
    "socket": lambda: [end.detach() for end in socket.socketpair()],
    "terminal": pty.openpty,
}


def declare(box, load, run="echo done", **keys):
    """The type "job", whose worker runs `load` before it registers."""
    box.script("run.sh", run)
    box.service("job", f"{load}\nexec {SCRIPT_WORKER} {box.path}/run.sh", kind="worker", **keys)


def said(daemon):
    return re.findall(r" job\[\d+\]: (.*)", daemon.log())


def test_each_line_is_logged_whole_and_harmless_under_its_type_and_pid(box):
    declare(box, r"""
        printf 'one, '; printf 'in parts\n' >&2
        printf 'saved on Windows\r\n\033[2J\000\377\n'
        printf x; printf '€%.0s' $(seq 2000); echo
        printf 'no newline'
    """)
    daemon = box.daemon()
    daemon.result(daemon.start("job"))
    first, windows, binary, *long, last = until(lambda: len(said(daemon)) >= 6 and said(daemon))
    assert (first, windows, last) == ("one, in parts", "saved on Windows", "no newline")
    assert binary.lower() == r"\x1b[2j\x00\xff"
    assert "".join(long) == "x" + "€" * 2000


def test_a_scripts_line_names_its_instance(box):
    box.service("job", "echo halfway >&2")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "j-17"))
    until(lambda: "job j-17: halfway" in daemon.log())


def test_a_failed_start_ends_with_the_last_that_it_wrote(box):
    declare(box, "seq 100000; echo 'ImportError: no module named shop' >&2; exit 1",
            rapid_fail={"count": 1, "interval": "1h"})
    daemon = box.daemon()
    daemon.start("job")
    reason = until(lambda: daemon.service("job")["reason"])
    assert reason.endswith("99999 100000 ImportError: no module named shop") and len(reason) < 1024


def test_the_journal_gets_priorities_in_place_of_times(box):
    declare(box, "echo plain; echo '<3>broken'; echo '<7>detail'")
    daemon = box.configure()
    daemon.log_path.touch()
    file = daemon.log_path.stat()
    daemon.up(env={"JOURNAL_STREAM": f"{file.st_dev}:{file.st_ino}"})
    daemon.result(daemon.start("job"))
    assert re.findall(r"^<(\d)>activator: job\[\d+\]: (.*)", daemon.log(), re.M) == [
        ("6", "plain"), ("3", "broken")]


@pytest.mark.parametrize("sink", SINKS)
def test_a_flood_into_a_blocked_log_holds_nothing_up_and_every_line_is_accounted_for(box, sink):
    lines = 15000
    # The host logs a script's stderr. A terminal may take half a line, and so mix two processes'.
    run = "true" if sink == "terminal" else f"yes {'spate' * 16} | head -n 2000 >&2"
    declare(box, f"yes {'flood' * 16} | head -n {lines}", run, idle_timeout="1h")
    reader, writer = SINKS[sink]()
    daemon = box.configure().up(prefix=["bash", "-c", f'exec "$@" 2>&{writer} {writer}>&-', "-"],
                                pass_fds=[writer])
    daemon.result(daemon.start("job"))
    assert daemon.health()["status"] == "ok"
    assert os.get_blocking(writer)

    chunks = []

    def read():
        while b"stopped" not in b"".join(chunks[-2:]):
            chunks.append(os.read(reader, 1 << 16))

    def tally():
        log = b"".join(chunks).decode()
        dropped = sum(map(int, re.findall(r"dropped (\d+) line", log)))
        return dropped > 0 and dropped + log.count("job[") == lines

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    until(tally, "the count of dropped lines")
    assert daemon.stop() == 0
    thread.join(1)
    os.close(reader)
    os.close(writer)


def test_a_log_that_nobody_reads_does_not_hold_up_the_stop(box):
    declare(box, "seq 30000")
    reader, writer = os.pipe()
    daemon = box.configure().up(prefix=["bash", "-c", f'exec "$@" 2>&{writer}', "-"],
                                pass_fds=[writer])
    daemon.result(daemon.start("job"))
    assert daemon.stop() == 0
    os.close(reader)
    daemon.up(prefix=["bash", "-c", f'exec "$@" 2>&{writer}', "-"], pass_fds=[writer])
    assert daemon.result(daemon.start("job")) == "done\n"
    os.close(writer)
