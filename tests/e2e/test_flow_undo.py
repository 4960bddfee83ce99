"""Undo and cancel, as a script uses them."""

import os
import signal


def start(box, body, **keys):
    """As "a", unloaded at every wait. `./note TEXT` is a step that adds a line to `notes`."""
    box.script("note", """rouse step note -- sh -c 'echo "$0" >>notes' "$*" """)
    box.service("job", body, unload_after=0, **keys)
    daemon = box.daemon()
    daemon.start("job", "a")
    return daemon


def test_a_failure_undoes_what_completed_newest_first(box):
    daemon = start(box, """
        for n in 1 2 3; do rouse step make --undo './note undo "$(cat)"' -- echo "$n"; done
        rouse sleep 1ms
        rouse step last --undo './note never' -- false
    """)
    assert "last" in daemon.cli("wait", "a", status=1).stderr
    assert box.lines("notes") == ["undo 3", "undo 2", "undo 1"]


def test_an_undo_has_the_folder_and_environment_of_its_call(box):
    (box.path / "sub").mkdir()
    daemon = start(box, r"""
        (cd sub; SEAT=$(printf '4\377') rouse step a --undo 'echo "$SEAT" >seat' -- true)
        false
    """)
    daemon.cli("wait", "a", status=1)
    assert (box.path / "sub/seat").read_bytes() == b"4\xff\n"


def test_a_failed_scope_is_undone_alone_and_the_script_may_go_on(box):
    daemon = start(box, """
        rouse step outer --undo './note outer' -- true
        rouse scope s -- sh -c 'rouse step a --undo "./note inner; echo noise" -- true; exit 6' \\
            || echo "$?"
        rouse sleep 1ms
    """)
    assert daemon.result("a") == "6\n"
    assert box.lines("notes") == ["inner"]


def test_a_completed_scopes_undo_replaces_those_inside_it(box):
    daemon = start(box, """
        rouse scope plain -- rouse step a --undo './note kept' -- true
        rouse scope s --undo './note scope' -- rouse step a --undo './note replaced' -- true
        false
    """)
    daemon.cli("wait", "a", status=1)
    assert box.lines("notes") == ["scope", "kept"]


def test_a_cancel_runs_undos_that_have_steps_and_sleeps_of_their_own(box):
    box.script("undo", './note "$1 begins"; rouse sleep 5ms; ./note "$1 ends"')
    daemon = start(box, """
        rouse step a --undo './undo a' -- true
        rouse parallel p "rouse step b --undo './undo b' -- true; rouse receive x" 'rouse sleep 1h'
    """)
    daemon.until_shown("a", waiting_for=["x"], owner=None)
    daemon.cli("cancel", "a")
    assert "cancelled" in daemon.cli("wait", "a", status=1).stderr
    assert box.lines("notes") == ["b begins", "b ends", "a begins", "a ends"]


def test_a_cancel_lets_a_running_step_finish_and_then_undoes_it(box):
    gate = box.gate()
    daemon = start(box, """
        rouse step a --undo './note "undo $(cat)"' -- sh -c './gate; echo made' || true
    """)
    gate.reached()
    daemon.cli("cancel", "a")
    gate.open()
    daemon.until_shown("a", status="cancelled")
    assert box.lines("notes") == ["undo made"]


def test_terminate_undoes_nothing(box):
    daemon = start(box, "rouse step a --undo './note undo' -- true; rouse receive never")
    daemon.until_unloaded("a")
    daemon.cli("terminate", "a")
    daemon.until_dormant()
    assert (daemon.show("a")["status"], box.lines("notes")) == ("terminated", [])


def test_a_failed_undo_suspends_and_resume_tries_it_again(box):
    daemon = start(box, """
        rouse step a --undo './note a' -- true
        rouse step b --undo 'rouse step check -- test -e mended; ./note b' -- true
        false
    """)
    daemon.until_shown("a", suspension="undo_failed")
    assert "rouse resume a" in daemon.cli("show", "a").stdout
    assert box.lines("notes") == []
    box.touch("mended")
    daemon.cli("resume", "a")
    daemon.until_shown("a", status="failed")
    assert box.lines("notes") == ["b", "a"]


def test_on_error_suspend_stops_before_any_undo_and_resume_goes_on(box):
    daemon = start(box, """
        rouse step a --undo './note undo' -- true
        rouse step b -- cat mended
    """, on_error="suspend")
    daemon.until_shown("a", suspension="error")
    (box.path / "mended").write_text("well")
    daemon.cli("resume", "a")
    assert (daemon.result("a"), box.lines("notes")) == ("well", [])


def test_a_crash_amid_the_undos_repeats_none_that_was_recorded(box):
    gate = box.gate()
    daemon = start(box, """
        rouse step a --undo 'rouse step hold -- ./gate; ./note a' -- true
        rouse step b --undo './note b' -- true
        false
    """)
    gate.reached()
    os.kill(daemon.worker_pids()[0], signal.SIGKILL)
    gate.reached(2)
    gate.open()
    daemon.until_shown("a", status="failed")
    assert box.lines("notes") == ["b", "a"]
