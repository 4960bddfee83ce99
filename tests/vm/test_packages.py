"""Installing, upgrading and removing the packages."""

import json


def test_the_man_pages_and_the_completion_are_found(vm):
    assert len(vm.run("man -w rouse roused roused.conf").splitlines()) == 3
    assert vm.run("""
        bash -c '. /etc/bash_completion; __load_completion rouse; complete -p rouse'
    """) == "complete -F _rouse rouse"


def test_a_python_worker_is_forked_with_the_packaged_library(vm):
    vm.run("dpkg -i /root/python3-rouse_*.deb")
    vm.write("/srv/rouse/snake.py", """\
        #!/usr/bin/python3
        import getpass
        import rouse

        @rouse.workflow
        def snake(ctx, _):
            return [ctx.step("who", getpass.getuser), rouse.__path__[0]]

        rouse.serve(snake)
    """, 0o755)
    vm.write("/etc/rouse/services.d/snake.conf", """
        services = ( { type = "snake"; service = "snake.py"; kind = "worker"; activation = "fork";
                       memory_max = "128M"; } );
    """)
    vm.run("systemctl reload roused; rouse start snake --id snake")
    assert json.loads(vm.result("snake")) == ["rouse-worker",
                                              "/usr/lib/python3/dist-packages/rouse"]


def test_a_running_step_outlives_an_upgrade_and_runs_once(vm):
    vm.service("upgrade", """
        rouse step long --once -- sh -c '
            echo ran >>/tmp/t-runs; until [ -e /tmp/t-gate ]; do sleep 1; done; echo finished'
    """, "tasks_max = 50;")
    vm.run("rouse start upgrade --id upgrade")
    vm.until("test -e /tmp/t-runs")
    before = vm.unit("MainPID")
    program = vm.run(f"stat -L -c %i /proc/{before}/exe")
    vm.run("dpkg -i /root/rouse_*.deb")
    vm.until("systemctl is-active roused")
    assert vm.unit("MainPID") == before
    assert program != vm.run(f"stat -L -c %i /proc/{before}/exe") == vm.run(
        "stat -c %i /usr/bin/roused")
    vm.run("touch /tmp/t-gate")
    assert vm.result("upgrade") == "finished"
    assert vm.run("cat /tmp/t-runs") == "ran"
    vm.service("limited", 'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max"',
               "tasks_max = 50;")
    assert vm.run("rouse start limited --wait") == "50"


def test_an_upgrade_whose_restart_is_refused_says_so_and_the_old_daemon_serves_on(vm):
    vm.service("hello", "echo hello")
    vm.write("/etc/rouse/services.d/broken.conf", "services = (")
    host = vm.json("rouse status --json")["host_pid"]
    said = vm.run("dpkg -i /root/rouse_*.deb")
    assert "broken.conf:" in said and "run `rouse restart`" in said
    assert vm.json("rouse status --json")["host_pid"] == host
    assert vm.run("rouse start hello --wait") == "hello"


def test_an_upgrade_from_release_1_0_restarts_the_unit(vm):
    vm.service("older", "rouse receive go")
    vm.run("rouse start older --id older")
    before = vm.unit("MainPID")
    vm.run("DPKG_MAINTSCRIPT_PACKAGE=rouse /var/lib/dpkg/info/rouse.postinst configure 1.0.0")
    assert vm.unit("ActiveState") == "active" and vm.unit("MainPID") != before
    vm.run("rouse send older go --data finished")
    assert vm.result("older") == "finished"


def test_a_purge_keeps_the_store_and_says_so(vm):
    vm.service("purge", "rouse receive go")
    vm.run("rouse start purge --id purge")
    assert "keeping the store in /var/lib/rouse" in vm.run("dpkg --purge rouse")
    vm.run("test ! -e /etc/rouse/roused.conf; test ! -e /run/rouse/rouse.sock")
    vm.run("pgrep -u rouse,rouse-worker", status=1)
    vm.run("dpkg -i /root/rouse_*.deb; rouse send purge go --data finished")
    assert vm.result("purge") == "finished"


def test_the_manuals_set_up_works_for_an_install_under_usr_local(vm):
    vm.run(r"""
        sed -n '/^install -d/,/^```/ { /```/!p }' /usr/share/doc/rouse/docs/install.md >/tmp/t-setup
        dpkg --purge rouse
        mv /var/lib/rouse /root/kept
        userdel rouse
        dpkg-deb -x /root/rouse_*.deb /tmp/t-files
        cp -r /tmp/t-files/usr/* /tmp/t-files/lib /usr/local
    """)
    try:
        vm.run("sh -eu /tmp/t-setup")
        vm.service("local", "command -v rouse")
        assert vm.run("rouse start local --wait") == "/usr/local/bin/rouse"
    finally:
        vm.run("""
            systemctl disable --now roused.socket roused.service
            find /usr/local /etc -name 'rouse*' -prune -exec rm -r {} +
            dpkg -i /root/rouse_*.deb
        """)
