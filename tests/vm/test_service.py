"""The system service under a real systemd."""

import json

GATED = """
    rouse step first -- sh -c 'echo ran >>/tmp/t-runs; until [ -e /tmp/t-gate ]; do sleep 1; done'
    rouse receive go
"""


def override(vm, settings):
    vm.write("/run/systemd/system/roused.service.d/test.conf", f"[Service]\n{settings}")
    vm.run("systemctl daemon-reload; systemctl restart roused")


def test_the_daemon_is_ready_and_says_what_it_is_doing(vm):
    assert vm.unit("ActiveState") == "active"
    assert vm.run("rouse health") == "ok"
    assert str(vm.json("rouse status --json")["activator_pid"]) == vm.unit("MainPID")
    vm.service("status", GATED)
    vm.run("rouse start status --id status")
    vm.until("systemctl show roused -p StatusText | grep '=Workers: 1, instances loaded: 1'")
    vm.run("rouse terminate status")


def test_a_broken_config_fails_the_reload_and_the_old_one_serves_on(vm):
    vm.service("hello", "echo hello")
    vm.write("/etc/rouse/services.d/broken.conf", 'services = ( { tpye = "x"; } );')
    vm.run("systemctl reload roused", status=1)
    vm.until("journalctl -u roused | grep 'broken.conf:1: unknown key'")
    assert vm.unit("ActiveState") == "active"
    assert vm.run("rouse start hello --wait") == "hello"


def test_with_a_broken_config_clients_are_not_left_waiting(vm):
    vm.write("/etc/rouse/services.d/broken.conf", "services = (")
    vm.run("systemctl restart roused", status=1)
    vm.run("timeout 120 rouse status", status=3)
    vm.run("rm /etc/rouse/services.d/broken.conf; systemctl reset-failed; systemctl start roused")
    assert vm.run("rouse health") == "ok"


def test_a_restart_waits_for_a_running_step_even_past_the_units_own_timeout(vm):
    override(vm, "TimeoutStopSec=2s")
    vm.service("restart", GATED, 'stop_timeout = "5m";')
    vm.run("rouse start restart --id restart")
    vm.until("test -e /tmp/t-runs")
    before = vm.unit("MainPID")
    vm.run("systemctl restart --no-block roused")
    vm.until("""
        began=$(systemctl show roused --value -p ActiveExitTimestampMonotonic)
        [ "$(systemctl is-active roused)" = deactivating ] &&
            [ "$(cut -d. -f1 /proc/uptime)" -gt $((began / 1000000 + 5)) ]
    """)
    assert (vm.unit("SubState"), vm.unit("MainPID")) == ("stop-sigterm", before)
    vm.run("touch /tmp/t-gate")
    vm.until("systemctl is-active roused")
    vm.run("rouse send restart go --data finished")
    assert vm.result("restart") == "finished"
    assert vm.run("cat /tmp/t-runs") == "ran"
    assert vm.unit("MainPID") != before


def test_either_socket_starts_a_stopped_daemon(vm):
    probe = "curl -sS --unix-socket /run/rouse/status.sock http://localhost/health"
    for client in ("rouse health --json", probe, "rouse health --json"):
        vm.run("systemctl reset-failed; systemctl stop roused.service")
        assert (vm.unit("ActiveState"), vm.unit("Result")) == ("inactive", "success")
        assert vm.json(client) == {"status": "ok", "problems": []}
        vm.until("systemctl is-active roused")


def test_the_watchdog_is_fed_and_replaces_a_hung_daemon_and_its_workers(vm):
    override(vm, "WatchdogSec=10s\nTimeoutAbortSec=1s")
    vm.service("hang", GATED)
    vm.run("rouse start hang --id hang")
    vm.until("test -e /tmp/t-runs")
    vm.until("""
        show() { systemctl show roused --value -p "$1"TimestampMonotonic; }
        [ $(($(show Watchdog) - $(show ActiveEnter))) -gt 11000000 ]
    """)
    assert vm.unit("NRestarts") == "0"
    worker = vm.run("pgrep -o -u rouse-worker")

    vm.run(f"kill -STOP {vm.unit('MainPID')}")
    vm.until("[ $(wc -l </tmp/t-runs) = 2 ]")
    assert "Watchdog timeout" in vm.run("journalctl -u roused -p err")
    vm.run(f"test ! -e /proc/{worker}; touch /tmp/t-gate; rouse send hang go --data finished")
    assert vm.result("hang") == "finished"


def test_the_journal_gets_priorities_and_a_workflow_cannot_forge_one(vm):
    vm.service("talk", "echo '<0>a line from a script' >&2")
    vm.write("/etc/rouse/services.d/lost.conf", 'services = ({ type = "lost"; service = "no"; });')
    vm.run("systemctl restart roused; rouse start talk --id talker --wait")
    vm.until("journalctl -u roused | grep 'a line from a script'")
    lines = vm.run("journalctl -u roused -n 30 -o json --output-fields MESSAGE,PRIORITY")
    entries = [json.loads(line) for line in lines.splitlines()]

    def priorities(*words):
        return {entry["PRIORITY"] for entry in entries
                if all(word in entry["MESSAGE"] for word in words)}

    assert priorities("is ready") == {"6"}
    assert priorities("'lost'", "/srv/rouse/no") == {"4"}
    assert priorities("talk", "talker", "<0>a line from a script") == {"6"}


def test_a_workflow_reboots_its_own_machine_once_and_another_waits_through_it(vm):
    vm.service("bystander", 'echo kept >"$(rouse dir)/a"; rouse receive go; cat "$(rouse dir)/a"')
    vm.run("rouse start bystander --id bystander")
    vm.until("""rouse show bystander --json | grep '"status": *"idle"'""")
    boots = int(vm.run("journalctl -q --list-boots | wc -l"))
    vm.submit(r"""
        cd /usr/share/doc/rouse/examples/reboot
        sed -n '/^```sh/,/^```$/ { /```/!p }' README.md | sh -eu
    """)
    vm.until_booted()
    # No client has connected yet.
    assert vm.unit("ActiveState") == "active"
    kernel = vm.run("uname -r")
    assert vm.result("patch-day") == f"rebooted from {kernel} into {kernel}"
    assert int(vm.run("journalctl -q --list-boots | wc -l")) == boots + 1
    vm.run("rouse send bystander go")
    assert vm.result("bystander") == "kept"


def test_a_user_runs_a_daemon_of_their_own(vm):
    vm.run("useradd -m own; loginctl enable-linger own")
    vm.until("systemctl is-active user@$(id -u own)")
    vm.write("/tmp/t-session", """
        cd
        rouse init ~/.config/rouse >/dev/null
        printf '#!/bin/sh\\nid -un\\n' >~/.config/rouse/hello.sh
        systemctl --user -q enable --now roused
        systemctl --user reload roused
        rouse start hello --wait
        systemctl --user -q disable --now roused
    """)
    output = vm.run("runuser -u own -- env XDG_RUNTIME_DIR=/run/user/$(id -u own) "
                    "sh -eu /tmp/t-session")
    assert output == "own"
    vm.run("loginctl disable-linger own")
