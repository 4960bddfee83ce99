"""Many branches, and scopes that contend, in C, on the workflows in tests/workers/branches.c."""

import pytest

from c_programs import serve


@pytest.mark.parametrize("workflow, count, most", [("fans", 1000, 16), ("floods", 400, 400)])
def test_each_branch_gets_its_own_index_and_item_within_the_limit(box, workflow, count, most):
    daemon = serve(box, workflow)
    items = "".join(f"{index + 7}\n" for index in range(count))
    total, at_once = map(int, daemon.result(daemon.start(workflow, data=items)).split())
    assert total == sum(index * (index + 7) for index in range(count))
    assert at_once <= most


@pytest.mark.parametrize("lines, total", [
    ("", 0), ("1\n2\n3\n", 8), ("1\n2\n3", 8), ("1\r\n2\r\n3\r\n", 8)])
def test_lines_may_end_in_crlf_or_lack_the_last_newline(box, lines, total):
    daemon = serve(box, "fans")
    assert daemon.result(daemon.start("fans", data=lines)).split()[0] == str(total)


def test_a_failing_branch_fails_the_parallel_with_its_reason(box):
    daemon = serve(box, "fans")
    shown = daemon.until_shown(daemon.start("fans", data="1\ntwo\n3\n"), status="failed")
    assert '"two" is not a number' in shown["reason"]


def test_synchronized_and_atomic_scopes_lose_no_update(box):
    daemon = serve(box, "tallies", unload_after=0)
    assert daemon.result(daemon.start("tallies")) == "4"


def test_a_scope_that_ignores_its_timeout_is_ended(box):
    daemon = serve(box, "spins")
    assert daemon.result(daemon.start("spins")) == "124"
