"""The stock worker: how a script's end is reported, and that none of its processes outlive it."""

import os
import re
import signal
import subprocess

import pytest

from harness import BUILD, PATIENCE, alive, until

STOCK_WORKER = BUILD / "libexec/rouse/rouse-script-worker"

# One child of each kind that a process group would miss. The script goes on once both are up.
STRAYS = """
    (setsid ./gate >/dev/null 2>&1 &)
    setsid sh -c './gate; :' >/dev/null 2>&1 &
    until [ "$(wc -l <gate.pids)" -ge 2 ]; do sleep 0.01; done
"""


def test_a_script_has_its_variables_an_empty_stdin_and_a_group_of_its_own(box):
    box.service("job", """
        cat
        [ "$(cut -d ' ' -f 5 /proc/$$/stat)" = $$ ]
        echo "$ROUSE_INSTANCE $ROUSE_TYPE $ROUSE_MACHINE $ROUSE_FENCE ${ROUSE_WORKER-hidden} $*"
    """, args=["one", "two"])
    daemon = box.daemon()
    assert daemon.result(daemon.start("job", "a", "input")) == "a job alpha 1 hidden one two\n"


def test_a_failure_gives_the_exit_status_and_the_end_of_stderr(box):
    box.service("job", r"seq 5000 >&2; printf 'disk \377 full\n' >&2; exit 7")
    daemon = box.daemon()
    reason = daemon.until_shown(daemon.start("job"), status="failed")["reason"]
    assert reason.startswith("the workflow failed with status 7: ")
    assert reason.lower().endswith("5000\ndisk \\xff full")


def logs(daemon, instance, last):
    """What `rouse logs` prints, less the times, once its last line has this in it."""
    def read():
        lines = daemon.cli("logs", instance).stdout.splitlines()
        return lines and last in lines[-1] and [line.split(" ", 1)[1] for line in lines]
    return until(read, f"{last} in the log")


def test_stderr_is_logged_in_whole_lines_and_as_text(box):
    box.service("job", r"""
        printf 'half ' >&2; rouse step a --log -- echo whole
        printf '\033[2J\0\377\n' >&2
        head -c 3000 /dev/zero | tr '\0' x >&2; echo >&2
        printf unended >&2""")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    whole, escaped, *long, _ = logs(daemon, "a", "unended")
    assert (whole, "".join(long)) == ("[a] half whole", "x" * 3000)
    assert escaped.isprintable() and "[2J" in escaped
    assert "job a: [a] half whole\n" in daemon.log() and "\033" not in daemon.log()


def test_replay_is_quiet_in_the_log_alone(box):
    box.service("job", """
        echo before >&2
        said=$(rouse scope s -- sh -c 'echo captured >&2; rouse step a -- true' 2>&1)
        rouse show "$ROUSE_INSTANCE" >/dev/null
        rouse step b --undo 'echo undoing; rouse receive undo; echo undone' -- true
        echo waiting >&2
        rouse receive go 2>noise
        echo "$said" >&2
        exit 1""")
    daemon = box.daemon()
    daemon.start("job", "a")
    for name in ("go", "undo"):
        daemon.until_shown("a", waiting_for=[name], owner=None)
        daemon.send("a", name)
    assert logs(daemon, "a", "undone") == [
        "before", "waiting", "captured", "[undo] undoing", "[undo] undone"]
    assert daemon.until_shown("a", status="failed")["reason"].endswith("waiting\ncaptured")
    assert (box.path / "noise").read_bytes() == b""


def test_a_flood_of_stderr_is_counted_and_holds_nothing_up(box):
    box.service("job", "rouse step flood --log -- seq 3000000; echo done")
    daemon = box.daemon()
    assert daemon.result(daemon.start("job", "a")) == "done\n"
    dropped = sum(map(int, re.findall(r"job a: dropped (\d+) lines?: too much", daemon.log())))
    kept = len(re.findall(r"job a: \[flood\] \d+\n", daemon.log()))
    assert dropped > 0 and dropped + kept == 3000000


def test_a_result_may_fill_the_limit_and_one_without_end_fails(box):
    box.service("full", "head -c 16777216 /dev/zero")
    box.service("endless", "yes")
    daemon = box.daemon()
    assert len(daemon.result(daemon.start("full"))) == 16 << 20
    assert "16 MiB" in daemon.until_shown(daemon.start("endless"), status="failed")["reason"]


def test_output_still_on_its_way_through_a_filter_is_part_of_the_result(box):
    box.service("job", "#!/bin/bash\nexec > >(tac)\necho one; echo two\n")
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "two\none\n"


def test_a_background_process_that_holds_stdout_does_not_hold_the_instance(box):
    gate = box.gate()
    box.service("job", "./gate & echo $! >pid; echo done")
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "done\n"
    assert not any(map(alive, [int(box.lines("pid")[0]), *gate.pids()]))


def test_death_by_a_signal_is_a_crash_and_its_processes_are_gone_before_the_next_run(box):
    box.gate()
    box.service("job", f"""
    if mkdir first 2>/dev/null; then {STRAYS} kill -KILL $$; fi
    for pid in $(cat gate.pids); do [ ! -e "/proc/$pid" ] || echo "$pid lives"; done
    echo again
    """)
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "again\n"


def test_an_unload_kills_the_whole_tree_and_spares_a_neighbours_orphans(box):
    gate, other = box.gate(), box.gate("other")
    box.service("job", f"""
    if [ "$ROUSE_INSTANCE" = neighbour ]; then (setsid ./other >/dev/null 2>&1 &); exec ./other; fi
    trap 'touch trapped' EXIT
    {STRAYS}
    rouse receive go
    """, max_workers=1)
    daemon = box.daemon()
    daemon.start("job", "neighbour")
    other.reached(2)
    daemon.start("job", "a")
    daemon.until_unloaded("a")
    assert not any(map(alive, gate.reached(2)))
    assert all(map(alive, other.pids()))
    assert not (box.path / "trapped").exists()


def test_the_last_undo_has_its_steps_output_folder_and_environment(box):
    box.service("job", r"""
        mkdir "$(printf 'caf\351')"; cd caf*
        export WORD="$(printf '\377é')"
        rouse step a --undo '{ cat; echo "$WORD"; basename "$PWD"; } >../undone' -- echo made
        exit 1
    """)
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job"), status="failed")
    assert (box.path / "undone").read_bytes() == b"made\n\xff\xc3\xa9\ncaf\xe9\n"


def by_hand(box, daemon, *command):
    environment = {"ROUSE_SOCKET": str(daemon.socket), "ROUSE_TYPE": "job",
                   "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    worker = box.spawn([STOCK_WORKER, *command], environment, stderr=subprocess.DEVNULL)
    until(lambda: daemon.service("job")["workers"], "the worker to register")
    return worker


def test_a_worker_that_loses_the_daemon_ends_every_process_of_its_scripts(box):
    gate = box.gate()
    box.service("job", f"{STRAYS} ./gate")
    daemon = box.daemon()
    worker = by_hand(box, daemon, "sh", "job.sh")
    daemon.start("job")
    pids = gate.reached(3)
    daemon.stop(signal.SIGKILL)
    assert worker.wait(PATIENCE) == 3
    assert not any(map(alive, pids))


@pytest.mark.parametrize("text, mode, cause", [
    (b"#!/usr/bin/env sh\r\necho hi\r\n", 0o755, "CRLF"),
    (b"\xef\xbb\xbf#!/bin/sh\necho hi\n", 0o755, "byte-order mark"),
    (b"echo hi\n", 0o755, "no #! line"),
    (b"#!/no/such/shell\n", 0o755, "/no/such/shell"),
    (b"#!/bin/sh\n", 0o644, "not executable"),
])
def test_a_script_that_breaks_later_says_why_and_costs_no_attempt(box, text, mode, cause):
    box.service("job", "echo mended", idle_timeout="1h", max_attempts=1)
    daemon = box.daemon()
    daemon.result(daemon.start("job"))
    (box.path / "job.sh").write_bytes(text)
    (box.path / "job.sh").chmod(mode)
    daemon.start("job", "a")
    assert cause in until(lambda: daemon.service("job")["reason"])
    box.script("job.sh", "echo mended")
    assert daemon.result("a") == "mended\n"
