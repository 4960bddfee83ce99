"""Debian's cron, and Rouse with the same crontabs imported, side by side on one false clock.

Both run in a mount namespace with an /etc, a /run and a /var/spool of their own. ROUSE_CRON names
the folder into which `./dev test` has unpacked cron's package.
"""

import os
import shutil
import signal
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from harness import processes, until
from test_clock import LIBRARY

PACKAGE = Path(os.environ.get("ROUSE_CRON", "/nonexistent"))
pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.skipif(not LIBRARY or not PACKAGE.exists(), reason="needs libfaketime and cron"),
    pytest.mark.skipif(subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode,
                       reason="needs a mount namespace"),
]

# Writes all that a job can see as one line.
NOTE = r"""
seen=$(id; pwd; umask; printf '<%s>' "$@"; cat; echo .
       env | grep -Ev "^(ROUSE|ASAN)_" | LC_ALL=C sort)
echo "$(cat BOX/minute) $(printf %s "$seen" | tr '\n' '|' | sed 's/\\/(backslash)/g')" \
    >>BOX/notes/by-${ROUSE_TYPE:+not-}cron
"""

ALICE = r"""# m h  dom mon dow   command
00 09	* * *	note zeros and tabs
  0 9 * * * note 'a\%b' 'c\\d' 'e\nf' "it's" é $0 # a comment
0 9 * * * note input%one%two\%three\\%four\n%%
0 9 * * * note empty%
0 9 * * * false; note goes on "$UNSET"
PLAIN = two words # and no comment
QUOTED="  padded  "
SINGLE='say "hi" \'
EMPTY=""
BOTH=crontab
PATH=/usr/bin:/bin:$PATH
MAILTO=""
TZ=Asia/Tokyo
0 9 * * * note variables
SHELL=/bin/bash
HOME=BOX/notes
LOGNAME=other
USER=other
0 9 * * * note bash ~ {a,b}
0 9 * * * sleep 0.05 && note background &
"""

RULES = ["* * * * *", "*/15 9-17 * * mon-fri", "0 0 13 * fri", "0 0 */2 * fri", "0 0 * * 7",
         "*/90 */30 * * *", "0 9 */40,1-7 * mon", "1-59/29 * * JAN,mar *", "30 2 * * *",
         "30 * * * *", "@hourly", "@daily", "@weekly", "@monthly", "@yearly", "@reboot"]

# In UTC, an hour behind the machine. cron makes up for a jump of under three hours, so each of
# these is the next minute or further off than that.
MINUTES = ["2029-12-31T23:00", "2029-12-31T23:01", "2030-01-03T23:00", "2030-01-07T08:00",
           "2030-01-10T23:00", "2030-01-12T23:00", "2030-01-14T08:30", "2030-03-31T00:59",
           "2030-03-31T01:00"]


class Pair:
    """The two daemons."""

    def __init__(self, box, rules):
        self.box = box
        self.clock = {"LD_PRELOAD": str(LIBRARY), "FAKETIME_NO_CACHE": "1", "NO_FAKE_STAT": "1",
                      "FAKETIME_TIMESTAMP_FILE": str(box.path / "offset"), "TZ": "Europe/Berlin",
                      "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                      "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.write_machine(rules)
        self.set_clock("2029-12-30T12:07")
        self.cron = box.spawn(
            ["unshare", "-m", "sh", "-ec", "umask 022; mount --bind etc /etc; "
             "mount --bind spool /var/spool; mount -t tmpfs run /run; exec \"$@\"", "sh", "env",
             *map("=".join, self.clock.items()), PACKAGE / "usr/sbin/cron", "-f", "-L", "0"])
        until((box.path / "notes/ready").exists, "cron to start")
        self.until_cron_rests()
        inside = ["nsenter", "-m", "-t", str(self.cron.pid)]
        for name in ("/etc/crontab", "/etc/cron.d/rules", "/var/spool/cron/crontabs/alice"):
            imported = box.run([*inside, box.build / "bin/rouse", "import-crontab", name])
            self.write(f"services.d/{Path(name).name}.conf", imported.stdout)
        self.daemon = box.configure(services_dir="services.d", detection_period="20ms")
        self.daemon.up(prefix=inside, env=self.clock, umask=0o022)
        self.daemon.call("schedules")  # This comes back once the store knows of them.
        self.until_rouse_rests()

    def write(self, name, text, mode=0o644):
        path = self.box.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("BOX", str(self.box.path)))
        path.chmod(mode)

    def write_machine(self, rules):
        box = self.box
        note = box.script("note", NOTE.replace("BOX", str(box.path)))
        for name in ("notes/by-cron", "notes/by-not-cron"):
            self.write(name, "", 0o666)
        self.write("home/.profile", "")
        self.write("etc/passwd", "root:*:0:0::/:/bin/sh\nalice:*:4001:4001::BOX/home:/bin/bash\n")
        self.write("etc/group", "root:x:0:\nalice:x:4001:\nstaff:x:50:alice\n")
        self.write("etc/environment", 'PATH="/no:/bin"\nexport BOTH=machine\nA="b c"\nD=e#f\n')
        self.write("etc/default/locale", "# The machine's\nLANG=C.UTF-8\n")
        for name in ("pam.d", "security"):
            shutil.copytree(f"/etc/{name}", box.path / "etc" / name)
        shutil.copy(PACKAGE / "etc/pam.d/cron", box.path / "etc/pam.d")
        self.write("etc/crontab", f"PATH=/usr/sbin:/usr/bin\n0 9 * * *\troot\t{note} system\n")
        self.write("etc/cron.d/ready", "@reboot root touch BOX/notes/ready\n")
        self.write("etc/cron.d/rules", "".join(f"{rule} alice {note} '{rule}'\n" for rule in rules))
        self.write("spool/cron/crontabs/alice", ALICE.replace("note ", f"{note} "), 0o600)
        os.chown(box.path / "spool/cron/crontabs/alice", 4001, 0)

    def set_clock(self, minute):
        moment = datetime.fromisoformat(minute + "Z") + timedelta(seconds=2)
        self.write("minute", minute)
        self.write("offset.new", f"{moment.timestamp() - time.time():+.0f}\n")
        (self.box.path / "offset.new").replace(self.box.path / "offset")

    def notes(self, side):
        return sorted(self.box.lines(f"notes/by-{side}"))

    def until_cron_rests(self):
        until(lambda: processes.state(self.cron.pid) == "S"
              and not any(map(processes.alive, processes.descendants(self.cron.pid))),
              "cron's jobs to end")

    def until_rouse_rests(self):
        count = len(self.notes("cron"))
        until(lambda: len(self.notes("not-cron")) >= count, "as many jobs as cron has run")
        until(lambda: not self.daemon.ids(status="executing"), "Rouse's jobs to end")

    def go_to(self, minute):
        def begun():
            self.cron.send_signal(signal.SIGCHLD)  # This ends its sleep.
            return any(note.startswith(minute) for note in self.notes("cron"))

        self.set_clock(minute)
        until(begun, f"cron to reach {minute}")
        self.until_cron_rests()
        self.until_rouse_rests()


def compare(box, rules, minutes):
    """Returns what the jobs saw, which is the same on both sides."""
    pair = Pair(box, rules)
    try:
        for minute in minutes:
            pair.go_to(minute)
    finally:
        pair.cron.terminate()
        pair.cron.wait()
        print("On one side only:", *set(pair.notes("cron")) ^ set(pair.notes("not-cron")), sep="\n")
    assert pair.notes("not-cron") == pair.notes("cron")
    return pair.notes("cron")


def test_the_same_commands_run_at_the_same_times_in_the_same_folder_and_environment(open_box):
    notes = compare(open_box, RULES, MINUTES)
    for rule in RULES:
        assert any(f"<{rule}>" in note for note in notes), f"{rule} was never due"
    assert sum(note.startswith("2030-01-07T08:00") and "*" not in note and "@" not in note
               for note in notes) == ALICE.count("note ") + 1
