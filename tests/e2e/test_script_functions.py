"""rouse.sh: a script's own functions as steps, scopes, branches and undos."""

import pytest

SHELLS = pytest.mark.parametrize("shell", ["sh", "bash"])


def start(box, shell, body, **keys):
    box.service("job", f"#!/bin/{shell}\n. rouse.sh\n{body}\n", unload_after=0, **keys)
    daemon = box.daemon()
    daemon.start("job", "a", "17")
    return daemon


@SHELLS
def test_functions_serve_everywhere_and_replay(box, shell):
    daemon = start(box, shell, r"""
        order=$(rouse input)
        install() { echo "$1" >>runs; printf '%s [%s] %s\n' "$order" "$1" "$#"; }
        host() { rouse step install -- install "$1"; rouse sleep 1ms; }
        main() {
            rouse step odd -- install "$1"
            rouse scope one -- host scoped
            rouse parallel two 'host left' 'host right'
            printf 'x y\n*\n' | rouse parallel list --each - -- host
            cd /
            rouse step program -- basename /usr/bin
        }
        rouse_main main "$@"
        echo unreachable
    """, args=["it's $(false) \"odd\""], service="my job.sh")
    names = ["it's $(false) \"odd\"", "scoped", "left", "right", "x y", "*"]
    assert daemon.result("a") == "".join(f"17 [{name}] 1\n" for name in names) + "bin\n"
    assert sorted(box.lines("runs")) == sorted(names)


@SHELLS
def test_a_function_stops_at_its_first_failure_and_another_undoes(box, shell):
    daemon = start(box, shell, """
        note() { echo "$1" >>notes; }
        release() { rouse step release -- note "released $(cat)"; }
        charge() { (exit 7); note charged; }
        main() {
            rouse step reserve --undo release -- echo seat
            rouse step charge -- charge || { note "exit $?"; exit 1; }
        }
        rouse_main main
    """)
    daemon.cli("wait", "a", status=1)
    assert box.lines("notes") == ["exit 7", "released seat"]


def test_another_script_that_it_runs_keeps_its_own_commands(box):
    box.script("other.sh", """
        rouse step a -- basename /program
        rouse parallel b 'basename /program'
    """)
    daemon = start(box, "sh", """
        basename() { echo function; }
        inner() { ./other.sh; }
        main() { rouse scope s -- inner; rouse scope t -- ./other.sh; }
        rouse_main main
    """)
    assert daemon.result("a") == "program\n" * 4


def test_an_operation_outside_any_function_is_explained(box):
    daemon = start(box, "sh", "greet() { echo hi; }\nrouse step greet -- greet")
    assert "rouse_main" in daemon.cli("wait", "a", status=1).stderr
