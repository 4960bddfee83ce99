"""Programs that were written for release 1.0's rouse.h work with today's librouse."""

import re
import subprocess

import pytest

import released
from c_programs import kill_host
from harness import BUILD, SOURCE

TODAY = BUILD / "include"
LINK = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lrouse"]


@pytest.fixture
def old(box):
    """The release's header and C programs."""
    folder = box.path / "old"
    folder.mkdir()
    archive = subprocess.run(["git", "archive", released.COMMIT, "workers/c/rouse.h",
                              "tests/workers", "examples"],
                             cwd=SOURCE, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    return folder


def code_of(header):
    return re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)


def fields_of(header):
    """Each member of a public struct, as (struct, member)."""
    return [(name, pointer or plain)
            for name, body in re.findall(r"struct (rouse_\w+) \{(.*?)\};", code_of(header), re.S)
            for pointer, plain in re.findall(r"\(\*(\w+)\)\(.*\);|(\w+)(?:\[\d+\])?[,;]", body)]


def layout(box, include):
    """The offset and size of each member, and the size of its struct, as the compiler has them."""
    fields = fields_of(include / "rouse.h")
    prints = "".join(
        f'printf("%zu %zu %zu\\n", offsetof(struct {name}, {member}), '
        f"sizeof(((struct {name} *)0)->{member}), sizeof(struct {name}));\n"
        for name, member in fields)
    (box.path / "layout.c").write_text(
        f"#include <rouse.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}")
    box.run(["cc", f"-I{include}", "layout.c", "-o", "layout"])
    lines = box.run(["./layout"]).stdout.splitlines()
    return {field: [int(word) for word in line.split()] for field, line in zip(fields, lines)}


def test_structs_have_grown_only_past_their_ends_and_only_where_their_size_is_passed(box, old):
    before, now = layout(box, old / "workers/c"), layout(box, TODAY)
    assert ("rouse_step_options", "undo") in before
    assert {field: now[field][:2] for field in before} == {
        field: place[:2] for field, place in before.items()}
    ends = {name: place[2] for (name, _), place in before.items()}
    for name, member in now.keys() - before.keys():
        assert now[name, member][0] >= ends.get(name, 0), member
        assert name not in ends or name.endswith("_options") or name == "rouse_info", name


def test_every_function_is_still_exported(box, old):
    code = re.sub(r"^(#define|typedef).*", "", code_of(old / "workers/c/rouse.h"), flags=re.M)
    declared = set(re.findall(r"\b(rouse_\w+)\(", code))
    exported = box.run(["nm", "-D", "--defined-only", BUILD / "lib/librouse.so.1"]).stdout.split()
    assert "rouse_step_sized" in declared and declared <= set(exported)


def test_the_releases_programs_compile_unchanged(box, old):
    sources = [*old.glob("tests/workers/*.c"), *old.glob("examples/*/*.c")]
    assert len(sources) > 6
    box.run(["cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Wall", "-Werror", f"-I{TODAY}", f"-I{old}",
             *sources])


def test_a_program_compiled_with_the_releases_header_runs_and_outlives_the_host(box, old):
    box.run(["cc", "-D_GNU_SOURCE", f"-I{old}/workers/c", old / "tests/workers/conformance.c",
             "-o", "flow", *LINK])
    box.service("flow", service="flow", kind="worker")
    daemon = box.daemon()
    daemon.start("flow", "a", "\n".join([
        "main", "main step flaky retries=2", "main scope inner timeout=3600000", "main call child",
        "flaky flaky 2", "inner parallel both left right", "left step long once=1",
        "long note began", "long await open", "right sleep 1", "child value done"]))
    box.until_lines("a.trace")
    kill_host(daemon)
    with (box.path / "a.trace").open("a") as trace:
        trace.write("open\n")
    assert daemon.result("a") == "done"
    assert box.lines("a.trace") == ["began", "open"]
