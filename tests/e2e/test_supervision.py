"""roused in charge of a machine: as PID 1, with many services, and with ones that go wrong."""

import signal
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, alive, processes, until

SCRIPT_WORKER = BUILD / "libexec/rouse/rouse-script-worker"
ESCAPE = "(setsid ./gate >/dev/null 2>&1 &)"


@pytest.fixture(params=["0", "1"], ids=["cgroups", "subreapers"])
def tracking(request):
    return {"ROUSE_NO_CGROUP": request.param}


def test_as_pid_1_it_reaps_orphans_and_obeys_sigterm(box, tracking):
    namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if box.run([*namespace, "true"], status=None).returncode != 0:
        pytest.skip("this user may not make a PID namespace")
    box.service("job", f"rouse step a -- sh -c '{ESCAPE}; ./gate'; echo done", activation="fork")
    gate = box.gate()
    daemon = box.configure()
    daemon.launch(prefix=namespace, env=tracking)
    until(lambda: "is ready" in daemon.log())
    assert daemon.status()["activator_pid"] == 1
    [init] = processes.children(daemon.process.pid)
    instance = daemon.start("job")
    gate.reached(2)

    # As `docker exec` would: its orphan is nobody's worker.
    box.run(["nsenter", f"--target={init}", "--user", "--pid", "--preserve-credentials",
             "sh", "-c", "./gate >/dev/null 2>&1 &"])
    gate.reached(3)
    assert len(processes.children(init)) == 4
    gate.open()
    assert daemon.result(instance) == "done\n"
    until(lambda: len(processes.descendants(init)) == 2, "only the host and the template")
    processes.send(init, signal.SIGTERM)
    assert daemon.process.wait(PATIENCE) == 0


def test_200_services_that_are_due_at_the_start_are_paced_and_status_answers(box):
    box.script("slow.sh", f"./gate; exec {SCRIPT_WORKER} /bin/true")
    for number in range(200):
        box.service(f"job{number}", service="slow.sh", kind="worker", start_timeout="1h",
                    stop_timeout="10ms")
    gate = box.gate()
    daemon = box.daemon(max_starting=1)
    instances = [daemon.start(service_type) for service_type in box.services]
    gate.reached()
    daemon.settings["max_starting"] = 8
    daemon.restart()
    until(lambda: all(entry["state"] == "starting" for entry in daemon.status()["services"]))
    gate.reached(1 + 8)
    assert len(processes.children(daemon.process.pid)) == 1 + 8
    gate.open()
    for instance in instances:
        daemon.result(instance)


@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_grandchild_that_left_its_session_ends_with_the_stop(box, tracking, activation):
    box.service("job", f"rouse step a -- sh -c '{ESCAPE}; ./gate'", activation=activation,
                stop_timeout="10ms")
    gate = box.gate()
    daemon = box.configure().up(env=tracking)
    daemon.start("job")
    pids = gate.reached(2)
    assert daemon.stop() == 0
    assert not any(map(alive, pids))


def test_a_deleted_program_costs_no_memory_and_holds_up_no_other(box):
    box.service("job", "rouse receive go", rapid_fail={"count": 1, "interval": "1h"})
    box.service("other", "echo fine")
    daemon = box.daemon()
    daemon.until_unloaded(instance := daemon.start("job"))
    daemon.until_dormant()
    (box.path / "job.sh").unlink()
    daemon.send(instance, "go")
    client = daemon.client()

    proc = Path(f"/proc/{daemon.process.pid}")

    def private_kib_after(failures):
        until(lambda: client.call("reset", type="job") and
              daemon.log().count("job: failed") >= failures, f"{failures} failed starts")
        return int((proc / "status").read_text().split("RssAnon:")[1].split()[0])

    early, late = private_kib_after(3), private_kib_after(15)
    # The sanitizer holds on to what is freed.
    assert late - early <= 16 or "libasan" in (proc / "maps").read_text()
    assert "job.sh: No such file" in until(lambda: daemon.service("job")["reason"])
    assert daemon.result(daemon.start("other")) == "fine\n"
    assert daemon.show(instance)["attempts"] == 0
