"""How many workers and runs there are: demand, min_workers, and the caps on a type."""

from datetime import datetime

from harness import processes, until


def begin(daemon, service_type, count):
    return [daemon.start(service_type, f"{service_type}-{n}") for n in range(count)]


def test_min_workers_are_there_before_any_work_and_are_replaced(box):
    box.service("job", "echo done", min_workers=2)
    daemon = box.daemon()
    until(lambda: len(daemon.worker_pids()) == 2, "two workers")
    first, second = daemon.worker_pids()
    until(lambda: all(worker["owner"] for worker in daemon.service("job")["workers"]))
    processes.send(first, 9)
    until(lambda: len(now := daemon.worker_pids()) == 2 and first not in now, "a replacement")
    assert second in daemon.worker_pids()


def test_demand_adds_workers_up_to_the_most_and_they_go_again_down_to_the_least(box):
    gate = box.gate()
    box.service("job", "rouse step s -- ./gate", min_workers=1, max_workers=3, concurrency=2)
    daemon = box.daemon()
    instances = begin(daemon, "job", 9)
    gate.reached(6)
    assert [worker["running"] for worker in daemon.service("job")["workers"]] == [2, 2, 2]
    assert daemon.service("job")["runnable"] == 3
    gate.open()
    for instance in instances:
        daemon.result(instance)
    until(lambda: len(daemon.worker_pids()) == 1, "one worker to be left")


def test_a_trickle_keeps_only_one_worker(box):
    gate = box.gate()
    box.service("job", "rouse step s -- ./gate", max_workers=3, concurrency=2, idle_timeout="1s")
    daemon = box.daemon()
    burst = begin(daemon, "job", 6)
    gate.reached(6)
    gate.open()
    for instance in burst:
        daemon.result(instance)

    def one_is_left():
        daemon.result(daemon.start("job"))
        return len(daemon.worker_pids()) <= 1

    until(one_is_left, "the spare workers to go")
    daemon.until_dormant()


def test_max_running_holds_over_two_machines(box):
    gate = box.gate()
    box.service("job", "rouse step s -- ./gate", max_running=2)
    alpha, beta = (box.daemon(name, detection_period="100ms") for name in ("alpha", "beta"))
    instances = begin(alpha, "job", 3) + [beta.start("job") for _ in range(3)]
    gate.reached(2)
    held = [instance for instance in instances if alpha.show(instance)["held_by_cap"]]
    assert len(held) == 4 and len(gate.pids()) == 2
    gate.open()
    for instance in instances:
        beta.result(instance)


def test_a_waiting_instance_counts_for_max_instances_but_not_for_max_running(box):
    box.service("begun", "rouse receive go", max_instances=1)
    box.service("running", "rouse receive go", max_running=1, unload_after="never")
    daemon = box.daemon()
    for instance in begin(daemon, "running", 2):
        daemon.until_shown(instance, waiting_for=["go"])

    first, second = begin(daemon, "begun", 2)
    daemon.until_unloaded(first)
    daemon.until_shown(second, held_by_cap="max_instances", fence=0)
    daemon.send(first, "go")
    daemon.until_shown(second, waiting_for=["go"])


def test_a_rate_queues_the_rest_and_begins_them_unaided(box):
    box.service("job", "true", rate="4/s")
    daemon = box.daemon()
    instances = begin(daemon, "job", 6)
    for instance in instances:
        daemon.result(instance)
    begun = sorted(datetime.fromisoformat(daemon.history(instance)["events"][0]["at"])
                   for instance in instances)
    assert all((late - early).total_seconds() >= 1 for early, late in zip(begun, begun[4:]))
