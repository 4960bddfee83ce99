"""Replacing the config, the workers and the daemon itself without dropping work."""

import signal
from concurrent.futures import ThreadPoolExecutor

from harness import processes, until


def reload(daemon):
    daemon.write_config()
    daemon.cli("reload")


def test_a_running_step_outlives_a_reload_and_new_work_gets_the_new_settings(box):
    gate = box.gate()
    box.service("job", 'rouse step s -- ./gate; echo "$EDITION"', environment=["EDITION=old"])
    daemon = box.daemon()
    daemon.start("job", "a")
    gate.reached(1)
    [old] = daemon.worker_pids()
    box.services["job"]["environment"] = ["EDITION=new"]
    reload(daemon)
    until(lambda: len([worker for worker in daemon.service("job")["workers"]
                       if worker["owner"]]) == 2, "a new worker beside the old")
    daemon.start("job", "b")
    gate.reached(2)
    assert processes.alive(old)
    gate.open()
    assert daemon.result("b") == "new\n"
    daemon.result("a")
    assert len(gate.pids()) == 2


def test_a_reload_that_changes_nothing_keeps_the_workers(box):
    box.service("job", "true", min_workers=1)
    daemon = box.daemon()
    before = until(daemon.worker_pids, "a worker")
    reload(daemon)
    daemon.result(daemon.start("job"))
    assert daemon.worker_pids() == before


def test_sighup_reloads_and_a_broken_config_leaves_the_old_one_serving(box):
    daemon = box.daemon()
    box.service("job", "echo served")
    daemon.write_config()
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: daemon.status()["services"], "the new service")
    daemon.config.write_text("services = (")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: f"{daemon.config}:1" in daemon.log(), "the mistake to be logged")
    assert daemon.result(daemon.start("job")) == "served\n"


def test_a_type_that_a_reload_removes_keeps_its_instances_until_it_is_back(box):
    box.service("job", "rouse receive go", unload_after="never")
    daemon = box.daemon()
    daemon.until_shown(daemon.start("job", "a"), waiting_for=["go"])
    declared = box.services.pop("job")
    reload(daemon)
    daemon.until_dormant()
    daemon.send("a", "go", "kept")
    box.services["job"] = declared
    reload(daemon)
    assert daemon.result("a") == "kept"


def test_recycling_and_reloading_under_steady_load_refuse_and_repeat_nothing(box):
    box.service("job", """rouse step s -- sh -c 'echo "$ROUSE_INSTANCE" >>effects'""",
                max_workers=2, concurrency=2, idle_timeout="1h")
    daemon = box.daemon()

    def steady(lane):
        for number in range(15):
            daemon.result(daemon.start("job", f"{lane}-{number}"))

    with ThreadPoolExecutor() as pool:
        lanes = [pool.submit(steady, lane) for lane in range(3)]
        for turn in range(4):
            box.until_lines("effects", 8 * turn + 1)
            box.services["job"]["environment"] = [f"TURN={turn}"]
            reload(daemon) if turn % 2 else daemon.cli("recycle", "job")
        for lane in lanes:
            lane.result()
    assert len(box.lines("effects")) == len(set(box.lines("effects"))) == 45
    assert daemon.service("job")["activations"] > 2
    assert "lost worker" not in daemon.log()


def test_a_worker_is_replaced_after_recycle_runs(box):
    box.service("job", "echo $PPID", recycle_runs=2, max_workers=1, idle_timeout="1h")
    daemon = box.daemon()
    for _ in range(5):
        daemon.result(daemon.start("job"))
    assert daemon.service("job")["activations"] == 3


def test_an_old_worker_goes_only_once_its_successor_is_ready(box):
    box.service("job", "true", min_workers=1, max_workers=1, recycle_after="200ms")
    daemon = box.daemon()
    until(lambda: daemon.service("job")["state"] == "active", "a worker")

    def replaced_twice():
        service = daemon.service("job")
        assert any(worker["owner"] for worker in service["workers"])
        return service["activations"] > 3

    until(replaced_twice, "two replacements")


def test_a_worker_past_recycle_memory_is_replaced_once_it_has_worked(box):
    box.service("job", "true", min_workers=1, recycle_memory="1M")
    daemon = box.daemon(detection_period="100ms")
    [old] = until(daemon.worker_pids, "a worker")
    daemon.result(daemon.start("job"))
    until(lambda: (now := daemon.worker_pids()) and old not in now, "a new worker")


def test_a_step_that_a_stop_kills_runs_again_without_spending_a_retry(box):
    gate = box.gate()
    box.service("job", """rouse step s -- sh -c './gate; echo "$ROUSE_ATTEMPT"'""",
                stop_timeout="100ms", max_attempts=1)
    daemon = box.daemon()
    daemon.start("job", "a")
    for count in (1, 2):
        gate.reached(count)
        daemon.restart()
    gate.open()
    assert daemon.result("a") == "1\n"


def test_a_drained_machine_leaves_its_work_to_another(box):
    box.service("job", 'rouse receive go; echo "$ROUSE_MACHINE"', unload_after="never")
    alpha = box.daemon("alpha")
    alpha.until_shown(alpha.start("job", "a"), waiting_for=["go"])
    beta = box.daemon("beta", detection_period="100ms")
    alpha.cli("drain", "--wait")
    alpha.send("a", "go")
    assert beta.result("a") == "beta\n"
