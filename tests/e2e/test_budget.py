"""Whatever clients and workflows do, the host stays within memory_budget and 64 MiB."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import until
from harness.web import Web, free_port

MIB = 1 << 20
BUDGET = 32
BIG = b"x" * (4 * MIB)
MANY = 32  # of BIG, which together are more than the host may hold


@pytest.fixture
def daemon(box):
    box.service("quiet", "rouse step a -- echo done")
    box.service("held", "exit 1", kind="worker", concurrency=MANY, unload_after=0)
    box.service("stays", "exit 1", kind="worker", unload_after="1h")
    box.service("waits", "rouse receive never")
    (box.path / "token").write_text("t" * 32)
    (box.path / "token").chmod(0o600)
    daemon = box.daemon(memory_budget=f"{BUDGET}M", listen=str(free_port()), token_file="token")
    yield daemon
    host = Path(f"/proc/{daemon.host_pid()}")
    # A sanitizer keeps freed memory for itself.
    if "libasan" not in (maps := (host / "maps").read_text()) and "libtsan" not in maps:
        peak = int((host / "status").read_text().split("VmHWM:")[1].split()[0])
        assert peak < (BUDGET + 64) * 1024


def memory(daemon):
    return daemon.status()["memory"]


def is_crowded_but_serves_the_quiet(daemon):
    until(lambda: memory(daemon)["waiting"] > 0, "the greedy to wait")
    assert daemon.result(daemon.start("quiet")) == "done\n"
    assert daemon.health()["status"] == "ok"


def test_unfinished_frames_wait_their_turn_and_all_arrive(daemon):
    go = threading.Event()

    def start(client):
        request = client.post("start", BIG[1:], type="waits", after=10**9, size=len(BIG))
        go.wait()
        client.socket.sendall(b"x")
        return client.reply(request)["created"]

    with ThreadPoolExecutor(MANY) as threads:
        created = threads.map(start, [daemon.client() for _ in range(MANY)])
        try:
            is_crowded_but_serves_the_quiet(daemon)
        finally:
            go.set()
        assert all(created)
    assert memory(daemon)["passing"] < MIB


def test_http_bodies_wait_their_turn_and_one_without_the_token_is_not_kept(daemon):
    port, path = int(daemon.settings["listen"]), "/v1/start?type=waits&after=1d"
    with ThreadPoolExecutor(MANY) as threads:
        for token, status in (("t" * 32, 200), ("wrong", 401)):
            asked = threads.map(lambda _: Web(port, token).ask("POST", path, BIG), range(MANY))
            assert [response.status for response in asked] == [status] * MANY


@pytest.mark.parametrize("op", ["wait", "variable"])
def test_readers_of_a_large_value_who_do_not_read_wait_their_turn(daemon, op):
    worker = daemon.worker("held")
    daemon.start("held", "b")
    run = worker.push("run")
    worker.call("set", BIG, token=run["token"], name="v")
    worker.finish(run, BIG)
    clients = [daemon.client() for _ in range(MANY)]
    for client in clients:
        client.post(op, instance="b", name="v", timeout=0)
    is_crowded_but_serves_the_quiet(daemon)
    with ThreadPoolExecutor(MANY) as threads:
        sizes = threads.map(lambda client: len(client.read().payload), clients)
        assert list(sizes) == [len(BIG)] * MANY


def test_a_header_of_too_many_values_is_refused_unparsed(daemon):
    client = daemon.client()
    client.socket.sendall(b'{"protocol":1,"op":"health","x":[' + b"{}," * 340000 + b"{}]}\n")
    assert client.read()["error"] == "limit"
    assert "error" not in daemon.client().ask("health", x=["a"] * 100000)


def test_waits_are_refused_past_the_users_part_and_a_single_one_is_not(daemon):
    daemon.start("waits", "w")
    with daemon.client() as client:
        client.call("health")
        client.socket.sendall(b'{"id":0,"op":"wait","instance":"w"}\n' * 5000)
        refusal = client.read()
        assert refusal["error"] == "limit" and "memory_budget" in refusal["message"]
        assert client.ask("start", type="quiet", instance="no", wait=True)["error"] == "limit"
        assert daemon.result(daemon.start("quiet")) == "done\n"
        assert "no" not in daemon.ids() and memory(daemon)["refused"] > 0
    until(lambda: memory(daemon)["kept"] < MIB, "the waits to be given up")


def test_large_outputs_of_steps_are_not_kept_by_runs_that_go_on(daemon):
    worker = daemon.worker("held")
    for _ in range(MANY):
        daemon.start("held")
    runs = [worker.push("run") for _ in range(MANY)]
    for run in runs:
        assert worker.end_step(run, worker.begin_step(run, "a"), BIG).payload == BIG
    assert memory(daemon)["kept"] < 2 * MIB
    for run in runs:
        worker.finish(run)
    assert len(daemon.ids(status="completed")) == MANY


def test_a_run_that_outgrows_its_share_is_unloaded_until_there_is_room(daemon):
    worker = daemon.worker("held")
    for _ in range(2):
        daemon.start("held")
    first, second = worker.push("run"), worker.push("run")
    for name in "uv":
        worker.call("set", BIG, token=first["token"], name=name)
    worker.begin_step(first, "a")
    worker.call("set", BIG + BIG, token=second["token"], name="v")
    worker.post("step", token=second["token"], name="a")
    worker.unload(second)
    daemon.until_shown(second["instance"], held="memory_budget")
    daemon.call("terminate", instance=first["instance"])
    worker.unload(first)
    assert worker.push("run")["instance"] == second["instance"]


def test_a_long_step_that_fills_the_budget_does_not_hold_up_another_service(daemon):
    worker = daemon.worker("held")
    daemon.start("held", data=BIG * 4)
    worker.begin_step(worker.push("run"), "long")
    assert memory(daemon)["kept"] >= BUDGET * MIB // 2
    for instance in [daemon.start("quiet", data=BIG), daemon.start("quiet")]:
        assert daemon.result(instance) == "done\n"


def test_a_journal_too_large_to_export_is_refused_unread(daemon):
    worker = daemon.worker("held")
    instance = daemon.start("held")
    run = worker.push("run")
    for _ in range(MANY):
        worker.end_step(run, worker.begin_step(run, "a"), BIG)
    assert daemon.client().ask("export", instance=instance)["error"] == "limit"


def test_large_instances_are_loaded_in_turn_and_one_larger_than_the_budget_alone(daemon):
    worker = daemon.worker("held")
    daemon.start("held", "giant")
    run = worker.push("run")
    output = BIG[:1 << 16]  # the largest that a load reads
    steps = range(BUDGET * MIB // len(output) + 1)
    for _ in steps:
        worker.end_step(run, worker.begin_step(run, "a"), output)
    worker.post("receive", token=run["token"], name="go")
    worker.unload(run)
    daemon.until_unloaded("giant")
    for _ in range(6):
        daemon.start("held", data=BIG)
    daemon.send("giant", "go")
    is_crowded_but_serves_the_quiet(daemon)
    daemon.until_shown("giant", held="memory_budget")
    for _ in range(7):
        run = worker.push("run")
        if run["instance"] == "giant":
            assert daemon.service("held")["workers"][0]["running"] == 1
            assert all(worker.begin_step(run, "a").payload == output for _ in steps)
            worker.call("receive", token=run["token"], name="go")
        worker.finish(run)
    assert len(daemon.ids(type="held", status="completed")) == 7


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_a_stranger_is_refused_before_its_payload_and_may_send_only_short_headers(box, daemon):
    box.path.chmod(0o755)
    first, second = daemon.client(uid=65534), daemon.client(uid=65534)
    assert first.ask("start", type="quiet", size=len(BIG))["error"] == "denied"
    first.socket.sendall(BIG)
    assert "error" not in first.ask("health")
    second.post("health", x="x" * 20000)
    assert "16 KiB" in second.read()["message"]


def test_the_use_of_the_budget_is_shown(daemon):
    assert f"of {BUDGET} MiB" in daemon.cli("status").stdout
    metrics = daemon.call("metrics").payload.decode()
    assert f"\nrouse_memory_budget_bytes {BUDGET * MIB}\n" in metrics
    assert '\nrouse_memory_held_bytes{half="kept"} ' in metrics


def test_variables_and_outputs_past_the_budget_are_read_back_when_they_are_used(daemon):
    worker = daemon.worker("held")
    instance = daemon.start("held")
    names = [str(i) for i in range(MANY)]
    for is_replay in (False, True):
        run = worker.push("run")
        step = worker.begin_step(run, "a")
        assert (step if is_replay else worker.end_step(run, step, BIG)).payload == BIG
        for name in names:
            value = b"" if is_replay else name.encode() + BIG
            worker.call("set", value, token=run["token"], name=name)
        receive = worker.post("receive", token=run["token"], name="go")
        if not is_replay:
            worker.unload(run)
            daemon.until_unloaded(instance)
            daemon.send(instance, "go", BIG)
    assert worker.reply(receive).payload == BIG
    assert worker.call("get", token=run["token"], name="7").payload == b"7" + BIG
    assert memory(daemon)["kept"] < MIB
    worker.finish(run)


def test_messages_that_flood_a_loaded_instance_stay_in_the_store_and_come_in_order(daemon):
    worker = daemon.worker("stays")
    instance = daemon.start("stays")
    run = worker.push("run")
    sent = [str(i).encode() + BIG[:20_000] for i in range(300)]
    client = daemon.client()
    for request in [client.post("send", data, instance=instance, name="m") for data in sent]:
        client.reply(request)
    daemon.send(instance, "last")
    worker.call("receive", token=run["token"], name="last")
    assert memory(daemon)["kept"] < MIB
    for data in sent:
        assert worker.call("receive", token=run["token"], name="m").payload == data
    worker.finish(run)


def test_show_gives_every_name_that_a_loaded_instance_waits_for(daemon):
    worker = daemon.worker("stays")
    instance = daemon.start("stays")
    token = worker.push("run")["token"]
    names = [f"m{i}" for i in range(150)]
    worker.post("parallel", token=token, name="all", count=len(names))
    for name in names:
        worker.post("receive", token=token, handle=worker.read()["handle"], name=name)
    daemon.until_shown(instance, status="idle", waiting_count=len(names))
    assert sorted(daemon.show(instance)["waiting_for"]) == sorted(names)
