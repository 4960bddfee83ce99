"""One owner at a time: leases, fences, and daemons that share a store."""

import signal

import pytest

from harness import alive, processes, until

HELD = """
    rouse step first -- sh -c 'echo first >>effects'
    rouse step held -- sh -c 'echo $ROUSE_MACHINE $ROUSE_FENCE $ROUSE_STEP_KEY >>tries; exec ./gate'
    echo $ROUSE_MACHINE
"""
POLLING = {"detection_period": "50ms"}


def pause(box, *pids):
    """SIGSTOP at a moment when none of them is inside a write, which would stall the others."""
    with box.locked_store():
        for pid in pids:
            processes.send(pid, signal.SIGSTOP)
            until(lambda: processes.state(pid) == "T")


def test_a_step_that_runs_for_ten_leases_runs_once(box):
    box.service("job", "rouse step long -- sh -c 'echo try >>tries; sleep 10'", ping_timeout="2s")
    alpha, beta = (box.daemon(name, lease="1s", **POLLING) for name in ("alpha", "beta"))
    beta.result(alpha.start("job", "a"))
    assert box.lines("tries") == ["try"]
    assert alpha.show("a")["fence"] == 1


def test_two_daemons_share_the_work_and_each_instance_runs_once(box):
    gate = box.gate()
    box.service("job", "echo $ROUSE_INSTANCE $ROUSE_MACHINE >>runs; ./gate",
                max_workers=1, concurrency=3)
    alpha, beta = (box.daemon(name, **POLLING) for name in ("alpha", "beta"))
    instances = [alpha.start("job") for _ in range(40)]
    gate.reached(6)
    assert [len(daemon.worker_pids()) for daemon in (alpha, beta)] == [1, 1]
    gate.open()
    for instance in instances:
        beta.result(instance)
    assert sorted(line.split()[0] for line in box.lines("runs")) == sorted(instances)


def test_the_poll_alone_brings_messages_and_commands_from_another_daemon(box):
    box.service("job", "rouse receive go; rouse receive never", unload_after="never")
    alpha = box.daemon(**POLLING)
    alpha.until_shown(alpha.start("job", "a"), waiting_for=["go"])
    beta = box.daemon("beta")
    beta.send("a", "go")
    assert beta.until_shown("a", waiting_for=["never"])["fence"] == 1
    beta.call("suspend", instance="a")
    beta.until_shown("a", status="suspended", owner=None)


def test_an_instance_that_another_machine_holds_is_an_error_that_names_the_holder(box):
    box.service("job", "rouse receive go", unload_after="never")
    alpha = box.daemon(lease="1h")
    owner = alpha.until_shown(alpha.start("job", "a"), status="idle")["owner"]
    beta = box.daemon("beta")
    assert beta.client().ask("unload", instance="a")["error"] == "locked"
    message = beta.cli("unload", "a", status=5).stderr
    assert owner["id"] in message and "alpha" in message and owner["expires"][:4] in message


def test_a_killed_daemons_instances_move_on_when_its_lease_ends(box):
    gate = box.gate()
    box.service("job", HELD)
    alpha = box.daemon(lease="2s")
    alpha.start("job", "a")
    [step] = gate.reached()
    beta = box.daemon("beta", **POLLING)
    alpha.kill()
    gate.reached(2)
    assert not alive(step)
    gate.open()
    assert beta.result("a") == "beta\n"
    first, second = (line.split() for line in box.lines("tries"))
    assert (first[:2], second[:2], first[2]) == (["alpha", "1"], ["beta", "2"], second[2])
    assert box.lines("effects") == ["first"]


def test_expired_locks_can_be_listed_and_recovered(box):
    gate = box.gate()
    box.service("job", HELD)
    beta = box.daemon("beta")
    alpha = box.daemon(lease="1s")
    alpha.start("job", "a")
    gate.reached()
    assert beta.ids(expired=True) == beta.call("recover").json()["instances"] == []
    alpha.kill()
    until(lambda: beta.ids(expired=True) == ["a"])
    assert beta.ids(runnable=True) == beta.ids(activatable=True) == ["a"]
    assert beta.call("recover").json()["instances"] == ["a"]
    gate.open()
    assert beta.result("a") == "beta\n"


def test_the_activator_kills_a_stuck_hosts_workers_before_the_lease_ends(box):
    gate = box.gate()
    box.service("job", """
        exec 8>>lock
        flock -n 8 || echo overlap >>overlaps
        rouse step held -- ./gate
    """)
    alpha = box.daemon(lease="3s")
    alpha.start("job", "a")
    gate.reached()
    beta = box.daemon("beta", **POLLING)
    host = alpha.host_pid()
    pause(box, host)
    gate.reached(2)
    processes.send(host, signal.SIGCONT)
    gate.open()
    beta.result("a")
    assert box.lines("overlaps") == []
    beta.stop()
    alpha.result(alpha.start("job"))


@pytest.mark.parametrize("finished", [False, True])
def test_a_daemon_that_was_frozen_whole_cannot_save_over_its_successor(box, finished):
    box.service("job", "exit 1", kind="worker")
    alpha = box.daemon(lease="1s")
    stale = alpha.worker("job")
    alpha.start("job", "a")
    old_run = stale.push("run")
    old_try = stale.begin_step(old_run, "pay")
    frozen = [alpha.process.pid, alpha.host_pid()]
    beta = box.daemon("beta", **POLLING)
    fresh = beta.worker("job")
    pause(box, *frozen)
    stale.tell("end", b"stale", token=old_run["token"], handle=old_try["handle"], status=0)

    run = fresh.push("run")
    assert run["fence"] > old_run["fence"]
    assert fresh.end_step(run, fresh.begin_step(run, "pay"), b"fresh").payload == b"fresh"
    if finished:
        fresh.finish(run, b"fresh")
    before = (beta.show("a")["status"], beta.history("a")["operations"])
    for pid in frozen:
        processes.send(pid, signal.SIGCONT)
    with pytest.raises(ConnectionError):
        stale.reply(old_try["id"])
    assert (alpha.show("a")["status"], alpha.history("a")["operations"]) == before


def test_a_restarted_daemon_does_not_wait_out_its_own_lease(box):
    gate = box.gate()
    box.service("job", HELD)
    daemon = box.daemon(lease="1h")
    daemon.start("job", "a")
    gate.reached()
    daemon.kill()
    gate.open()
    daemon.up().result("a")
    assert (box.lines("effects"), len(box.lines("tries"))) == (["first"], 2)


def test_a_restarted_host_does_not_wait_out_its_own_lease(box):
    gate = box.gate()
    box.service("job", HELD)
    daemon = box.daemon(lease="1h")
    daemon.start("job", "a")
    [step] = gate.reached()
    # A worker that was left alive would hand its step to the next host.
    host, [worker] = daemon.host_pid(), daemon.worker_pids()
    processes.send(host, signal.SIGSTOP)
    processes.send(worker, signal.SIGKILL)
    processes.send(host, signal.SIGKILL)
    gate.reached(2)
    assert not alive(step)
    gate.open()
    daemon.result("a")
    assert box.lines("effects") == ["first"]


def test_a_second_daemon_of_the_same_name_leaves_live_owners_alone(box):
    gate = box.gate()
    box.service("job", HELD)
    alpha = box.daemon()
    alpha.start("job", "a")
    gate.reached()
    twin = box.configure("twin", **POLLING)
    twin.settings["machine"] = "alpha"
    twin.up().call("recover")
    gate.open()
    twin.result("a")
    assert len(box.lines("tries")) == 1


def test_a_run_that_overruns_ownership_timeout_is_ended_and_run_again(box):
    gate = box.gate()
    box.service("job", """
        rouse step work -- sh -c '[ "$ROUSE_FENCE" != 1 ] || exec ./gate; echo $ROUSE_FENCE'
    """, ownership_timeout="1s")
    daemon = box.daemon()
    daemon.start("job", "a")
    [step] = gate.reached()
    assert int(daemon.result("a")) > 1
    assert not alive(step)
    assert "ownership_timeout" in str(daemon.history("a")["events"])


def test_the_save_of_a_run_that_overran_is_refused(box):
    box.service("job", "exit 1", kind="worker", ownership_timeout="500ms")
    daemon = box.daemon()
    worker = daemon.worker("job")
    daemon.start("job", "a")
    run = worker.push("run")
    attempt = worker.begin_step(run, "slow")
    assert worker.push("unload")["token"] == run["token"]
    late = worker.ask("end", b"late", token=run["token"], handle=attempt["handle"], status=0)
    assert late["error"] == worker.finish(run)["error"] == "ownership_lost"
    assert daemon.show("a")["fence"] == 1, "loaded again before the old run had ended"
    worker.tell("ended", token=run["token"])
    assert worker.begin_step(worker.push("run"), "slow")["key"] == attempt["key"]


def test_waiting_and_steady_progress_do_not_count_against_ownership_timeout(box):
    box.service("job", """
        rouse sleep 2200ms
        for i in 1 2 3 4 5 6 7 8 9 10 11; do rouse step work -- sleep 0.2; done
    """, ownership_timeout="2s", unload_after="never")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    assert daemon.show("a")["fence"] == 1


def test_a_worker_cannot_end_a_run_that_it_was_not_given(box):
    box.service("job", "exit 1", kind="worker")
    daemon = box.daemon()
    holder = daemon.worker("job")
    daemon.start("job", "a")
    run = holder.push("run")
    other = daemon.worker("job")
    other.ask("ended", token=run["token"])
    assert "error" not in holder.finish(run, b"mine")
    assert daemon.result("a") == "mine"
