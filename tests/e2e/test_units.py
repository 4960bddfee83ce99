"""What is installed beside the programs: units, man pages and completion. See also tests/vm."""

import json
import os
import re
import shutil

import pytest

from harness import ROUSE, ROUSED, SOURCE

SYSTEMD = SOURCE / "systemd"
COMPLETE = """
    . /usr/share/bash-completion/bash_completion
    . ./rouse.bash
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
    COMP_POINT=${#COMP_LINE}
    _rouse 2>/dev/null
    printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def catalog(box):
    return json.loads(box.run([ROUSE, "--help", "--json"]).stdout)


@pytest.fixture
def complete(box):
    box.run([SOURCE / "man/make-completion", ROUSE, "rouse.bash"])

    def offered(*words):
        output = box.run(["bash", "-c", COMPLETE, "bash", ROUSE, *words]).stdout
        return sorted(filter(None, output.splitlines()))
    return offered


@pytest.mark.parametrize("folder, scope", [(".", "--system"), ("user", "--user")])
def test_systemd_finds_no_fault_in_the_units(box, folder, scope):
    units = [box.path / unit.name for unit in (SYSTEMD / folder).glob("roused*")]
    for unit in units:
        text = (SYSTEMD / folder / unit.name).read_text()
        unit.write_text(re.sub(r"(?m)^(Exec\w+=)", rf"\1{ROUSED.parent}/", text))
    # It exits 0 after a misspelled key, and also speaks of this machine's own units.
    verdict = box.run(["systemd-analyze", "verify", scope, "--man=no", *units])
    assert units and not re.search("roused[.-]", verdict.stdout + verdict.stderr)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_the_system_config_passes_with_the_accounts_and_folders_that_are_declared(box):
    root = box.path / "root"
    (root / "etc").mkdir(parents=True)
    box.run(["systemd-sysusers", "--root", root, SYSTEMD / "sysusers.conf"])
    box.run(["systemd-tmpfiles", "--root", root, "--create", SYSTEMD / "tmpfiles.conf"])
    host = next(line for line in box.lines("root/etc/passwd") if line.startswith("rouse:"))
    assert (root / "var/lib/rouse").stat().st_uid == int(host.split(":")[2])

    box.path.chmod(0o755)
    shutil.copy(SYSTEMD / "system.conf", box.path)
    box.script("site/hello.sh", "echo hello")
    (box.path / "services.d").mkdir()
    (box.path / "services.d/hello.conf").write_text(
        'sites = { here = "site"; };\n'
        'services = ( { type = "hello"; site = "here"; service = "hello.sh"; } );')
    accounts = {"LD_PRELOAD": "libnss_wrapper.so", "ASAN_OPTIONS": "verify_asan_link_order=0",
                "NSS_WRAPPER_DISABLE_DEEPBIND": "1", "NSS_WRAPPER_PASSWD": "root/etc/passwd",
                "NSS_WRAPPER_GROUP": "root/etc/group"}
    verdict = box.run([ROUSED, "--check", "-c", "system.conf"], env=accounts)
    assert verdict.stdout.endswith(": ok\n") and not verdict.stderr


def test_the_packages_version_is_the_programs(box):
    version = box.run([ROUSE, "--version"]).stdout.split()[-1]
    assert (SOURCE / "debian/changelog").read_text().startswith(f"rouse ({version})")


def test_the_man_pages_have_every_command_option_and_key(box, catalog):
    box.run([SOURCE / "man/make-pages", ROUSE, "."])
    pages = {}
    for name in ("rouse.1", "roused.8", "roused.conf.5"):
        shown = box.run(["man", "--warnings", "--nh", "--nj", "-l", name],
                        env={"MANWIDTH": "1000", "LC_ALL": "C.UTF-8"})
        assert not shown.stderr and "|---" not in shown.stdout and "](" not in shown.stdout
        pages[name] = {line.strip() for line in shown.stdout.splitlines()}
    for command in catalog["commands"]:
        assert {line.strip() for line in command["examples"]} <= pages["rouse.1"]
        assert {option["help"] for option in command["options"]} <= pages["rouse.1"]
    keys = re.findall(r"(?m)^\| `([a-z_.]+)` \|", (SOURCE / "docs/configuration.md").read_text())
    assert keys and set(keys) <= pages["roused.conf.5"]
    assert "roused - activation service for durable workflows" in pages["roused.8"]


def test_completion_offers_commands_options_and_choices(complete, catalog):
    assert complete("") == sorted(each["name"] for each in catalog["commands"] if each["outside"])
    assert complete("--socket", "list", "hist") == ["history"]
    assert complete("start", "x", "--inp") == ["--input", "--input-file"]
    assert complete("list", "--status", "c") == ["cancelled", "completed"]
    assert complete("init", "--lang=p") == ["python"]
    assert complete("start", "x", "--input-file", "rouse.b") == ["rouse.bash"]
    assert complete("show", "") == complete("nonsense", "") == []


def test_completion_offers_a_daemons_types_and_ids_as_text(box, complete):
    box.service("refund", "true")
    daemon = box.daemon()
    for name in ("r-17", 'a "b" $(touch ran)'):
        daemon.start("refund", name)
    socket = ("--socket", daemon.socket)
    assert complete(*socket, "start", "") == complete(*socket, "list", "--type", "r") == ["refund"]
    assert complete(*socket, "show", "") == [r'a\ \"b\"\ \$\(touch\ ran\)', "r-17"]
    assert complete(*socket, "send", "r-17", "") == []
    assert not (box.path / "ran").exists()
