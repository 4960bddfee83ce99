"""The polyglot example does what its README says, with each library from its package."""

import json
import os
import re
import shutil
import subprocess

import node_programs
import python_programs
from harness import BUILD, PATIENCE, SOURCE

SANITIZED = "ROUSE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def test_python_calls_c_and_node_and_waits_with_no_worker_alive(box):
    prefix, packages, project = box.path / "prefix", box.path / "packages", box.path / "project"
    box.run(["cmake", "--install", BUILD, "--prefix", prefix])
    packages.mkdir()
    shutil.copy(python_programs.wheel(), packages)
    shutil.copy(next(node_programs.modules().parent.glob("*.tgz")), packages)
    shutil.copytree(SOURCE / "examples/polyglot", project)
    with (project / "roused.conf").open("a") as config:
        config.write('run_dir = "run";\n')

    commands = re.findall(r"```sh\n(.*?)```", (project / "README.md").read_text(), re.DOTALL)
    typed = box.spawn(["sh", "-ec", "".join(commands)], {
        "packages": str(packages),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(next(prefix.rglob("rouse.pc")).parent),
        "CFLAGS": "-Wall -Wextra -Werror" + " -fsanitize=address,undefined" * SANITIZED,
        "ROUSE_SOCKET": str(project / "run/rouse.sock"),
        "PIP_NO_INDEX": "1", "npm_config_offline": "true", "npm_config_audit": "false",
    }, cwd=project, stdout=subprocess.PIPE, text=True)
    output, _ = typed.communicate(timeout=5 * PATIENCE)  # it installs and compiles

    assert typed.returncode == 0
    assert re.search(r"(?i)status\W+idle", output) and "tea-again has 4 words" in output
    assert json.loads(output.splitlines()[-1]) == {"slug": "tea-again", "words": 4,
                                                   "editor": "night desk"}
    assert list(project.glob(".venv/lib/*/site-packages/rouse/py.typed"))
