"""`rouse run` and the private daemon, which these tests keep in the sandbox."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import ROUSE, SOURCE, processes, until
from harness.waiting import PATIENCE

pytestmark = pytest.mark.sqlite
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


class Caller:
    def __init__(self, box):
        self.box = box
        self.env = {"HOME": str(box.path), "XDG_STATE_HOME": str(box.path / "state")}
        self.folder = box.path / "state/rouse-local"

    def __call__(self, *words, env=None, **options):
        return self.box.run([ROUSE, *words], env={**self.env, **(env or {})}, **options)

    def spawn(self, *words):
        return self.box.spawn([ROUSE, *words], env=self.env, **PIPES)

    def ask(self, *words):
        return json.loads(self(*words, "--local", "--json").stdout)

    def until_gone(self, pid):
        until(lambda: not processes.alive(pid), "the private daemon to leave")


@pytest.fixture
def rouse(box):
    return Caller(box)


def test_the_readmes_first_workflow_runs_as_it_is_written(box, rouse):
    section = (SOURCE / "README.md").read_text().split("## A first workflow\n")[1]
    script, commands, output = re.findall(r"(?ms)^```\w*\n(.*?)^```", section)[:3]
    assert "rouse run ./script.sh" in commands
    (box.path / "script.sh").write_text(script)
    path = {"PATH": f"{ROUSE.parent}:/usr/bin:/bin"}
    assert box.run(["sh", "-euc", commands], env={**rouse.env, **path}).stdout == output


def test_a_command_has_its_callers_surroundings_and_gives_back_all_of_its_own(box, rouse):
    (box.path / "odd \udcff").mkdir()
    code = 'pwd; umask; echo "$WORD|$1|$(cat)"; printf "\\0\\377"; seq 50000; echo oops >&2; exit 7'
    rouse("run", "--", "true", env={"WORD": "the first caller's"}, umask=0o077)
    done = rouse("run", "--id", "a/b", "--input", "in", "--", "sh", "-c", code, "sh", "x  $y",
                 env={"WORD": "one\ntwo"}, cwd=box.path / "odd \udcff", umask=0o027, status=7)
    numbers = "".join(f"{n}\n" for n in range(1, 50001))
    assert done.stdout == f"{box.path}/odd \udcff\n0027\none\ntwo|x  $y|in\n\0\udcff{numbers}"
    assert done.stderr.startswith("oops\n") and "rouse show --local a/b" in done.stderr
    assert "rouse --local retry a/b" in rouse("show", "--local", "a/b").stdout


def test_retries_timeouts_and_what_cannot_be_run(box, rouse):
    flaky = rouse.spawn("run", "--retries", "1", "--", "sh", "-c",
                        "echo try; [ $ROUSE_ATTEMPT = 2 ]")
    rouse("run", "--timeout", "200ms", "--", "sleep", "600", status=124)
    assert "not found" in rouse("run", "--", "no-such-program", status=127).stderr
    (box.path / "bare").write_text("echo hi\n")
    assert "chmod" in rouse("run", "./bare", status=2).stderr
    (box.path / "bare").chmod(0o755)
    assert "#!" in rouse("run", "./bare", status=126).stderr
    assert "put -- before" in rouse("run", "ls", status=2).stderr
    assert "one script" in rouse("run", "./bare", "more", status=2).stderr
    assert (flaky.communicate(timeout=PATIENCE)[0], flaky.returncode) == ("try\ntry\n", 0)


def test_callers_at_once_share_one_daemon_and_one_run_for_an_id(box, rouse):
    words = ["run", "--id", "one", "--", "sh", "-c", "echo ran >>ledger; echo done"]
    callers = [rouse.spawn(*words) for _ in range(4)]
    assert [each.communicate(timeout=PATIENCE)[0] for each in callers] == ["done\n"] * 4
    assert [each.returncode for each in callers] == [0] * 4
    assert "has run already" in rouse(*words).stderr
    assert box.lines("ledger") == ["ran"]
    assert "another command" in rouse("run", "--id", "one", "--", "true", status=5).stderr
    assert "in the folder" in rouse(*words, cwd="/", status=5).stderr


def test_ctrl_c_detaches_and_its_advice_works(box, rouse):
    caller = rouse.spawn("run", "--id", "long job", "--", "sh", "-c", "echo begun; sleep 600")
    assert caller.stdout.readline() == "begun\n"
    caller.send_signal(signal.SIGINT)
    follow, cancel = re.findall(r"it: (rouse .*)", caller.communicate(timeout=PATIENCE)[1])
    assert caller.returncode == -signal.SIGINT
    assert rouse.ask("show", "long job")["status"] == "executing"
    daemon = rouse.ask("status")["activator_pid"]
    env = {**rouse.env, "PATH": f"{ROUSE.parent}:/usr/bin:/bin"}
    assert "begun" in box.run(["sh", "-ec", f"{cancel}; {follow}"], env=env).stdout
    assert rouse.ask("show", "long job")["status"] == "cancelled"
    rouse.until_gone(daemon)


@pytest.mark.parametrize("how", ["the same command", "the unit", "the caller that waits"])
def test_work_goes_on_after_the_daemon_is_killed(box, rouse, how):
    gate = box.gate()
    box.script("flow.sh", """
        rouse step first -- sh -c 'echo first >>ledger; echo "one $(rouse input)"'
        rouse step second -- sh -c 'echo second >>ledger; ./gate; echo "two $WORD"'
    """)
    words = ["run", "--id", "f", "--input", "x", "flow.sh"]
    rouse(*words, "--detach", env={"WORD": "kept"})
    box.until_lines("ledger", 2)
    if how == "the caller that waits":
        caller = rouse.spawn(*words)
        assert caller.stdout.readline() == "one x\n"
    daemon = rouse.ask("status")["activator_pid"]
    keeper = int(processes.stat(daemon)[1])
    family = [keeper, *processes.descendants(keeper)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in family:
            processes.send(pid, number)
    until(lambda: not any(map(processes.alive, family)))
    gate.open()
    if how == "the unit":
        unit = (SOURCE / "systemd/user/roused-local.service").read_text()
        rouse(*re.findall(r"ExecStart=rouse (.*)", unit)[0].split())
        assert len(box.lines("ledger")) == 3
    elif how == "the caller that waits":
        assert (caller.stdout.read(), caller.wait(PATIENCE)) == ("two kept\n", 0)
    assert rouse(*words).stdout == "one x\ntwo kept\n"
    assert box.lines("ledger") == ["first", "second", "second"]


def test_the_environment_is_never_shown_and_goes_with_its_instance(box, rouse):
    secret = "sesame-4711"
    rouse("run", "--id", "s", "--", "sh", "-c", 'echo "${#KEY}"', env={"KEY": secret})
    rouse("run", "--id", "again", "--", "echo", "an earlier holder of this id")
    rouse("delete", "--local", "again")
    rouse("rerun", "--local", "s", "--from", "command", "--id", "again")
    rouse("wait", "--local", "again")
    assert rouse("logs", "--local", "again").stdout.endswith(" 11\n")
    for words in (["show", "s", "--json"], ["history", "s", "--export"], ["list", "--json"]):
        assert secret not in rouse("--local", *words).stdout

    def holders():
        return [path.name for path in rouse.folder.rglob("*")
                if path.is_file() and secret.encode() in path.read_bytes()]
    assert rouse.folder.stat().st_mode & 0o777 == 0o700
    for name in ("s", "again"):
        rouse("delete", "--local", name)
    rouse.until_gone(rouse.ask("status")["activator_pid"])
    assert holders() == [] and os.listdir(rouse.folder / "commands") == []


def test_no_other_daemon_runs_a_stored_command_or_is_found_in_its_place(box, rouse):
    later = rouse("run", "--detach", "--at", "2999-01-01T00:00:00Z", "--", "touch", "ran")
    name = later.stdout.strip()
    assert "no daemon" in rouse("list", status=3).stderr
    rouse("backup", "--local", box.store)
    box.service("run", "touch ran")
    other = box.daemon()
    refusal = rouse("run", "--socket", other.socket, "--", "touch", "ran", status=2)
    assert "only your private daemon" in refusal.stderr
    rouse("wake", "--socket", other.socket, name)
    assert json.loads(rouse("show", "--socket", other.socket, name, "--json").stdout)["problem"]
    assert "rouse run" in rouse("start", "--local", "run", "--wait", status=1).stderr
    rouse("terminate", "--local", name)
    assert not (box.path / "ran").exists()


def test_a_daemon_that_cannot_start_says_why(rouse):
    rouse.folder.mkdir(parents=True)
    (rouse.folder / "rouse.db").write_text("This is no store. " * 100)
    assert "rouse.db" in rouse("run", "--", "true", status=3).stderr


def test_a_home_may_be_long_and_odd(box, rouse):
    rouse.env = {"HOME": str(box.path / ('a "b" \\ é' * 12)), "XDG_STATE_HOME": ""}
    assert rouse("run", "--", "echo", "hi").stdout == "hi\n"
    socket = rouse("run", "--", "printenv", "ROUSE_SOCKET").stdout.strip()
    rouse.until_gone(rouse.ask("status")["activator_pid"])
    shutil.rmtree(os.path.dirname(socket))


def test_a_folder_that_others_can_change_is_refused(box, rouse):
    (box.path / "state").mkdir()
    (box.path / "state").chmod(0o777)
    assert "another user can change" in rouse("run", "--", "true", status=6).stderr
    assert not rouse.folder.exists()


def test_only_the_newest_output_is_kept_and_a_slow_reader_still_gets_all(box, rouse):
    mib = 1 << 20
    words = ("run", "--id", "big", "--", "sh", "-c",
             f"head -c {20 * mib} /dev/zero; touch written; until [ -e read ]; do sleep .05; done; "
             f"head -c {2 * mib} /dev/zero; echo end")
    slow = rouse.spawn(*words)
    until((box.path / "written").exists)
    assert slow.stdout.read(20 * mib) == "\0" * 20 * mib
    (box.path / "read").touch()
    assert slow.stdout.read() == "\0" * 2 * mib + "end\n"
    assert (slow.communicate(timeout=PATIENCE)[1], slow.returncode) == ("", 0)
    [kept] = rouse.folder.glob("commands/*/stdout")
    assert kept.stat().st_blocks * 512 < 19 * mib
    again = rouse(*words, status=1)
    left_out = int(re.search(r"(\d+) bytes of its stdout are left out", again.stderr)[1])
    assert again.stdout.endswith("end\n") and len(again.stdout) >= 16 * mib
    assert left_out + len(again.stdout) == 22 * mib + len("end\n")


def test_what_would_be_ignored_is_named(rouse):
    assert "stdin is not passed on" in rouse("run", "--", "cat", input="rows").stderr
    passed = rouse("run", "--input-file", "-", "--", "cat", input="rows")
    assert (passed.stdout, passed.stderr) == ("rows", "")
    assert "has passed" in rouse("run", "--at", "2001-01-01 09:00", "--", "true").stderr
    assert "--local" in rouse("list", status=3).stderr
    rouse("run", "--timeout", "1h", "--", "sh", "-c", "exit 9", status=9)


def test_output_that_cannot_be_written_fails_with_the_cause(box, rouse):
    done = box.run(["sh", "-c", '"$0" run -- echo x >/dev/full', ROUSE], env=rouse.env, status=2)
    assert "No space left" in done.stderr
