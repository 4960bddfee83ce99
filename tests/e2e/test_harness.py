"""The checks that follow every test do notice what they are there to notice."""

import os
import signal

from harness import alive, processes, sandbox, until


def test_a_process_that_escaped_its_session_is_reported(box, monkeypatch):
    monkeypatch.setattr(sandbox, "PATIENCE", 0.3)
    box.run(["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 & echo $! >pid"])
    pid = int(box.lines("pid")[0])
    assert [line.split()[:2] for line in box.check()] == [["left", str(pid)]]
    assert processes.send(pid, signal.SIGKILL)
    until(lambda: not alive(pid))


def test_a_sanitizer_report_in_a_log_is_reported(box):
    daemon = box.configure()
    daemon.log_path.write_text("job: ==7==ERROR: AddressSanitizer: heap-use-after-free\n")
    assert len(box.check()) == 1
    daemon.log_path.unlink()


def test_only_descendants_are_signalled(box):
    assert not processes.send(os.getppid(), 0)
    assert not processes.send(os.getpid(), 0)
