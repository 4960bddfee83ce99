"""Services that have a `command` in place of a program."""

from harness import until


def command(box, name, text, **keys):
    box.service(name, service=None, command=text, **keys)


def test_a_command_is_one_logged_step_with_the_input_on_stdin(box):
    command(box, "job", 'cat >got; echo "out $0 $1"; echo err >&2', args=["it's one"])
    daemon = box.daemon()
    data = b"\0\xff" + b"x" * 200_000
    assert daemon.result(daemon.start("job", "j", data)) == ""
    assert (box.path / "got").read_bytes() == data
    logged = daemon.cli("logs", "j").stdout
    assert "out job it's one" in logged and "err" in logged
    assert [row["name"] for row in daemon.history("j")["operations"]] == ["command"]
    assert daemon.show("j")["warnings"] == []


def test_a_failure_is_retried_raises_the_alert_and_can_be_mended(box):
    command(box, "job", "echo try >>tries; echo broken >&2; exit 3", retries=1, on_failure="alert")
    command(box, "alert", "cat >>alerts; echo >>alerts")
    daemon = box.daemon()
    daemon.start("job", "j")
    assert '"j"' in box.until_lines("alerts")[0]
    shown = daemon.until_shown("j", status="failed")
    assert "status 3 after 2 tries" in shown["reason"] and "broken" in shown["reason"]
    assert box.lines("tries") == ["try", "try"]

    command(box, "job", "echo mended >>tries")
    daemon.write_config()
    daemon.cli("reload")
    daemon.cli("retry", "j")
    daemon.result("j")
    assert box.lines("tries") == ["try", "try", "mended"]


def test_after_a_crash_a_command_runs_again_unless_it_is_once(box):
    text = 'echo try >>"$ROUSE_TYPE"; test -e go || sleep 1000'
    command(box, "plain", text)
    command(box, "single", text, once=True)
    daemon = box.daemon(defaults={"retries": 3})
    for name in ("plain", "single"):
        daemon.start(name, name)
        box.until_lines(name)
    daemon.kill()
    box.touch("go")
    daemon.up()
    daemon.result("plain")
    assert "doubt" in daemon.until_shown("single", status="suspended")["reason"]
    assert (box.lines("plain"), box.lines("single")) == (["try", "try"], ["try"])


def test_a_timeout_stops_a_command_with_its_grace(box):
    command(box, "job", "trap 'echo term >heard; exit' TERM; echo >began; sleep 1000 & wait")
    command(box, "slow", "sleep 1000", timeout="50ms")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("slow"), status="failed")
    daemon.start("job", "j")
    box.until_lines("began")
    daemon.cli("cancel", "j", "--now")
    daemon.until_shown("j", status="cancelled")
    assert box.lines("heard") == ["term"]


def test_cron_is_one_schedule_and_the_folder_shell_and_environment_are_as_given(box):
    (box.path / "home").mkdir()
    command(box, "job", 'false; echo "$PATH ${LANG-none} $PWD" >>../seen', cron="@every 1s",
            folder="home", shell="/bin/sh -c", environment=["PATH=/usr/bin:/bin"],
            unset_environment=["LANG", "ABSENT"])
    daemon = box.daemon()
    assert box.until_lines("seen")[0] == f"/usr/bin:/bin none {box.path}/home"
    until(lambda: daemon.ids(type="job")[0].startswith("job-default-"), "the schedule's instance")


def test_check_names_a_missing_folder_or_shell(box):
    command(box, "lost", "true", folder="nowhere")
    command(box, "odd", "true", shell="/no/shell -c")
    daemon = box.configure()
    daemon.write_config()
    said = box.run([box.build / "bin/roused", "--check", "-c", daemon.config], 2).stderr
    assert f"cannot enter the command's folder {box.path}/nowhere" in said
    assert "/no/shell" in said


def test_a_running_command_outlives_a_restart_and_fits_a_check(box):
    command(box, "job", "echo try >>tries; until test -e go; do sleep 0.02; done")
    daemon = box.daemon()
    daemon.start("job", "j")
    box.until_lines("tries")
    daemon.cli("restart")
    daemon.cli("check", "job")
    box.touch("go")
    daemon.result("j")
    assert box.lines("tries") == ["try"]


def test_a_stored_application_does_not_choose_the_folder(box):
    for name in ("old", "new"):
        (box.path / name).mkdir()
    command(box, "job", "pwd >>../folders; test -e ../go", application="old")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "j"), status="failed")
    command(box, "job", "pwd >>../folders", application="new")
    daemon.write_config()
    daemon.cli("reload")
    daemon.cli("retry", "j")
    daemon.result("j")
    assert box.lines("folders") == [f"{box.path}/old", f"{box.path}/new"]
