"""The daemon's side of activation = "fork": templates, and the workers that come from them."""

import os
import re
import resource
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, alive, processes, until

SCRIPT_WORKER = BUILD / "libexec/rouse/rouse-script-worker"

# A template that speaks the protocol as far as the first `fork`, and then does as `body` says.
UNRULY = f"""#!{sys.executable}
import os, socket, time
channel = socket.socket(fileno=int(os.environ["ROUSE_TEMPLATE"]))
channel.send(b"ready")
_, (output, hello, go), _, _ = socket.recv_fds(channel, 16, 3)
"""


@pytest.fixture(params=["0", "1"], ids=["cgroups", "subreapers"])
def tracking(request):
    return {"ROUSE_NO_CGROUP": request.param}


def declare(box, run="echo done", load="", **keys):
    """The type "job", whose template notes its pid in `loads` and then runs `load`."""
    box.script("run.sh", run)
    box.service("job", f"echo $$ >>loads\n{load}\nexec {SCRIPT_WORKER} {box.path}/run.sh",
                **{"kind": "worker", "activation": "fork", **keys})


def run_alone(daemon):
    """Runs an instance, and waits until its worker has gone."""
    result = daemon.result(daemon.start("job"))
    until(lambda: not daemon.service("job")["workers"], "the worker to go")
    return result


def templates(box):
    return [int(pid) for pid in box.lines("loads")]


def until_failed(daemon):
    until(lambda: daemon.service("job")["state"] == "failed", "job to fail")
    return daemon.service("job")["reason"]


def test_many_workers_come_of_one_load(box, tracking):
    declare(box, "rouse step a -- ./gate", load="./loading", concurrency=1)
    loading, gate = box.gate("loading"), box.gate()
    daemon = box.configure().up(env=tracking)
    instances = [daemon.start("job") for _ in range(4)]
    loading.reached()
    loading.open()
    gate.reached(4)
    [template] = templates(box)
    assert set(processes.children(daemon.process.pid)) == {
        template, daemon.host_pid(), *daemon.worker_pids()}
    gate.open()
    for instance in instances:
        daemon.result(instance)
    until(lambda: set(daemon.processes()) == {template, daemon.host_pid()})
    assert run_alone(daemon) == "" and templates(box) == [template]


def test_a_template_idles_out_only_after_its_last_worker(box):
    declare(box, "rouse step a -- ./gate", template_idle_timeout=0)
    gate = box.gate()
    daemon = box.daemon()
    instance = daemon.start("job")
    gate.reached()
    assert alive(templates(box)[0])
    gate.open()
    daemon.result(instance)
    daemon.until_dormant()
    run_alone(daemon)
    assert len(templates(box)) == 2


def test_a_template_is_replaced_only_when_what_it_loaded_may_be_stale(box):
    declare(box, 'echo "${COLOUR-none}"')
    daemon = box.daemon()

    def reload(**keys):
        box.services["job"].update(keys)
        daemon.write_config()
        daemon.call("reload")

    run_alone(daemon)
    reload(max_attempts=3)
    assert (run_alone(daemon), len(templates(box))) == ("none\n", 1)
    reload(environment=["COLOUR=red"])
    assert (run_alone(daemon), len(templates(box))) == ("red\n", 2)
    daemon.call("recycle", type="job")
    assert (run_alone(daemon), len(templates(box))) == ("red\n", 3)
    declare(box, 'echo "$COLOUR"', load="export COLOUR=blue")
    assert (run_alone(daemon), len(templates(box))) == ("blue\n", 4)
    until(lambda: not any(map(alive, templates(box)[:-1])), "the old templates to go")
    del box.services["job"]
    daemon.write_config()
    daemon.call("reload")
    daemon.until_dormant()


def test_work_that_waits_for_a_template_gets_the_one_that_a_reload_brings(box):
    declare(box, 'echo "$COLOUR"', load="./gate", environment=["COLOUR=red"])
    gate = box.gate()
    daemon = box.daemon()
    instance = daemon.start("job")
    gate.reached()
    box.services["job"]["environment"] = ["COLOUR=blue"]
    daemon.write_config()
    daemon.call("reload")
    gate.open()
    assert daemon.result(instance) == "blue\n"
    assert "did not start" not in daemon.log()


def test_workers_outlive_their_template_and_it_outlives_them(box, tracking):
    declare(box, "rouse step a -- sh -c '(setsid ./gate >/dev/null 2>&1 &); ./gate'")
    gate = box.gate()
    daemon = box.configure().up(env=tracking)
    instance = daemon.start("job")
    first = gate.reached(2)
    processes.send(templates(box)[0], signal.SIGKILL)
    until(lambda: "while it served as a template" in daemon.log())
    assert all(map(alive, first))
    for kills in (1, 2):
        before = gate.reached(2 * kills)
        processes.send(daemon.worker_pids()[0], signal.SIGKILL)
        gate.reached(2 * kills + 2)
        assert not any(map(alive, before))
    assert len(templates(box)) == 2
    gate.open()
    daemon.result(instance)


def test_a_fork_under_way_is_not_taken_for_a_dead_workers_orphan(box):
    box.service("job", UNRULY + f"""
if os.fork() == 0:
    if os.fork() == 0:
        os.write(hello, b".")
        os.close(hello)
        os.environ["ROUSE_WORKER"] = os.read(go, 64).decode()
        del os.environ["ROUSE_TEMPLATE"]
        os.execv("{SCRIPT_WORKER}", ["worker", "/bin/true"])
    os._exit(0)
os.wait()
os.system("./gate")
os.close(hello)
channel.recv(16)
""", kind="worker", activation="fork")
    box.service("other", "true")
    gate = box.gate()
    daemon = box.configure().up(env={"ROUSE_NO_CGROUP": "1"})
    instance = daemon.start("job")
    gate.reached()
    daemon.result(daemon.start("other"))
    until(lambda: not daemon.service("other")["workers"])
    gate.open()
    daemon.result(instance)
    assert "did not start" not in daemon.log()


@pytest.mark.parametrize("program, keys, cause", [
    ("echo no model >&2; exit 3", {},
     "status 3 before it was ready to be forked; its last output: no model"),
    ("printf 'refuse two\\nthreads' >&$ROUSE_TEMPLATE", {}, r"cannot be forked: two\nthreads"),
    ("exec sleep 1000", {"start_timeout": "50ms"}, "forked within start_timeout (50ms)"),
    ("printf ready >&$ROUSE_TEMPLATE; exec sleep 1000", {"start_timeout": "200ms"},
     "within start_timeout (200ms)"),
    (UNRULY + "os.close(hello); time.sleep(1000)", {}, "did not fork a worker"),
    (UNRULY + "os.write(hello, b'.'); os.close(hello); time.sleep(1000)", {},
     "did not fork a worker"),
    (UNRULY + "if os.fork() == 0: os.write(hello, b'.')\nos.close(hello); time.sleep(1000)",
     {}, "not left for the daemon to adopt"),
], ids=["exits", "refuses", "hangs", "ignores", "cannot-fork", "names-itself", "forks-once"])
def test_a_template_that_gives_no_worker_fails_its_service(box, program, keys, cause):
    box.service("job", program, kind="worker", activation="fork",
                rapid_fail={"count": 1, "interval": "1h"}, **keys)
    daemon = box.daemon()
    instance = daemon.start("job")
    assert cause in until_failed(daemon)
    assert daemon.show(instance)["attempts"] == 0
    daemon.until_dormant()


@pytest.mark.parametrize("end", ["stop", "kill"])
@pytest.mark.parametrize("load", ["", "exec sleep 1000"], ids=["ready", "loading"])
def test_a_template_ends_with_the_daemon(box, load, end):
    declare(box, load=load, stop_timeout="1h")
    daemon = box.daemon()
    instance = daemon.start("job")
    [template] = box.until_lines("loads")
    if not load:
        daemon.result(instance)
    assert not getattr(daemon, end)()
    assert not alive(int(template))


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_worker_has_only_its_own_descriptors_however_high_the_limit(box, tracking, activation):
    declare(box, "rouse receive go", activation=activation, idle_timeout="1h", concurrency=1)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    raised = box.run(["prlimit", "--nofile=1048576", "true"], status=None).returncode == 0
    daemon = box.configure().up(
        prefix=["prlimit", f"--nofile={1048576 if raised else most}", "strace", "-Dfqqo", "calls",
                "--trace=close,fcntl"], env={**tracking, "ASAN_OPTIONS": "detect_leaks=0"})
    daemon.until_unloaded(daemon.start("job"))
    [worker] = daemon.worker_pids()

    def kinds():
        return [target.partition(":")[0] for target in processes.descriptors(worker)]

    until(lambda: kinds() == ["/dev/null", "pipe", "pipe", "socket", "anon_inode"],
          "its streams, its connection and its watch on the daemon")
    assert os.getsid(worker) == worker
    masks = re.findall(r"SigBlk:\t(\w+)", Path(f"/proc/{worker}/status").read_text())
    assert int(masks[0], 16) == 0
    # Closing every possible descriptor, one by one, would show as this error.
    assert (box.path / "calls").read_text().count("EBADF") < 20
