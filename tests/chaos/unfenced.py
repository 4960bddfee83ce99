"""Builds a copy of Rouse whose store accepts a save from a run that has lost its instance."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import SOURCE

TARGETS = ("roused", "rouse", "rouse-script-worker")
FILE = "host/store/rules/save.c"
FENCE_CHECK = "if (!same_run || !state->at.owner || strcmp(state->owner_id, save->owner) != 0) {"


def build(folder: Path) -> Path:
    """Returns the build folder, which is inside `folder`."""
    print("Building a copy without the fence check", file=sys.stderr)
    shutil.copytree(SOURCE, folder, symlinks=True, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns(".git", "build", "node_modules"))
    text = (folder / FILE).read_text()
    if text.count(FENCE_CHECK) != 1:
        sys.exit(f"{FILE} has changed: update FENCE_CHECK in {__file__}")
    (folder / FILE).write_text(text.replace(FENCE_CHECK, "if (false) {"))
    for command in (["cmake", "-S", ".", "-B", "build", "-G", "Ninja"],
                    ["ninja", "-C", "build", "--quiet", "-j", str(os.cpu_count()), *TARGETS]):
        built = subprocess.run(command, cwd=folder, text=True, capture_output=True)
        if built.returncode != 0:
            sys.exit(built.stdout + built.stderr)
    return folder / "build"
