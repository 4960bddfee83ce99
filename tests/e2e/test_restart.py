"""`rouse restart`: what it takes up, what it refuses, and what its clients see."""

import http.client
import json
import os
import shutil
import signal
import socket
import time

import pytest

from harness import BUILD, PATIENCE, ROUSE, ROUSED, alive, processes, until

LONG = "rouse step long --once -- sh -c './gate; echo finished'"


@pytest.fixture(params=["0", "1"], ids=["cgroups", "subreapers"])
def tracking(request):
    return {"ROUSE_NO_CGROUP": request.param}


def install(box, name):
    """A copy of the build, which the link `current` then names."""
    release = box.path / name
    (release / "bin").mkdir(parents=True)
    shutil.copy(ROUSED, release / "bin")
    (release / "bin/rouse").symlink_to(ROUSE)
    (release / "libexec").symlink_to(BUILD / "libexec")
    (box.path / "next").symlink_to(release)
    (box.path / "next").replace(box.path / "current")
    return release / "bin/roused"


def installed(box, **settings):
    install(box, "one")
    daemon = box.configure(**settings)
    daemon.build = box.path / "current"
    return daemon


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(box, port):
    (box.path / "token").write_text("a-token-that-is-long-enough\n")
    return {"listen": f"127.0.0.1:{port}", "token_file": "token"}


def ask_over_tcp(box, port, method, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    box.closing.callback(connection.close)
    connection.request(method, path,
                       headers={"Authorization": "Bearer a-token-that-is-long-enough"})
    return connection


def answer(connection):
    response = connection.getresponse()
    return response.status, json.loads(response.read())


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_step_runs_once_through_restarts_onto_other_builds(box, tracking, activation):
    box.service("job", LONG, activation=activation)
    gate = box.gate()
    daemon = installed(box).up(env=tracking)
    instance = daemon.start("job")
    [step] = gate.reached()
    for name in ("two", "three"):
        program, host = install(box, name), daemon.host_pid()
        assert daemon.cli("restart", "--json").stdout == "{}\n"
        status = daemon.status()
        assert status["activator_pid"] == daemon.process.pid and status["host_pid"] != host
        for pid in (status["activator_pid"], status["host_pid"]):
            assert os.readlink(f"/proc/{pid}/exe") == str(program)
        assert alive(step)
    gate.open()
    assert daemon.result(instance) == "finished\n"
    assert gate.pids() == [step]
    assert daemon.result(daemon.start("job")) == "finished\n"


def test_a_survivors_output_is_still_logged_and_its_leftovers_are_still_killed(box, tracking):
    box.service("job", "rouse step a -- sh -c '(setsid ./gate >/dev/null 2>&1 &); ./gate'")
    gate = box.gate()
    daemon = box.configure().up(env=tracking)
    daemon.start("job")
    pids = gate.reached(2)
    [worker] = daemon.worker_pids()
    daemon.cli("restart")
    with open(f"/proc/{worker}/fd/2", "w") as stderr:
        stderr.write("still here\n")
    until(lambda: f"job[{worker}]: still here" in daemon.log())
    processes.send(worker, signal.SIGKILL)
    gate.reached(3)
    assert not any(map(alive, pids))


def test_workers_get_the_same_limit_on_open_files_after_a_restart(box):
    box.service("job", "ulimit -Sn")
    daemon = box.configure().up(prefix=["prlimit", "--nofile=500:"])
    daemon.cli("restart")
    assert daemon.result(daemon.start("job")) == "500\n"


def test_a_step_whose_type_has_left_the_config_outlives_restarts_and_the_host(box):
    box.service("job", LONG)
    gate = box.gate()
    daemon = box.daemon()
    instance = daemon.start("job")
    gate.reached()
    box.services.clear()
    box.service("other", "echo fine")
    daemon.write_config()
    daemon.cli("restart")
    daemon.cli("restart")
    os.kill(host := daemon.host_pid(), signal.SIGKILL)
    until(lambda: not alive(host))
    assert daemon.result(daemon.start("other")) == "fine\n"
    gate.open()
    daemon.until_shown(instance, owner=None)
    box.service("job", LONG)
    daemon.write_config()
    daemon.cli("reload")
    assert (daemon.result(instance), len(gate.pids())) == ("finished\n", 1)


def test_a_shorter_lease_holds_for_running_steps_even_if_the_new_host_never_renews_it(box):
    box.service("job", LONG)
    gate = box.gate()
    daemon = installed(box, lease="1h").up()
    daemon.start("job")
    [step] = gate.reached()
    box.script("one/bin/roused", f"""
        #!/usr/bin/python3
        import os, signal, sys
        if "--take-over" in sys.argv:
            os.kill(os.getpid(), signal.SIGSTOP)
        os.execv("{ROUSED}", sys.argv)
    """)
    daemon.settings["lease"] = "1s"
    daemon.write_config()
    daemon.client().post("restart")
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    with box.locked_store():
        daemon.process.send_signal(signal.SIGCONT)
        until(lambda: not alive(step), "the step to be killed")


def test_open_connections_and_their_waits_go_on(box):
    box.service("job", "rouse receive go")
    daemon = box.daemon()
    idle, waiter, silent, midway = (daemon.client() for _ in range(4))
    idle.call("health")
    started = waiter.post("start", type="job", instance="a", wait=True)
    assert waiter.reply(started)["more"]
    waited = waiter.post("wait", instance="a", timeout=3600000)
    waiter.call("health")
    header = {"protocol": 1, "op": "send", "id": 7, "instance": "a", "name": "go", "size": 4}
    midway.socket.sendall(json.dumps(header).encode() + b"\nha")
    daemon.cli("restart")
    daemon.cli("restart")
    assert idle.call("health").json()["status"] == silent.call("health").json()["status"] == "ok"
    midway.socket.sendall(b"lf")
    assert "error" not in midway.reply(7)
    assert waiter.reply(started).payload == waiter.reply(waited).payload == b"half"


def test_a_wait_still_times_out_after_a_restart(box):
    box.service("job", "rouse receive go")
    daemon = box.daemon()
    client = daemon.client()
    waited = client.post("wait", instance=daemon.start("job"), timeout=700)
    client.call("restart")
    assert client.reply(waited)["error"] == "timeout"


def test_a_reply_that_is_half_read_arrives_whole(box):
    box.service("job", "head -c 3000000 /dev/zero")
    daemon = box.daemon()
    daemon.result(instance := daemon.start("job"))
    client = daemon.client()
    request = client.post("wait", instance=instance)
    client.socket.recv(1, socket.MSG_PEEK)
    daemon.cli("restart")
    assert client.reply(request).payload == bytes(3000000)


def test_hundreds_of_connections_are_carried_over(box):
    daemon = box.daemon()
    clients = [daemon.client() for _ in range(300)]
    for client in clients:
        client.call("health")
    daemon.cli("restart")
    assert all(client.call("health").json()["status"] == "ok" for client in clients)


def test_a_stream_of_starts_sees_no_error_and_each_runs_once(box):
    box.service("job", 'rouse step a --once -- sh -c "echo $ROUSE_INSTANCE >>runs"')
    daemon = box.daemon()
    restarts = box.spawn(["sh", "-ec", "for i in 1 2 3 4 5; do $0 restart; done", ROUSE],
                         env={"ROUSE_SOCKET": str(daemon.socket)})
    client, instances = daemon.client(), []
    while restarts.poll() is None:
        instances += [client.call("start", type="job")["instance"], daemon.start("job")]
        status, body = daemon.http("/v1/start?type=job&wait=true", "-X", "POST")
        assert (status, json.loads(body)["status"]) == (200, "completed")
        instances.append(json.loads(body)["instance"])
    assert restarts.returncode == 0
    for instance in instances:
        daemon.result(instance)
    assert sorted(box.lines("runs")) == sorted(instances)


def test_http_asks_for_the_restart_and_its_waits_go_on(box):
    box.service("job", "rouse receive go")
    port = free_port()
    daemon = box.daemon(**listening(box, port))
    waiting = ask_over_tcp(box, port, "POST", "/v1/start?type=job&instance=a&wait=true")
    until(lambda: daemon.ids() == ["a"])
    host = daemon.host_pid()
    assert daemon.http("/v1/restart", "-X", "POST") == (200, "{}\n")
    assert answer(ask_over_tcp(box, port, "POST", "/v1/restart")) == (200, {})
    assert daemon.host_pid() != host
    daemon.send("a", "go", "done")
    status, body = answer(waiting)
    assert (status, body["instance"], body["status"], body["result"]) == (
        200, "a", "completed", "done")


def test_a_drain_and_its_wait_go_on(box):
    box.service("job", LONG)
    gate = box.gate()
    daemon = box.daemon()
    daemon.start("job")
    gate.reached()
    client = daemon.client()
    drained = client.post("drain", wait=True)
    client.call("restart")
    client.call("health")
    assert not client.unclaimed
    gate.open()
    assert "error" not in client.reply(drained)
    assert [entry["state"] for entry in daemon.call("machines").json()["machines"]] == ["draining"]


def test_it_takes_up_the_keys_that_a_reload_cannot(box):
    box.service("job", 'echo "$ROUSE_FOLDERS"')
    old, new = free_port(), free_port()
    daemon = box.daemon(**listening(box, old))
    daemon.settings.update(listening(box, new), log_format="json", lease="7s", sole_machine=True,
                           folders_dir=box.path / "moved")
    daemon.write_config()
    assert "rouse restart" in daemon.cli("reload", status=2).stderr
    daemon.cli("restart")
    assert answer(ask_over_tcp(box, new, "GET", "/health"))[0] == 200
    with pytest.raises(ConnectionRefusedError):
        ask_over_tcp(box, old, "GET", "/health")
    assert daemon.result(daemon.start("job")) == f"{box.path}/moved/job\n"
    daemon.cli("reload")
    assert json.loads(daemon.log().splitlines()[-1])["process"] == "activator"


def test_the_keys_that_it_cannot_take_up_are_all_named(box):
    daemon = box.daemon()
    host = daemon.host_pid()
    daemon.settings.update(store=box.path / "other.db", run_dir=box.path / "run", machine="beta")
    daemon.write_config()
    for command in ("restart", "reload"):
        said = daemon.cli(command, status=2).stderr
        assert all(f"{key}: cannot change" in said for key in ("store", "run_dir", "machine"))
        assert "rouse restart" not in said
    assert daemon.host_pid() == host


def test_a_bad_config_or_a_taken_address_leaves_the_old_daemon_serving(box):
    daemon = box.daemon()
    host = daemon.host_pid()
    daemon.config.write_text('tpye = "x";\n')
    assert f"{daemon.config}:1: unknown key" in daemon.cli("restart", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        daemon.settings.update(listening(box, taken.getsockname()[1]))
        daemon.write_config()
        assert "Address already in use" in daemon.cli("restart", status=2).stderr
    assert daemon.host_pid() == host


@pytest.mark.sqlite
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_a_new_user_is_taken_up_once_it_may_write_to_the_store(box):
    box.path.chmod(0o755)
    daemon = box.daemon(store=box.path / "state/rouse.db")
    daemon.settings["user"] = "nobody"
    daemon.write_config()
    assert "chown the store's folder" in daemon.cli("restart", status=2).stderr
    for path in (box.path / "state", *box.path.glob("state/rouse.db*")):
        if "folders" not in path.name:
            shutil.chown(path, "nobody")
    daemon.cli("restart")
    assert box.run(["ps", "-o", "user=", "-p", daemon.host_pid()]).stdout.strip() == "nobody"


@pytest.mark.parametrize("body, said", [
    (None, "No such file"), (b"\x7fELF cut short", "Exec format error"),
    (b"#!/bin/sh\nexit 0\n", "cannot take over"), (b"#!/bin/sh\nkill -KILL $$\n", "SIGKILL"),
], ids=["missing", "damaged", "another program", "dies"])
def test_a_bad_program_leaves_the_old_daemon_serving(box, body, said):
    daemon = installed(box).up()
    host, program = daemon.host_pid(), box.path / "one/bin/roused"
    program.unlink()
    if body:
        program.write_bytes(body)
        program.chmod(0o755)
    assert said in daemon.cli("restart", status=2).stderr
    assert daemon.host_pid() == host


def test_after_a_failed_exec_the_old_program_serves_on_and_the_step_is_kept(box):
    box.service("job", LONG)
    gate = box.gate()
    daemon = installed(box).up()
    instance = daemon.start("job")
    gate.reached()
    # This passes the check, and leaves itself without an interpreter.
    (box.path / "shell").symlink_to("/bin/sh")
    box.script("one/bin/roused", f'#!{box.path}/shell\nrm {box.path}/shell\nexec {ROUSED} "$@"\n')
    assert "cannot execute" in daemon.cli("restart", status=1).stderr
    gate.open()
    assert daemon.result(instance) == "finished\n"
    assert len(gate.pids()) == 1


def test_the_daemon_serves_during_the_check_and_uses_a_config_that_was_reloaded_meanwhile(box):
    daemon = installed(box).up()
    gate = box.gate()
    box.script("one/bin/roused", f"""
        case $* in *--may-take-over) {ROUSED} "$@"; exec ./gate ;; esac
        exec {ROUSED} "$@"
    """)
    client = daemon.client()
    request = client.post("restart")
    gate.reached()
    assert "another restart" in daemon.cli("restart", status=5).stderr
    box.service("job", "echo fine")
    daemon.write_config()
    daemon.cli("reload")
    gate.open()
    assert "error" not in client.reply(request)
    until(lambda: daemon.status()["services"])
    assert daemon.result(daemon.start("job")) == "fine\n"


def test_a_stop_that_comes_during_the_exec_still_lets_the_step_finish(box):
    box.service("job", LONG, stop_timeout="1m")
    gate = box.gate()
    daemon = installed(box).up()
    instance = daemon.start("job")
    gate.reached()
    box.script("one/bin/roused", f"""
        #!/usr/bin/python3
        import os, signal, sys
        if "--take-over" in sys.argv:
            os.kill(os.getpid(), signal.SIGTERM)
        os.execv("{ROUSED}", sys.argv)
    """)
    daemon.cli("restart")
    until(lambda: "SIGTERM: stopping" in daemon.log())
    gate.open()
    assert daemon.process.wait(PATIENCE) == 0
    assert daemon.up().result(instance) == "finished\n"
    assert len(gate.pids()) == 1


def test_a_state_of_an_unknown_version_is_refused(box):
    daemon = box.configure()
    said = box.run([ROUSED, "-c", daemon.config, "--may-take-over"], 2, input='{"version": 99}')
    assert "does not understand" in said.stderr and not said.stdout


def test_it_is_refused_while_the_store_cannot_commit(box):
    box.service("job", "echo fine")
    daemon = box.daemon()
    host = daemon.host_pid()
    with box.locked_store():
        assert "the store can commit" in daemon.cli("restart", status=3).stderr
    assert daemon.host_pid() == host
    daemon.until_health("ok")
    assert daemon.result(daemon.start("job")) == "fine\n"


@pytest.mark.sqlite
def test_it_waits_for_a_backup(box):
    daemon = box.daemon()
    backup, client = daemon.client(), daemon.client()
    size = backup.call("backup")["bytes"]
    request = client.post("restart")
    until(lambda: "restarting" in daemon.log() and daemon.processes() == [daemon.host_pid()])
    assert len(backup.call("backup", offset=0).payload) == size
    assert "error" not in client.reply(request)


def test_it_waits_for_the_step_of_a_worker_that_cannot_rejoin_while_other_work_goes_on(box):
    box.service("manual", "exit 1", stop_timeout="1m")
    box.service("job", "echo fine")
    daemon = box.daemon()
    worker = daemon.worker("manual")
    instance = daemon.start("manual")
    run = worker.push("run")
    attempt = worker.begin_step(run, "a")
    host, client = daemon.host_pid(), daemon.client()
    request = client.post("restart")
    until(lambda: "restarting" in daemon.log() and daemon.processes() == [host])
    assert daemon.result(daemon.start("job")) == "fine\n"
    assert daemon.host_pid() == host
    worker.tell("end", b"out", token=run["token"], handle=attempt["handle"], status=0)
    worker.post("finish", token=run["token"], status=0)
    assert "error" not in client.reply(request)
    assert daemon.history(instance)["operations"][0]["name"] == "a"


@pytest.mark.sqlite
def test_a_restart_that_is_called_off_cuts_off_no_step_that_it_was_waiting_for(box):
    box.service("manual", "exit 1", stop_timeout="4s")
    daemon = box.daemon(lease="1h")
    worker = daemon.worker("manual")
    instance = daemon.start("manual")
    run = worker.push("run")
    attempt = worker.begin_step(run, "a")
    client = daemon.client()
    request = client.post("restart")
    until(lambda: "the restart waits" in daemon.log())
    past_stop_timeout = time.monotonic() + 4.2
    with box.locked_store():
        daemon.client().post("start", type="manual")
        assert "not restarted" in str(client.reply(request))
    time.sleep(max(0, past_stop_timeout - time.monotonic()))
    worker.tell("end", b"out", token=run["token"], handle=attempt["handle"], status=0)
    until(lambda: daemon.history(instance)["operations"][0]["state"] == "completed")
