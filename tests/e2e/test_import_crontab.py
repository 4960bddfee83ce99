"""`rouse import-crontab`. test_real_cron.py compares its result with Debian's cron."""

import json
import os
import pwd
import re
from datetime import datetime, timezone

import pytest

from harness import ROUSE, until
from test_schedules import on_a_false_clock, set_clock, up_at

ME = pwd.getpwuid(os.getuid()).pw_name

SIX_LINES = """# m h dom mon dow command
HOME={home}
GREETING = "good morning"
*/5 * * * *\techo "$GREETING" >>greeted
30 02,12 * * mon-fri cat >>letter%Dear all,%100\\% done
@monthly cd / && nice /bin/echo monthly
"""


def convert(box, text, *options, status=0):
    done = box.run([ROUSE, "import-crontab", *options, "-"], status, input=text)
    if status != 2:
        (box.path / "imported.conf").write_text(done.stdout)
        box.run([box.build / "bin/roused", "--check", "-c", "imported.conf"])
    return done


def values(done, key):
    return re.findall(rf'^ [^#]*?\b{key} = "(.*?)";', done.stdout, re.M)


@on_a_false_clock
def test_six_lines_move_over_with_one_command_and_a_reload(box):
    box.run([ROUSE, "init", "."])
    daemon = box.configure()
    own = (box.path / "roused.conf").read_text()
    daemon.write_config = lambda: daemon.config.write_text(
        own.replace('"rouse.db"', f'"{box.store}"')
        + f'run_dir = "{daemon.run_dir}"; detection_period = "20ms";')
    up_at(daemon, "2030-01-05T02:21:00")
    (box.path / "crontab").write_text(SIX_LINES.format(home=box.path))

    with (box.path / "services.d/cron.conf").open("w") as out:
        assert daemon.cli("import-crontab", "crontab", stdout=out).stderr == ""
    daemon.cli("reload")

    listed = map(json.loads, daemon.cli("schedules", "--json").stdout.splitlines())
    assert {row["type"] for row in listed} == {f"{ME}-echo", f"{ME}-cat", f"{ME}-echo-2"}
    set_clock(box, datetime(2030, 1, 7, 12, 30, 2).astimezone(timezone.utc).strftime("%FT%T"))
    until(lambda: len(daemon.ids(status="completed")) == 2, "both jobs to run")
    assert box.lines("greeted") == ["good morning"]
    assert box.lines("letter") == ["Dear all,", "100% done"]


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r"),
    lambda text: "\ufeff" + text, str.rstrip, lambda text: text.replace("\n", "\n \t\n\t"),
    lambda text: text.replace("greeted\n", "greeted \t\n").replace('ing"\n', 'ing"  \n')])
def test_a_file_as_people_save_it_gives_the_same_services(box, change):
    text = SIX_LINES.format(home=box.path)
    assert convert(box, change(text)).stdout == convert(box, text).stdout


@pytest.mark.parametrize("line, said, imported", [
    ("MAILTO=ops@example.org", "Rouse sends no mail", 0),
    ("export A=b", 'does not take "export"', 0),
    ('A="b" # why', "nothing after the closing", 0),
    ("A='b", "no closing '", 0),
    ("backup.sh", "neither a job", 0),
    ("61 * * * * true", "the minute cannot be", 0),
    ("0 22-2 * * * true", "runs backwards", 0),
    ("0 0 * * fri-sun true", 'no days in "fri-sun"', 0),
    ("0 0 * * mon#2 true", "ignores the #", 0),
    ("0 0 31 2 * true", "never due", 0),
    ("* * * * *", "no command", 0),
    ("* * * * * root true", "add --system", 0),
    ("@reboot screen -dm ./bot", "leave a process running", 1),
    ("@daily (./slow &)", "leave a process running", 1),
    pytest.param("@daily true " + "x" * 70000, "too long", 0, id="long")])
def test_nothing_is_dropped_in_silence(box, line, said, imported):
    done = convert(box, f"HOME=/\n{line}\n@daily true\n", status=1)
    assert re.fullmatch(f"rouse: stdin:2: not carried over: .*{re.escape(said)}.*\n", done.stderr)
    assert said in done.stdout
    assert len(values(done, "command")) == 1 + imported


@pytest.mark.parametrize("variable, said", [
    ("CRON_TZ=Europe/Nowhere", "CRON_TZ: "), ("SHELL=/no/shell", "cannot run the SHELL"),
    ("SHELL=bash -l", "full path")])
def test_the_jobs_below_a_bad_variable_are_left_out(box, variable, said):
    done = convert(box, f"HOME=/\n@daily echo above\n{variable}\n@daily echo below\n", status=1)
    assert "stdin:4: " in done.stderr and said in done.stderr
    assert values(done, "command") == ["echo above"]


def test_a_system_crontab_names_its_users_and_zones(box):
    done = convert(box, f"HOME=/\nCRON_TZ='Asia/Tokyo'\n@daily {ME} test -x a || /opt/b.sh -v\n"
                        f"CRON_TZ=\n@daily {ME} true\n@daily no-such-user true\n",
                   "--system", "--prefix", "ops", status=1)
    assert 'stdin:6: not carried over: there is no user "no-such-user"' in done.stderr
    assert values(done, "type") == ["ops-b", "ops-true"]
    assert values(done, "user") == [ME, ME]
    assert values(done, "timezone") == ["Asia/Tokyo"]


def test_the_traps_of_cron_itself_are_warnings(box):
    done = convert(box, "HOME=/no/home\n@daily tar cf $(date +%F).tar .\n")
    assert "stdin:2: warning: the command ends at its first %" in done.stderr
    assert values(done, "folder") == ["/"] and "/no/home" in done.stderr
    assert "no-break space" in convert(box, "@daily echo\u00a0hi\n").stderr
    assert "stdin has no jobs" in convert(box, "").stderr


def test_only_a_command_that_leaves_a_child_waits_for_it(box):
    plain = ["a && b 2>&1", "a '&' \\& # b &"]
    text = "".join(f"@daily {command}\n" for command in [*plain, "a &>log"])
    done = convert(box, f"HOME=/\n{text}SHELL=/bin/bash\n@daily a &>log\n")
    assert [command.startswith("trap wait") for command in values(done, "command")] == [
        False, False, True, False]


def test_any_bytes_reach_the_job_and_none_the_terminal(box):
    odd = os.fsdecode(b'\xe9 \x1b[2J " \\x41 \t */ //')
    done = convert(box, f"HOME={box.path}\n# {odd}\nV=a{odd}\n"
                        f"@daily printf \\%s \"$V\" '{odd}' >got; cat >>got%{odd}\n")
    assert done.stdout.replace("\n", "").isprintable()
    (box.path / "services.d").mkdir()
    (box.path / "imported.conf").rename(box.path / "services.d/cron.conf")
    config = box.path / "services.d/cron.conf"
    config.write_text(config.read_text().replace("@daily", "@every 1s").replace("allow", "skip")
                      .replace(">>got", ">>got; mv got whole"))
    box.daemon(services_dir="services.d")
    until((box.path / "whole").exists, "the job to run")
    assert (box.path / "whole").read_bytes() == os.fsencode(f"a{odd}{odd}{odd}\n")


@pytest.mark.parametrize("text, said", [
    ("@daily true\n".encode("utf-16"), "UTF-16"), ("#" * (1 << 20) + "\n", "limit of 1 MiB"),
    ("HOME=/\nA=" + "b" * 50000 + "\n@daily true" * 100, "split the crontab")],
    ids=["utf-16", "input", "output"])
def test_a_file_that_cannot_be_taken_prints_nothing(box, text, said):
    done = convert(box, text, status=2)
    assert said in done.stderr and done.stdout == ""
