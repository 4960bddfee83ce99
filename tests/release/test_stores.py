"""A store that release 1.0 wrote opens whole under today's daemon, and its instances finish."""

import pytest

import kept
import released
from cases import CASES, SCHEDULE, WAITS, plan
from harness import postgres, until


@pytest.fixture(params=kept.BACKENDS)
def backend(request):
    if request.param == "postgres" and not postgres.SHARED:
        pytest.skip("there is no PostgreSQL cluster")
    return request.param


def known(now, then):
    """`now` without the fields that `then` lacks."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known, now, then))
    return now


@pytest.mark.parametrize("language", released.LANGUAGES)
def test_every_instance_reads_as_it_did(box, backend, language):
    kept.restore(box, backend, language)
    now, then = kept.read(box.daemon()), kept.reading(backend, language)
    assert list(now) == list(then) and set(CASES) < set(then)
    for name, was in then.items():
        assert now[name]["show"]["labels"] == was["show"]["labels"], name
        for part in ("show", "list", "logs", "variables"):
            assert known(now[name][part], was[part]) == was[part], name
        for part in ("history", "events"):
            # New rows may stand anywhere, but the old ones keep their order.
            rows = iter(now[name][part])
            for old in was[part]:
                assert any(known(row, old) == old for row in rows), (name, old, now[name][part])


@pytest.mark.parametrize("language, library", [
    *[(language, "today") for language in released.LANGUAGES],
    *[(language, "1.0") for language in released.LANGUAGES if language != "script"],
])
def test_every_instance_finishes_and_no_recorded_step_runs_again(box, backend, language, library):
    kept.restore(box, backend, language)
    then = kept.reading(backend, language)
    [child] = [name for name in then if then[name]["show"]["parent"] == "call"]
    [scheduled] = [name for name in then if then[name]["show"]["schedule"]]
    for name in then:
        (box.path / f"{name}.trace").write_text("go\n")
    released.declare(box, language, todays_library=library == "today", schedules=[SCHEDULE])
    daemon = box.daemon()

    assert daemon.send("unread", "early", "again", dedupe="early-1")["duplicate"]
    by_key = daemon.call("send", type="flow", key="receive", name="noise", dedupe="by-key")
    assert (by_key["instance"], by_key["duplicate"]) == ("receive", True)
    assert daemon.call("send", type="flow", key="sleep", name="noise")["instance"] == "sleep"
    assert daemon.ids(labels={"case": "race"}) == ["race"]

    daemon.start("flow", "later", plan(WAITS))
    daemon.until_shown("cut-off-once", suspension="in_doubt")
    daemon.cli("wake", child)
    for name, case in CASES.items():
        for command, *words in case.moves:
            daemon.cli(command, name, *words)

    endings = {}
    for name in CASES:
        until(lambda: daemon.show(name)["status"] not in ("idle", "executing"), f"{name} to end")
        reply = daemon.call("wait", instance=name)
        result = reply.payload.decode().strip(' "') if reply["status"] == "completed" else ""
        endings[name] = (reply["status"], result, sorted(box.lines(f"{name}.trace")[1:]))
    assert endings == {name: (case.ending, case.result, sorted(case.trace))
                       for name, case in CASES.items()}
    assert box.lines(f"{child}.trace") == ["go"]
    assert daemon.show("unread")["labels"]["second"] == "2"

    # The schedule still knows its unfinished instance, and starts the next only after that one.
    assert daemon.ids() == [*then, "later"]
    daemon.send(scheduled, "go")
    assert daemon.result(scheduled) == "done"
    assert box.lines(f"{scheduled}.trace") == ["go", "last"]
    until(lambda: len(daemon.ids()) > len(then) + 1, "the schedule's next instance")
