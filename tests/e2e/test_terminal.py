"""What reaches a terminal: never a control sequence from a user or a workflow."""

import contextlib
import os
import re
import select
import signal
import termios

import pytest

from harness import PATIENCE, until

# Clearing the screen by 7 and 8 bits, a title, a carriage return, DEL, and reversed text.
NASTY = "mark\x1b[2J\x9b2J\x1b]0;title\x07\rover\x7f\u202e"
NAME = "name\u202e\u2066"  # names may hold no control character, but may hold these
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
TOPS_OWN = re.compile(r"\x1b\[(\?(1049|25|7)[hl]|[HKJ])")


class Terminal:
    def __init__(self, box, daemon, *arguments):
        self.master, self.slave = os.openpty()
        box.closing.callback(os.close, self.master)
        self.process = box.spawn([box.build / "bin/rouse", "--socket", daemon.socket, *arguments],
                                 stdin=self.slave, stdout=self.slave, stderr=self.slave)
        os.close(self.slave)
        self.seen = b""

    def read(self, wanted=None):
        """Up to `wanted`, or else to the end."""
        with contextlib.suppress(OSError):
            while not wanted or wanted.encode() not in self.seen:
                assert select.select([self.master], [], [], PATIENCE)[0], self.seen
                self.seen += os.read(self.master, 65536)
        assert not wanted or wanted.encode() in self.seen
        return self.seen.decode().replace("\r\n", "\n")


def test_no_command_passes_on_a_control_sequence(box):
    (box.path / "nasty").write_text(NASTY + "\n", newline="")
    box.service("fails", f"""
        rouse set v "$(cat nasty)"
        rouse label '{NAME}={NAME}'
        rouse step '{NAME}' -- cat nasty
        rouse step fail -- sh -c 'cat nasty; cat nasty >&2; exit 1'""")
    box.service("echo", "rouse input")
    box.service(NAME, "cat nasty >&2; exit 1", service="broken.sh", kind="worker",
                rapid_fail={"count": 1, "interval": "1h"},
                schedules=[{"name": NAME, "cron": "0 0 29 2 *", "input": "mark"}])
    daemon = box.daemon()
    daemon.call("wait", instance=daemon.start("fails", NAME, NASTY))
    daemon.start(NAME, "stuck")
    daemon.send("stuck", NAME, NASTY)
    until(lambda: daemon.service(NAME)["state"] == "failed")
    daemon.config.write_text(f'lease = "{NASTY}";')

    looks = [["show", NAME], ["show", "stuck"], ["list"], ["history", NAME], ["logs", NAME],
             ["history", NAME, "--events"], ["status"], ["health"], ["schedules"]]
    for command in [*looks, *([*look, "--json"] for look in looks), ["wait", NAME], ["reload"],
                    ["get", "v", "--instance", NAME], ["start", "echo", "--input", NASTY, "--wait"],
                    ["start", NAME], ["start", NASTY], ["show", NASTY], ["list", "--label", NASTY],
                    ["cancel", NAME], ["delete", "--type", "fails", "--dry-run"], [NASTY],
                    ["start", "echo", "--input-file", NASTY], ["list", f"--{NASTY}"]]:
        shown = Terminal(box, daemon, *command).read()
        assert shown and not UNSAFE.search(shown), (command, shown)

    top = Terminal(box, daemon, "top")
    shown = TOPS_OWN.sub("", top.read("\x1b[J"))
    assert "name" in shown and not UNSAFE.search(shown)
    assert "mark" in daemon.log() and not UNSAFE.search(daemon.log_path.read_bytes().decode())


@pytest.mark.parametrize("way_out", ["q", signal.SIGINT, signal.SIGTERM])
def test_top_follows_the_daemon_and_puts_the_terminal_back(box, way_out):
    box.service("job", "true")
    daemon = box.daemon()
    top = Terminal(box, daemon, "top", "--every", "20ms")
    top.read("dormant")
    assert not termios.tcgetattr(top.master)[3] & termios.ECHO
    daemon.call("drain")
    top.read("draining")
    daemon.stop()
    top.read("rouse.sock")
    if way_out == "q":
        os.write(top.master, b"q")
    else:
        top.process.send_signal(way_out)
    assert top.read().endswith("\x1b[?1049l") and top.process.wait() == 0
    assert termios.tcgetattr(top.master)[3] & termios.ECHO
