"""The layer check of `./dev lint`, on small trees with planted faults."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools/layers/check.py"
TABLE = 'everywhere = ["common"]\n[folders]\ncommon = []\nlow = []\nhigh = ["low"]\n'
CLEAN = {
    "common/text.h": [],
    "low/a.h": ["common/text.h"],
    "low/a.c": ["low/a.h"],
    "low/b.h": ["low/a.h"],
    "high/top.h": [],
    "high/main.c": ["high/top.h", "low/b.h"],
}
CYCLE = {"low/a.c": ["low/a.h", "low/b.h"]}
ALLOWED = '[[cycles]]\nmodules = ["low/a", "low/b"]\n'
REASON = 'reason = "They call each other."\n'


@pytest.fixture
def check(tmp_path):
    def run(planted, more_table=""):
        tree = CLEAN | planted
        for name, headers in tree.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            spelt = [each if each.startswith("<") else f'"{each}"' for each in headers]
            (tmp_path / name).write_text("".join(f"#include {each}\n" for each in spelt))
        (tmp_path / "table").write_text(TABLE + more_table)
        done = subprocess.run([sys.executable, CHECK, "table", *tree], cwd=tmp_path,
                              capture_output=True, text=True)
        assert done.returncode == (1 if done.stderr else 0)
        return done.stderr.splitlines()
    return run


def test_a_tree_that_keeps_to_the_table_passes(check):
    assert check({}) == []


@pytest.mark.parametrize("spelling", ["high/top.h", "../high/top.h", "low/../high/top.h"])
def test_an_upward_include_fails_however_it_is_spelt(check, spelling):
    assert check({"low/a.c": ["low/a.h", spelling]}) == [
        "low/a.c:2: low may not include high/top.h; see table"]


def test_an_upward_include_in_angle_brackets_fails(check):
    assert check({"low/a.c": ["<stdio.h>", "<high/top.h>"]}) == [
        "low/a.c:2: low may not include high/top.h; see table"]


def test_a_cycle_between_modules_fails(check):
    assert check(CYCLE) == ["these modules form an include cycle that table does not allow:",
                            "  low/a includes low/b", "  low/b includes low/a"]


def test_a_listed_cycle_passes_only_with_its_reason(check):
    assert check(CYCLE, ALLOWED + REASON) == []
    assert check(CYCLE, ALLOWED) == ["table: each allowed cycle needs its modules and its reason"]


def test_a_listed_cycle_may_not_grow(check):
    grown = CYCLE | {"low/b.c": ["low/c.h"], "low/c.h": ["low/a.h"]}
    assert "  low/c includes low/a" in check(grown, ALLOWED + REASON)


def test_a_cycle_that_is_gone_must_leave_the_table(check):
    assert check({}, ALLOWED + REASON) == [
        "table: no cycle has exactly these modules: low/a, low/b"]


def test_every_folder_has_a_row_and_every_row_a_folder(check):
    assert check({"low/new/x.c": []}, "old = []\n") == [
        "table: low/new has C files, but no row", "table: old is named, but has no C files"]


def test_a_header_that_is_not_in_the_tree_fails(check):
    assert check({"low/a.c": ["gone.h"]}) == [
        "low/a.c:1: gone.h is neither in the tree nor listed as generated"]
