"""Users and cgroup limits, with the accounts and the delegation that the package sets up."""

# Sets $cgroup to the folder of the script's own cgroup.
OWN_CGROUP = "cgroup=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)\n"


def test_workers_can_reach_their_folder_but_not_the_store(vm):
    vm.service("peek", """
        id -un
        touch "$(rouse dir)/mine"
        for file in /var/lib/rouse/rouse.db /var/lib/rouse/rouse.db-wal; do
            cat "$file" 2>&1 >/dev/null | sed 's/.*: //'
        done
    """)
    assert vm.run("rouse start peek --wait").splitlines() == [
        "rouse-worker", "Permission denied", "Permission denied"]
    assert vm.run(f"ps -o user= -p {vm.json('rouse status --json')['host_pid']}") == "rouse"


def test_only_the_admin_group_and_a_services_own_group_may_start_it(vm):
    vm.service("closed", "echo done")
    vm.service("open", "echo done", 'allow_group = "staff";')
    vm.run("useradd -G rouse-admin admin; useradd -G staff member")
    assert vm.run("runuser -u admin -- rouse start closed --wait") == "done"
    assert vm.run("runuser -u member -- rouse start open --wait") == "done"
    vm.run("runuser -u member -- rouse start closed", status=6)
    vm.run("runuser -u nobody -- rouse start open", status=6)


def test_memory_max_kills_the_step_that_passes_it_and_not_the_daemon(vm):
    vm.service("memory",
               'rouse step eat -- dd if=/dev/zero of=/dev/null count=1 bs="$(rouse input)"',
               'memory_max = "48M"; max_attempts = 1;')
    daemon = vm.unit("MainPID")
    vm.run("rouse start memory --input 8M --wait")
    vm.run("rouse start memory --input 200M --wait", status=1)
    assert "Memory cgroup out of memory" in vm.run("dmesg")
    vm.run("rouse start memory --input 8M --wait")
    assert (vm.unit("ActiveState"), vm.unit("MainPID")) == ("active", daemon)


def test_cpu_max_throttles_a_busy_step(vm):
    vm.service("cpu", OWN_CGROUP + """
        until [ "$(sed -n 's/^nr_throttled //p' "$cgroup/cpu.stat")" -ge 10 ]; do :; done
        cat "$cgroup/cpu.max"
    """, 'cpu_max = "25%";')
    quota, period = map(int, vm.result(vm.run("rouse start cpu")).split())
    assert quota / period == 0.25


def test_tasks_max_refuses_a_process_too_many(vm):
    vm.service("tasks", """
        sh -c 'for i in $(seq "$0"); do sleep 60 >/dev/null 2>&1 & done; echo all' \\
            "$(rouse input)" 2>&1 || true
    """, "tasks_max = 20;")
    assert vm.run("rouse start tasks --input 3 --wait") == "all"
    assert "Cannot fork" in vm.run("rouse start tasks --input 30 --wait")


def test_limits_still_apply_after_a_restart_and_after_a_crash(vm):
    vm.service("limited", OWN_CGROUP + 'cat "$cgroup/pids.max"', "tasks_max = 50;")
    assert vm.run("rouse start limited --wait") == "50"
    vm.run("systemctl restart roused")
    assert vm.run("rouse start limited --wait") == "50"
    vm.run(f"kill -KILL {vm.unit('MainPID')}")
    vm.until("[ $(systemctl show roused --value -p NRestarts) = 1 ] && systemctl is-active roused")
    assert vm.run("rouse start limited --wait") == "50"
