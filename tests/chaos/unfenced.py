"""Builds a copy of Rouse whose store accepts a save from a run that has lost its instance."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import SOURCE

PARTS = ("cmake", "common", "config", "host", "activator", "workers", "cli")
FILE = "host/store/rules/save.c"
FENCE_CHECK = "if (!same_run || !state->at.owner || strcmp(state->owner_id, save->owner) != 0) {"


def build(folder: Path) -> Path:
    """Returns the build folder, which is inside `folder`."""
    print("Building a copy without the fence check", file=sys.stderr)
    for part in PARTS:
        shutil.copytree(SOURCE / part, folder / part)
    shutil.copy(SOURCE / "CMakeLists.txt", folder)
    text = (folder / FILE).read_text()
    if text.count(FENCE_CHECK) != 1:
        sys.exit(f"{FILE} has changed: update FENCE_CHECK in {__file__}")
    (folder / FILE).write_text(text.replace(FENCE_CHECK, "if (false) {"))
    for command in (["cmake", "-S", ".", "-B", "build", "-G", "Ninja"],
                    ["ninja", "-C", "build", "--quiet", "-j", str(os.cpu_count())]):
        built = subprocess.run(command, cwd=folder, text=True, capture_output=True)
        if built.returncode != 0:
            sys.exit(built.stdout + built.stderr)
    return folder / "build"
