"""Processes are ended on a kernel that has no /proc/PID/task/TID/children."""

import pytest

import c_programs
import node_programs
import python_programs
from harness import BUILD, alive

HIDDEN = {"LD_PRELOAD": str(BUILD / "tests/libno-children.so"),
          "ASAN_OPTIONS": "verify_asan_link_order=0"}
ENVIRONMENT = [f"{name}={value}" for name, value in HIDDEN.items()]


def test_a_try_that_times_out_is_ended_with_a_child_in_another_session(box):
    box.service("job", """
        rouse step a --timeout 300ms -- sh -c 'setsid sleep 600 & echo $! >child; wait' || true
        rouse receive go
    """, unload_after="never", environment=ENVIRONMENT)
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job"), status="idle")
    assert not any(alive(int(pid)) for pid in box.lines("child"))


def test_the_end_of_a_run_kills_what_it_left_and_spares_the_other_runs(box):
    gate = box.gate()
    box.service("job", """
        if [ "$ROUSE_INSTANCE" = staying ]; then rouse step a -- ./gate; echo stayed; exit; fi
        rouse step a -- sh -c 'setsid sleep 600 >/dev/null 2>&1 & echo $! >child'
    """, environment=ENVIRONMENT)
    daemon = box.daemon()
    daemon.start("job", "staying")
    [waiting] = gate.reached()
    daemon.result(daemon.start("job", "leaving"))
    assert len(daemon.worker_pids()) == 1
    assert not alive(int(box.lines("child")[0])) and alive(waiting)
    gate.open()
    assert daemon.result("staying") == "stayed\n"


def in_c(box):
    c_programs.declare(box)
    return c_programs.WORKER


def in_python(box):
    return python_programs.write(box, "app.py", """
        import subprocess
        rouse.serve(rouse.workflow("gated")(lambda ctx, input: ctx.step(
            "a", lambda: subprocess.call("./gate; true", shell=True, start_new_session=True))))""")


def in_node(box):
    return node_programs.write(box, "app.mjs", """
        const { spawn } = await import("node:child_process");
        await serve([workflow("gated", (ctx) => ctx.step("a", async () => {
            spawn("sh", ["-c", "./gate; true"], { detached: true });
            await until("never");
        }))]);""")


@pytest.mark.parametrize("program", [in_c, in_python, in_node])
def test_a_worker_that_loses_the_daemon_ends_its_children(box, program):
    gate = box.gate()
    box.service("gated", service=program(box).name, kind="worker", environment=ENVIRONMENT)
    daemon = box.daemon()
    daemon.start("gated")
    [child] = gate.reached()
    daemon.kill()
    assert not alive(child)
