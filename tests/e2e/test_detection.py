"""An instance that waits costs no process, and wakes by itself."""

import random
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness import processes, until

WAITER = """
    rouse step before -- sh -c 'echo before >>effects'
    rouse receive go
    rouse step after -- sh -c 'echo after >>effects'
"""


def test_nothing_runs_until_there_is_work(box):
    box.service("job", "rouse input")
    daemon = box.daemon()
    assert daemon.processes() == [daemon.host_pid()]
    assert daemon.service("job")["state"] == "dormant"
    assert daemon.result(daemon.start("job", data="in")) == "in"
    daemon.until_dormant()
    assert daemon.service("job")["activations"] == 1


def test_a_message_wakes_an_instance_that_has_no_process(box):
    box.service("job", WAITER)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.until_unloaded("a")["waiting_for"] == ["go"]
    daemon.until_dormant()
    daemon.send("a", "go", "hello")
    assert daemon.result("a") == "hello"
    assert box.lines("effects") == ["before", "after"]
    assert daemon.service("job")["activations"] == 2


def test_a_message_that_is_not_waited_for_wakes_nothing(box):
    box.service("job", "rouse receive go; rouse receive other")
    daemon = box.daemon()
    daemon.start("job", "a")
    fence = daemon.until_unloaded("a")["fence"]
    daemon.send("a", "other", "2")
    shown = daemon.show("a")
    assert (shown["status"], shown["fence"], shown["unread"]) == ("idle", fence, 1)
    daemon.send("a", "go", "1")
    assert daemon.result("a") == "12"


def test_a_timer_wakes_an_instance_and_never_early(box):
    box.service("job", """
        rouse step before -- date +%s.%N
        rouse sleep 600ms
        date +%s.%N
    """)
    daemon = box.daemon()
    before, after = map(float, daemon.result(daemon.start("job")).split())
    assert after - before >= 0.599


def test_a_delayed_start_begins_when_it_is_due(box):
    box.service("job", "date +%s.%N")
    daemon = box.daemon()
    asked = time.time()
    assert float(daemon.result(daemon.start("job", after=400))) - asked >= 0.399


def test_a_timer_that_expired_while_no_daemon_ran_fires_at_the_next_start(box):
    box.service("job", "rouse receive go --timeout 700ms || echo $?")
    daemon = box.daemon()
    daemon.start("job", "a")
    until(lambda: daemon.history("a")["operations"])
    due = time.time() + 0.7
    daemon.kill()
    until(lambda: time.time() > due)
    assert daemon.up().result("a") == "124\n"


def test_a_short_wait_does_not_unload(box):
    box.service("job", "echo run >>runs; rouse sleep 50ms; rouse receive go", unload_after="never")
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.until_shown("a", waiting_for=["go"])["owner"]["machine"] == "alpha"
    daemon.send("a", "go")
    daemon.result("a")
    assert box.lines("runs") == ["run"]


def test_a_timer_beyond_unload_after_unloads_at_once(box):
    box.service("job", "rouse sleep 2h", unload_after="1h")
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job"))
    daemon.until_dormant()


@pytest.mark.parametrize("days", [30, 300 * 365])
def test_a_distant_timer_neither_fires_nor_spins(box, days):
    box.service("job", f"rouse sleep {days}d")
    box.service("clock", "rouse sleep 300ms")
    daemon = box.daemon()
    earliest = datetime.now(timezone.utc) + timedelta(days=days, seconds=-1)
    shown = daemon.until_unloaded(daemon.start("job", "a"))
    assert timedelta() < datetime.fromisoformat(shown["next_timer"]) - earliest < timedelta(hours=1)
    daemon.restart()
    daemon.result(daemon.start("clock"))
    daemon.until_dormant()
    host = daemon.host_pid()
    until(lambda: all(processes.state(host) == "S" for _ in range(200)), "the host to sleep")
    assert daemon.show("a") == shown


def test_the_oldest_runnable_instance_goes_first(box):
    gate = box.gate()
    box.service("job", "./gate; echo $ROUSE_INSTANCE >>order", max_workers=1, concurrency=1)
    daemon = box.daemon()
    names = ["m", "z", "a", "q", "b", "y"]
    for name in names:
        daemon.start("job", name)
    assert len(gate.reached()) == 1
    assert daemon.ids(runnable=True) == names[1:]
    assert daemon.ids(activatable=True) == []
    gate.open()
    assert box.until_lines("order", len(names)) == names


def test_a_burst_starts_no_more_workers_than_it_needs(box):
    gate = box.gate()
    box.service("job", "./gate", max_workers=8, concurrency=4, idle_timeout="1h")
    daemon = box.daemon()
    client = daemon.client()
    requests = [client.post("start", type="job") for _ in range(7)]
    gate.reached(7)
    assert sorted(worker["running"] for worker in daemon.service("job")["workers"]) == [3, 4]
    gate.open()
    for request in requests:
        daemon.result(client.reply(request)["instance"])


def test_workers_stop_at_max_workers(box):
    gate = box.gate()
    box.service("job", "./gate", max_workers=3, concurrency=2)
    daemon = box.daemon()
    instances = [daemon.start("job") for _ in range(9)]
    gate.reached(6)
    service = daemon.service("job")
    assert [worker["running"] for worker in service["workers"]] == [2, 2, 2]
    assert (service["state"], service["runnable"]) == ("active", 3)
    gate.open()
    for instance in instances:
        daemon.result(instance)


def test_types_take_turns_when_the_machine_has_room_for_one_worker(box):
    for name in "abc":
        box.service(name, "rouse receive go", idle_timeout="1h", unload_after="never")
    daemon = box.daemon(max_workers=1)
    for name in "abc":
        daemon.until_shown(daemon.start(name, name), waiting_for=["go"])
    for name in "abc":
        daemon.send(name, "go", name)
    assert [daemon.result(name) for name in "abc"] == ["a", "b", "c"]


def test_a_message_sent_as_the_instance_unloads_always_wakes_it(box):
    box.service("job", "exit 1", kind="worker", unload_after="2ms")
    daemon = box.daemon()
    worker, client, gaps = daemon.worker("job"), daemon.client(), random.Random(1)
    unloads = 0
    for number in range(300):
        client.call("start", type="job", instance=f"i{number}")
        run = worker.push("run")
        request = worker.post("receive", token=run["token"], name="go")
        time.sleep(gaps.uniform(0, 0.008))
        client.post("send", b"%d" % number, instance=f"i{number}", name="go")
        while "push" in (frame := worker.take(lambda f: f.get("id") == request or "token" in f)):
            unloads += 1
            worker.tell("ended", token=run["token"])
            run = worker.push("run")
            request = worker.post("receive", token=run["token"], name="go")
        assert frame.payload == b"%d" % number
        assert "error" not in worker.finish(run)
    assert unloads > 0


def test_work_that_comes_as_the_idle_worker_exits_always_runs(box):
    box.service("job", "echo ok", idle_timeout="5ms")
    daemon = box.daemon()
    gaps = random.Random(2)
    for _ in range(80):
        instance = daemon.start("job")
        assert daemon.result(instance) == "ok\n"
        assert daemon.show(instance)["fence"] == 1
        time.sleep(gaps.uniform(0, 0.012))
    assert daemon.service("job")["activations"] > 1


def test_a_busy_worker_is_never_retired_as_idle(box):
    box.service("job", "rouse step slow -- sleep 0.4", idle_timeout=0, unload_after=0)
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    assert daemon.show("a")["fence"] == 1


def test_a_long_journal_is_not_replayed_for_every_short_wait(box):
    box.service("job", 'for n in $(seq 30); do rouse set n "$n"; rouse sleep 20ms; done',
                unload_after="1ms")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "a"))
    assert daemon.show("a")["fence"] < 15


def test_an_instance_that_waits_to_retry_says_why(box):
    box.service("job", """
        rouse step fetch --retries 1 --backoff 1h --max-backoff 1h -- sh -c \\
            'test -e mended || { echo no route >&2; exit 7; }'
        rouse receive go
    """)
    daemon = box.daemon()
    reason = daemon.until_unloaded(daemon.start("job", "a"))["reason"]
    assert reason.startswith('waiting to retry: step "fetch"') and "no route" in reason
    box.touch("mended")
    daemon.cli("wake", "a")
    daemon.until_shown("a", waiting_for=["go"], reason=None)
