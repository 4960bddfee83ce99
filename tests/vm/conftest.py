"""The `vm` fixture: one VM for all the tests, with the packages installed. ./dev vm sets it up."""

import os
import tarfile
from pathlib import Path

import pytest

from machine import Machine


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    builds = Path(os.environ["ROUSE_BUILDS"])
    archive = tmp_path_factory.mktemp("vm") / "packages.tar"
    with tarfile.open(archive, "w") as tar:
        for package in builds.glob("packages/*.deb"):
            tar.add(package, package.name)
    machine = Machine(builds / "vm", archive)
    try:
        machine.until_booted()
        machine.run("tar -xf /dev/vdb -C /root; dpkg -i /root/rouse_*.deb")
        yield machine
    finally:
        machine.close()


@pytest.fixture
def vm(installed):
    """What the daemon logged is printed, for pytest to show if the test fails."""
    installed.run("journalctl -q -n 1 --cursor-file /root/cursor")
    yield installed
    print(installed.run("journalctl -q -u roused --cursor-file /root/cursor | tail -n 60"))
    installed.run("""
        rm -rf /etc/rouse/services.d/* /run/systemd/system/roused.service.d /tmp/t-*
        systemctl daemon-reload
        systemctl reset-failed
        systemctl reload-or-restart roused
    """)
