"""The examples in C: the five experiments on parallel branches, and the order."""

import pytest

from c_programs import serve
from harness import BUILD, ROUSED

EXPERIMENTS = BUILD / "examples/experiments/experiments"
ORDER = BUILD / "examples/order/order"

IN_TURN = ["left: call begins", "left: call returns", "right: call begins", "left: throws",
           "right: call returns", "caught: failed"]


def traces(box, *names):
    """Each experiment's trace without its times, and the reason for what was caught."""
    daemon = serve(box, "experiment", program=EXPERIMENTS, unload_after="never",
                   environment=["UNIT_MS=700"])
    for name in names:
        daemon.start("experiment", name, name)
    for name in names:
        lines = [line.split(None, 1)[1] for line in daemon.result(name).splitlines()]
        [reason] = [line for line in lines if line.startswith("because: ")]
        yield [line for line in lines if line != reason], reason


def test_1_scopes_that_share_a_variable_take_turns_and_without_them_it_is_an_error(box):
    (guarded, thrown), (bare, refusal) = traces(box, "1-synchronized", "1-unsynchronized")
    assert guarded == IN_TURN
    assert "left threw" in thrown
    assert bare[-1] == "caught: unsynchronized"
    assert "right: call begins" not in bare
    assert '"x"' in refusal


def test_2_and_3_calls_overlap_without_a_common_variable(box):
    for trace, _ in traces(box, "2-synchronized", "2-unsynchronized", "3-references", "3-copies"):
        assert sorted(trace[:2]) == ["left: call begins", "right: call begins"]
        assert trace[2:] == ["left: call returns", *IN_TURN[3:]]


def test_4_a_throw_ends_a_sleep_or_a_receive(box):
    for (trace, _), wait in zip(traces(box, "4-sleep", "4-receive"), ["sleeps", "receives"]):
        assert sorted(trace[:2]) == ["left: call begins", f"right: {wait}"]
        assert trace[2:] == ["left: call returns", "left: throws", "caught: failed"]


def test_5_a_timeout_ends_a_wait_lets_a_call_return_and_rolls_back_an_atomic_scope(box):
    call = ["right: call begins", "right: call returns", "caught: timeout"]
    assert [trace for trace, _ in traces(box, "5-sleep", "5-receive", "5-call", "5-atomic")] == [
        ["right: sleeps", "caught: timeout"],
        ["right: receives", "caught: timeout"],
        call,
        [*call, "x: rolled back"],
    ]


def place_order(box, item, seconds=3600):
    daemon = serve(box, "order", "shipping", program=ORDER,
                   environment=[f"APPROVAL_SECONDS={seconds}"])
    daemon.start("order", "o-1", item)
    return daemon


def ledger(box):
    return [line.split()[0] for line in box.lines("ledger")]


def test_an_approved_order_is_shipped_by_a_child(box):
    daemon = place_order(box, "teapot")
    daemon.until_shown("o-1", waiting_for=["approval"], owner=None)
    daemon.until_dormant()
    daemon.send("o-1", "approval", "yes\n")
    assert daemon.result("o-1").startswith("shipped teapot, receipt ")
    assert sorted(ledger(box)) == ["charge", "reserve", "ship"]
    [child] = daemon.ids(type="shipping")
    assert daemon.show(child)["parent"] == "o-1"


@pytest.mark.parametrize("item, answer, reason", [
    ("teapot", "no", "refused"), ("teapot", None, "in time"), ("", "yes", "nothing to ship")])
def test_an_order_that_fails_is_refunded_and_released(box, item, answer, reason):
    daemon = place_order(box, item, 3600 if answer else 0)
    if answer:
        daemon.send("o-1", "approval", answer)
    assert reason in daemon.until_shown("o-1", status="failed")["reason"]
    assert sorted(ledger(box)[:2]) == ["charge", "reserve"]
    assert sorted(ledger(box)[2:]) == ["refund", "release"]


@pytest.mark.parametrize("program", [EXPERIMENTS, ORDER], ids=lambda program: program.name)
def test_the_config_beside_each_program_is_sound(box, program):
    box.run([ROUSED, "--check", "-c", program.with_name("c.conf")])
