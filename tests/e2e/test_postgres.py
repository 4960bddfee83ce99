"""Several machines on one PostgreSQL store. The rest of the suite runs on it too: see conftest."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate

import pytest

from harness import ROUSED, postgres, until

pytestmark = pytest.mark.skipif(not postgres.SHARED, reason="needs ROUSE_POSTGRES")

WAITS = 'rouse step one -- echo 1; rouse receive go; echo " $ROUSE_MACHINE"'


def machines(daemon):
    listed = map(json.loads, daemon.cli("machines", "--json").stdout.splitlines())
    return [(entry["machine"], entry["state"], entry["running"]) for entry in listed]


def test_daemons_that_start_together_make_the_schema_once(box):
    daemons = [box.configure(f"m{number}") for number in range(4)]
    for daemon in daemons:
        daemon.launch()
    for daemon in daemons:
        until(lambda: daemon.cli("health", status=None).stdout == "ok\n", "it to be healthy")
        assert "cannot" not in daemon.log()
    assert postgres.sql(box.store, "SELECT count(*) FROM rouse_version") == "1"


def test_a_machine_starts_signals_and_awaits_an_instance_that_runs_on_another(box):
    box.service("job", WAITS, unload_after="never")
    alpha, beta = box.daemon("alpha"), box.daemon("beta")
    alpha.cli("drain")
    alpha.start("job", "a")
    assert alpha.until_shown("a", status="idle")["owner"]["machine"] == "beta"
    assert machines(beta) == [("alpha", "draining", 0), ("beta", "up", 1)]
    waiting = alpha.client()
    waiting.post("wait", instance="a")
    alpha.send("a", "go", "hello")
    assert waiting.read().payload == b"1\nhello beta\n"


def test_a_drained_machines_work_goes_to_another(box):
    gate = box.gate()
    box.service("job", "rouse step held -- ./gate; rouse step after -- echo $ROUSE_MACHINE")
    alpha = box.daemon("alpha")
    alpha.start("job", "a")
    gate.reached()
    beta = box.daemon("beta")
    alpha.cli("drain")
    gate.open()
    assert alpha.result("a") == "beta\n"
    alpha.stop()
    assert [entry[:2] for entry in machines(beta)] == [("beta", "up")]


def test_a_full_machine_calls_on_another_and_one_with_room_does_not(box):
    gate = box.gate()
    box.service("job", "echo $ROUSE_MACHINE >>ran; rouse step held -- ./gate", max_workers=1,
                concurrency=2)
    alpha, _ = box.daemon("alpha"), box.daemon("beta")
    for count in (1, 2, 3):
        alpha.start("job")
        gate.reached(count)
    assert box.lines("ran") == ["alpha", "alpha", "beta"]


def test_a_pinned_instance_is_woken_on_its_own_machine(box):
    box.service("job", "rouse dir >/dev/null;" + WAITS)
    alpha, beta = box.daemon("alpha"), box.daemon("beta")
    alpha.until_unloaded(alpha.start("job", "a"))
    beta.send("a", "go", "x")
    assert beta.result("a") == "1\nx alpha\n"


def test_a_machine_leaves_alone_a_type_that_it_does_not_have(box):
    alpha = box.daemon("alpha")
    box.service("job", "echo $ROUSE_MACHINE")
    beta = box.daemon("beta")
    beta.cli("drain")
    beta.start("job", "a")
    until(lambda: alpha.status()["unresolved"], "alpha to hear of it")
    beta.cli("drain", "--off")
    assert alpha.result("a") == "beta\n"


def test_two_daemons_with_one_name_are_reported_and_keep_their_own_work(box):
    box.service("job", WAITS, unload_after="never")
    first = box.daemon("alpha", lease="6s")
    first.start("job", "a")
    owner = first.until_shown("a", status="idle")["owner"]["id"]
    second = box.configure("second", lease="6s")
    second.settings["machine"] = "alpha"
    second.up()
    for daemon in (first, second):
        assert daemon.until_health("degraded") == ["another live daemon has this machine's name"]
    assert second.show("a")["owner"]["id"] == owner
    second.stop()
    first.until_health("ok")


def test_a_namesake_elsewhere_counts_only_once_it_is_seen_again(box):
    daemon = box.daemon(lease="300ms")
    postgres.sql(box.store, "INSERT INTO machines VALUES ('far', 'alpha', 'elsewhere 1.1', '1', 0,"
                            " 0, 0, 'postgresql', 1e15)")
    seen = {""}
    last = "SELECT max(seen) FROM machines"
    until(lambda: seen.add(postgres.sql(box.store, last)) or len(seen) > 3)
    assert daemon.health()["status"] == "ok"
    postgres.sql(box.store, "UPDATE machines SET seen = 1 WHERE host = 'far'")
    daemon.until_health("degraded")


def test_a_killed_machine_is_lost_until_it_comes_back(box):
    alpha, beta = box.daemon("alpha"), box.daemon("beta")
    beta.kill()
    until(lambda: machines(alpha) == [("alpha", "up", 0), ("beta", "lost", 0)])
    beta.up()
    until(lambda: machines(alpha) == [("alpha", "up", 0), ("beta", "up", 0)])
    assert beta.health()["status"] == "ok"
    assert alpha.cli("machines").stdout.split()[:2] == ["MACHINE", "STATE"]


@pytest.mark.parametrize("change, words", [
    ("UPDATE rouse_version SET version = 99", "from a newer Rouse"),
    ("DROP TABLE rouse_version", "another program's tables")])
def test_a_schema_that_is_not_this_rouses_is_refused(box, change, words):
    daemon = box.daemon()
    daemon.stop()
    postgres.sql(box.store, change)
    assert words in box.run([ROUSED, "-c", daemon.config], status=2).stderr


def test_a_schema_that_vanishes_is_not_replaced_by_an_empty_one(box):
    daemon, schema = box.daemon(), box.store.rpartition("=")[2]
    postgres.sql(box.store, f"ALTER SCHEMA {schema} RENAME TO {schema}_away")
    until(lambda: "there is no store" in "".join(daemon.until_health("down")))
    postgres.sql(box.store, f"ALTER SCHEMA {schema}_away RENAME TO {schema}")
    daemon.until_health("ok")


def test_a_store_is_copied_to_postgresql_and_back_and_goes_on(box):
    box.service("job", "rouse label team=é; rouse set v 1; rouse bind $ROUSE_INSTANCE;"
                       "rouse dir >/dev/null; echo logged >&2;" + WAITS, max_instances=5)
    uri, first, last = box.store, str(box.path / "rouse.db"), str(box.path / "back.db")
    box.store = first
    daemon = box.daemon(folders_dir=box.path / "folders")
    for instance in "abc":
        daemon.start("job", instance, b"\0\xff" * 100000)
        daemon.until_unloaded(instance)
        daemon.send(instance, "other", dedupe="d")
    assert "is using the store" in box.run([ROUSED, "--copy-store", first, uri], status=5).stderr

    for instance, source, target in (("a", first, uri), ("b", uri, last)):
        before = daemon.show("c"), daemon.history("c")
        daemon.stop()
        assert "instances: verified" in box.run([ROUSED, "--copy-store", source, target]).stderr
        assert "not empty" in box.run([ROUSED, "--copy-store", source, target], status=5).stderr
        box.store = daemon.settings["store"] = target
        daemon.up()
        assert (daemon.show("c"), daemon.history("c")) == before
        daemon.send(instance, "go", "x")
        assert daemon.result(instance) == "1\nx alpha\n"
        daemon.until_unloaded(daemon.start("job"))


def test_a_copy_from_a_store_that_is_not_there_makes_none(box):
    box.run([ROUSED, "--copy-store", "missing.db", box.store], status=2)
    assert "no store" in box.run([ROUSED, "--copy-store", box.store, "new.db"], status=2).stderr
    assert not list(box.path.glob("*.db"))


def test_both_schemas_have_the_same_columns_and_the_copy_leaves_out_no_table(box):
    box.service("job", "true")
    uri, box.store = box.store, str(box.path / "rouse.db")
    daemon = box.daemon()
    daemon.result(daemon.start("job"))
    daemon.stop()
    report = box.run([ROUSED, "--copy-store", box.store, uri]).stderr
    with closing(sqlite3.connect(box.store)) as store:
        tables = {name for name, in store.execute("SELECT tbl_name FROM sqlite_schema")}
        for table in tables - {"probe", "sqlite_sequence"}:
            columns = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
            theirs = postgres.sql(uri, "SELECT attname FROM pg_attribute WHERE attnum > 0"
                                       f" AND attrelid = '{table}'::regclass ORDER BY attnum")
            assert columns == theirs.split()
            assert table == "machines" or f"{table}: verified" in report


def test_a_schema_that_was_dropped_is_made_anew_only_when_asked_for(box):
    daemon = box.daemon()
    daemon.stop()
    schema = box.store.rpartition("schema=")[2]
    postgres.sql(box.store, f'DROP SCHEMA "{schema}" CASCADE')
    assert "--new-store" in box.run([ROUSED, "-c", daemon.config], 2).stderr
    box.run([ROUSED, "-c", daemon.config, "--new-store"])
    assert "already" in box.run([ROUSED, "-c", daemon.config, "--new-store"], 5).stderr
    daemon.up().until_health("ok")


def test_machines_that_race_for_a_key_never_have_more_holders_than_slots(box):
    box.script("work.sh", 'echo 1 >>holders; sleep 0.03; echo -1 >>holders')
    box.service("whole", "rouse step work -- ./work.sh", lock_group="shared")
    box.service("part", "rouse scope s --lock k --slots 2 -- rouse step work -- ./work.sh",
                lock_group="shared")
    daemons = [box.daemon("alpha"), box.daemon("beta")]

    def start_and_wait(number):
        words = ["whole", "--lock", "k", "--slots", 2] if number % 4 < 2 else ["part"]
        daemons[number % 2].cli("start", *words, "--wait")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(start_and_wait, range(16)))
    changes = [int(line) for line in box.lines("holders")]
    assert len(changes) == 32 and max(accumulate(changes)) <= 2
    assert daemons[0].call("locks", key="k").json()["locks"] == []


def test_an_ask_repeated_on_another_machine_gets_the_same_reply(box):
    box.service("counter", """
        for count in 1 2 3; do rouse receive next; rouse reply --data "$count"; done""")
    alpha, beta = box.daemon("alpha"), box.daemon("beta")
    alpha.start("counter", "c")

    def ask(daemon, key):
        return daemon.cli("ask", "c", "next", "--dedupe", key).stdout

    assert [ask(alpha, "first"), ask(beta, "first")] == ["1", "1"]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, [alpha, beta], ["second"] * 2)) == ["2", "2"]
    assert [ask(beta, "third"), ask(alpha, "third"), ask(beta, "first")] == ["3", "3", "1"]
