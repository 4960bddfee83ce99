"""Declares services whose programs use the Node library, as installed from its packed file."""

import fcntl
import functools
import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any, Union

from harness import BUILD, SOURCE, Daemon, Sandbox

LIBRARY = SOURCE / "workers/node"
PROGRAMS = SOURCE / "tests/workers/node"


def _npm(folder: Path, *words: Union[str, Path]) -> None:
    done = subprocess.run(["npm", "--no-audit", "--no-fund", "--no-update-notifier", *words],
                          cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout


@functools.cache
def modules() -> Path:
    """A node_modules with the package in it, made again when the library has changed."""
    folder = BUILD / "node"
    sources = sorted([*LIBRARY.glob("*.json"), LIBRARY / "bundle.mjs", *LIBRARY.glob("src/*")])
    stamp = folder / hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    with (LIBRARY / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            wanted = json.loads((LIBRARY / "package.json").read_text())["devDependencies"]
            if not all((LIBRARY / "node_modules" / name).exists() for name in wanted):
                _npm(LIBRARY, "ci")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            _npm(LIBRARY, "pack", "--pack-destination", folder)
            (folder / "package.json").write_text("{}")
            _npm(folder, "install", "--offline", *folder.glob("*.tgz"))
            stamp.touch()
    return folder / "node_modules"


def install(box: Sandbox) -> None:
    if not (box.path / "node_modules").exists():
        shutil.copytree(modules(), box.path / "node_modules")


def link(box: Sandbox, *packages: str) -> None:
    """Lets programs in the sandbox import these development dependencies too."""
    install(box)
    for name in packages:
        (box.path / "node_modules" / name).symlink_to(LIBRARY / "node_modules" / name)


def declare(box: Sandbox, *types: str, program: str, **keys: Any) -> None:
    """`program` is in the sandbox already, or else in tests/workers/node."""
    install(box)
    if not (box.path / program).exists():
        shutil.copy(PROGRAMS / program, box.path)
    for service_type in types:
        box.service(service_type, service=program, kind="worker", **keys)


def write(box: Sandbox, name: str, body: str) -> Path:
    """Writes a module that has the library's exports, `note(line)` and `until(file)` at hand."""
    install(box)
    shutil.copy(PROGRAMS / "tools.mjs", box.path)
    return box.script(name, f"""#!/usr/bin/env node
import assert from "node:assert/strict";
import {{ Client, Failed, Interrupted, NotCompleted, Timeout, serve, workflow }} from "rouse";
import {{ aborted, caught, note, touch, until }} from "./tools.mjs";
{body}""")


def serve(box: Sandbox, body: str, options: str = "{}", **keys: Any) -> Daemon:
    """A daemon with the type "flow", whose function has this body and takes (ctx, input)."""
    write(box, "flow.mjs",
          f'await serve([workflow("flow", async (ctx, input) => {{{body}\n}}, {options})]);\n')
    declare(box, "flow", program="flow.mjs", **keys)
    return box.daemon()
