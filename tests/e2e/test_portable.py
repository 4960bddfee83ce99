"""What a 32-bit build would get wrong. `./dev portable` runs these on one."""

import os

import pytest

from harness import until


@pytest.mark.sqlite
def test_a_store_past_4_gib_opens(box):
    box.service("job", "echo done")
    daemon = box.daemon()
    daemon.result(daemon.start("job", "before"))
    daemon.stop()
    # The file is sparse, and SQLite goes by the size in its header.
    os.truncate(box.store, 5 << 30)
    daemon.up()
    assert daemon.result("before") == daemon.result(daemon.start("job", "after")) == "done\n"


def test_a_timer_past_2038_waits_and_a_near_one_fires(box):
    box.service("job", """
        rouse sleep 50ms
        rouse sleep --until 2110-03-04T05:06:07Z
    """)
    daemon = box.daemon()
    daemon.start("job", "a")
    until(lambda: "2110-03-04T05:06:07" in daemon.cli("show", "a", "--json").stdout)
    assert daemon.http("/health")[0] == 200
