"""Programs and libraries of release 1.0 work with today's daemon."""

import os
import subprocess
import sys

import pytest

import released


@pytest.mark.parametrize("language", released.LANGUAGES)
def test_the_releases_workers_pass_its_conformance_suite_under_todays_daemon(language):
    released.build()
    # The protocol is the same on every store, so SQLite is enough.
    env = {key: value for key, value in os.environ.items()
           if key != "ROUSE_POSTGRES" and not key.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "test_conformance.py", "-k", f"[{language}-"],
        cwd=released.TREE / "tests/e2e", env={**env, "ROUSE_BUILD": str(released.MIXED)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout


def test_the_releases_command_works_with_todays_daemon(box):
    box.service("echo", "rouse receive word")
    daemon = box.daemon()
    daemon.build = released.build()
    assert "1.0.0" in daemon.cli("--version").stdout and daemon.status()["version"] != "1.0.0"
    daemon.cli("start", "echo", "--id", "one")
    daemon.cli("send", "one", "word", "--data", "hello")
    assert daemon.cli("wait", "one").stdout == "hello"
    assert "completed" in daemon.cli("show", "one").stdout
