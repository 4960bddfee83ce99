"""Holds every include to the table of layers, and finds include cycles between modules.

Usage: check.py TABLE FILE...

Run it from the top of the tree, with every C file of the tree. A module is a .c with its .h.
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')

Graph = dict[str, set[str]]


@dataclass(frozen=True)
class Table:
    path: str
    everywhere: list[str]
    folders: dict[str, list[str]]
    generated: list[str]
    cycles: list[frozenset[str]]


@dataclass(frozen=True)
class Include:
    file: str
    line: int
    header: str


def read_table(path: str) -> Table:
    try:
        data = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    except (OSError, tomllib.TOMLDecodeError) as error:
        sys.exit(f"{path}: {error}")
    cycles = data.get("cycles", [])
    if not all(cycle.get("modules") and cycle.get("reason") for cycle in cycles):
        sys.exit(f"{path}: each allowed cycle needs its modules and its reason")
    return Table(path, data.get("everywhere", []), data.get("folders", {}),
                 data.get("generated", []), [frozenset(cycle["modules"]) for cycle in cycles])


def folder_of(file: str) -> str:
    return os.path.dirname(file) or "."


def module_of(file: str) -> str:
    return os.path.splitext(file)[0]


def read_includes(files: set[str]) -> Iterator[Include]:
    """Finds each header as the compiler does: beside the file first, then from the top."""
    for file in sorted(files):
        lines = Path(file).read_text(encoding="utf-8", errors="replace").split("\n")
        for number, line in enumerate(lines, 1):
            match = INCLUDE.match(line)
            if match and os.path.normpath(match[2] or "") in files:
                yield Include(file, number, os.path.normpath(match[2]))
            elif match and match[1]:
                beside = os.path.normpath(os.path.join(folder_of(file), match[1]))
                header = beside if beside in files else os.path.normpath(match[1])
                yield Include(file, number, header)


def reachable(graph: Graph, start: str) -> set[str]:
    found: set[str] = set()
    pending = [start]
    while pending:
        fresh = graph.get(pending.pop(), set()) - found
        found |= fresh
        pending += fresh
    return found


def find_cycles(graph: Graph) -> list[frozenset[str]]:
    """Returns each largest set of two or more nodes that all lead to one another."""
    reach = {node: reachable(graph, node) for node in graph}
    groups = {frozenset(other for other in reach[node] if node in reach.get(other, ()))
              for node in graph}
    return sorted((group for group in groups if len(group) > 1), key=sorted)


def check_rows(table: Table, files: set[str]) -> Iterator[str]:
    present = {folder_of(file) for file in files}
    for folder in sorted(present - table.folders.keys()):
        yield f"{table.path}: {folder} has C files, but no row"
    named = set(table.folders).union(table.everywhere, *table.folders.values())
    for folder in sorted(named - present - files):
        yield f"{table.path}: {folder} is named, but has no C files"


def check_includes(table: Table, files: set[str], includes: list[Include]) -> Iterator[str]:
    for include in includes:
        place = f"{include.file}:{include.line}"
        own, other = folder_of(include.file), folder_of(include.header)
        if include.header in table.generated or own not in table.folders:
            continue
        if include.header not in files:
            yield f"{place}: {include.header} is neither in the tree nor listed as generated"
        elif not {other, include.header} & {own, *table.everywhere, *table.folders[own]}:
            yield f"{place}: {own} may not include {include.header}; see {table.path}"


def check_cycles(table: Table, includes: list[Include]) -> Iterator[str]:
    """An allowed cycle must match exactly, so that it neither grows unseen nor stays listed."""
    graph: Graph = {}
    for include in includes:
        graph.setdefault(module_of(include.file), set()).add(module_of(include.header))
    cycles = find_cycles(graph)
    for cycle in cycles:
        if cycle not in table.cycles:
            yield f"these modules form an include cycle that {table.path} does not allow:"
            for module in sorted(cycle):
                yield f"  {module} includes {', '.join(sorted(graph[module] & cycle - {module}))}"
    for cycle in table.cycles:
        if cycle not in cycles:
            yield f"{table.path}: no cycle has exactly these modules: {', '.join(sorted(cycle))}"


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    table = read_table(sys.argv[1])
    # git still lists a file that has been deleted, until the deletion is staged.
    files = {os.path.normpath(file) for file in sys.argv[2:] if os.path.exists(file)}
    includes = list(read_includes(files))
    problems = [*check_rows(table, files), *check_includes(table, files, includes),
                *check_cycles(table, includes)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
