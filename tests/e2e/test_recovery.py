"""Workers and runs that die, hang or will not stop."""

import signal

import pytest

from harness import alive, processes, until

# Its parent's parent is gone by the time it blocks, and it is in a session of its own.
ESCAPED = "rouse step escape -- sh -c '(setsid ./gate >/dev/null 2>&1 &); exec ./gate'"


def test_a_dead_workers_instance_is_loaded_again_only_when_all_its_processes_are_gone(box):
    gate = box.gate()
    box.service("job", f"""
        for pid in $(cat gate.pids); do [ ! -e /proc/$pid ] || echo $pid >>survivors; done
        {ESCAPED}
    """)
    daemon = box.daemon(lease="1h")
    daemon.start("job", "a")
    gate.reached(2)
    processes.send(daemon.worker_pids()[0], signal.SIGKILL)
    gate.reached(4)
    assert box.lines("survivors") == []
    gate.open()
    daemon.result("a")


def test_a_script_that_dies_of_a_signal_is_run_again_without_its_neighbours(box):
    gate = box.gate()
    box.service("job", "echo $$ >$ROUSE_INSTANCE.pid; rouse step held -- ./gate", max_workers=1)
    daemon = box.daemon()
    for name in "ab":
        daemon.start("job", name)
    gate.reached(2)
    processes.send(int(box.lines("a.pid")[0]), signal.SIGKILL)
    gate.reached(3)
    gate.open()
    for name, fence in (("a", 2), ("b", 1)):
        daemon.result(name)
        assert daemon.show(name)["fence"] == fence


def test_an_instance_that_always_crashes_is_suspended_until_it_is_resumed(box):
    box.service("job", "echo run >>runs; [ -e fixed ] || kill -KILL $$", max_attempts=3)
    daemon = box.daemon()
    shown = daemon.until_shown(daemon.start("job", "a"), status="suspended")
    assert (shown["suspension"], len(box.lines("runs"))) == ("crashes", 3)
    assert "KILL" in shown["reason"].upper()
    daemon.until_health("degraded")
    box.touch("fixed")
    daemon.call("resume", instance="a")
    daemon.result("a")
    daemon.until_health("ok")


def test_progress_resets_the_attempts(box):
    box.service("job", """
        for i in 1 2 3 4 5; do
            rouse step work -- true
            [ "$ROUSE_FENCE" != $i ] || kill -KILL $$
        done
    """, max_attempts=2)
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    assert daemon.show("a")["fence"] == 6


def test_wake_ends_the_back_off_after_a_crash(box):
    box.service("job", "echo run >>runs; kill -KILL $$", max_attempts=12)
    daemon = box.daemon()
    daemon.start("job", "a")

    def hurried():
        daemon.client().ask("wake", instance="a")
        return daemon.show("a")["status"] == "suspended"

    until(hurried, "twelve attempts")
    assert len(box.lines("runs")) == 12


@pytest.mark.parametrize("max_workers", [1, 4])
def test_an_instance_that_kills_its_worker_is_suspended_and_its_neighbours_finish(box, max_workers):
    gate, fuse = box.gate(), box.gate("fuse")
    box.script("kill-worker", """
        ./fuse
        rouse status --json | grep -o '"pid": *[0-9]*' | grep -o '[0-9]*$' >workers
        pid=$$
        until grep -qx $pid workers; do pid=$(awk '/^PPid/ {print $2}' /proc/$pid/status); done
        kill -KILL $pid
        exec sleep 60
    """)
    box.service("job", """
        [ "$ROUSE_INSTANCE" != poison ] || exec ./kill-worker
        [ "$ROUSE_FENCE" != 1 ] || ./gate
        sleep 0.2
    """, max_attempts=3, max_workers=max_workers)
    daemon = box.daemon()
    for name in ("a", "poison", "b", "c"):
        daemon.start("job", name)
    gate.reached(3)
    fuse.reached()
    fuse.open()
    assert daemon.until_shown("poison", status="suspended")["suspension"] == "crashes"
    assert [daemon.result(name) for name in "abc"] == ["", "", ""]


def test_a_worker_that_does_not_answer_pings_is_replaced(box):
    gate = box.gate()
    box.service("job", "rouse step held -- ./gate", ping_timeout="1s")
    daemon = box.daemon()
    daemon.start("job", "a")
    [step] = gate.reached()
    [worker] = daemon.worker_pids()
    processes.send(worker, signal.SIGSTOP)
    gate.reached(2)
    assert not alive(worker) and not alive(step)
    assert "ping_timeout" in daemon.log()
    gate.open()
    daemon.result("a")


def test_a_worker_started_by_hand_that_disconnects_frees_its_instances(box):
    box.service("job", "rouse step work -- echo again")
    daemon = box.daemon(lease="1h")
    worker = daemon.worker("job")
    daemon.start("job", "a")
    worker.begin_step(worker.push("run"), "work")
    worker.close()
    assert daemon.result("a") == "again\n"


def test_a_worker_that_will_not_unload_is_dropped_at_no_cost_to_its_other_runs(box):
    box.service("job", "echo done", stop_timeout="200ms", max_attempts=1)
    daemon = box.daemon()
    worker = daemon.worker("job")
    for name in ("stuck", "neighbour"):
        daemon.start("job", name)
        worker.push("run")
    daemon.call("terminate", instance="stuck")
    assert daemon.result("neighbour") == "done\n"


def test_a_stop_lets_a_running_step_finish_and_begins_no_other(box):
    gate = box.gate()
    box.service("job", """
        rouse step held -- ./gate
        rouse step next -- touch next
    """, stop_timeout="1h")
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached()
    worker = daemon.worker("job")
    daemon.process.terminate()
    worker.push("retire")
    gate.open()
    assert daemon.stop(signal.SIGCONT) == 0
    assert not (box.path / "next").exists()
    daemon.up().result("a")
    assert len(gate.pids()) == 1


def test_a_step_that_outlasts_stop_timeout_is_killed_unrecorded_and_unblamed(box):
    gate = box.gate()
    box.service("job", ESCAPED, stop_timeout="100ms", max_attempts=1)
    daemon = box.daemon(lease="1h")
    daemon.start("job", "a")
    pids = gate.reached(2)
    assert daemon.stop() == 0
    assert not any(map(alive, pids))
    gate.open()
    daemon.up().result("a")


def test_an_idle_instance_gives_up_its_slot_to_a_runnable_one(box):
    box.service("job", "rouse receive go", max_workers=1, concurrency=2, unload_after="never")
    daemon = box.daemon()
    for name in "abcde":
        daemon.until_shown(daemon.start("job", name), status="idle")
    assert [name for name in "abcde" if daemon.show(name)["owner"]] == ["d", "e"]
    for name in "abcde":
        daemon.send(name, "go", name)
    assert [daemon.result(name) for name in "abcde"] == list("abcde")


def test_a_wait_goes_on_across_a_crash_of_the_host(box):
    box.service("job", "rouse receive go")
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    host = daemon.host_pid()
    processes.send(host, signal.SIGKILL)
    until(lambda: not alive(host))
    daemon.send("a", "go", "x")
    assert daemon.result("a") == "x"
