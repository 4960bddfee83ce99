"""PostgreSQL servers as they are run in the field: replicated, hung, published and locked down."""

import os
import signal

import pytest

from harness import Refused, postgres, until
from harness.neighbour import Payment

pytestmark = pytest.mark.skipif(not postgres.SHARED, reason="needs ROUSE_POSTGRES")

WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
FIND = "SELECT id FROM rouse.instances WHERE id = 'a'"


@pytest.fixture(scope="module")
def own_cluster():
    with postgres.Cluster((), **postgres.QUICK, wal_level="logical",
                          client_min_messages="error") as own:
        yield own


@pytest.fixture
def cluster(own_cluster, box):
    """With a new database, which is the box's store."""
    own_cluster.wait_for_standbys("")
    postgres.sql(own_cluster.admin,
                 "DROP DATABASE rouse (FORCE); CREATE DATABASE rouse OWNER rouse")
    box.store = f"{own_cluster.uri}&schema=rouse"
    box.service("job", "echo done")
    yield own_cluster
    box.spare([own_cluster.process.pid])


def as_admin(cluster, text):
    return postgres.sql(cluster.uri.replace("rouse@", "admin@"), text)


def drained(box, machine, **settings):
    """A daemon that writes only what it is asked to, and its lease."""
    daemon = box.daemon(machine, **settings)
    daemon.call("drain")
    daemon.start("job", machine)  # the writes that a drain sets off come before this
    return daemon


def lose_standby(cluster):
    cluster.wait_for_standbys("absent")
    until(lambda: postgres.sql(cluster.admin, "SHOW synchronous_standby_names") == "absent",
          "the server to reload")


def until_a_commit_waits(cluster, other_than=""):
    """Returns the server's process."""
    return until(lambda: postgres.sql(cluster.admin,
                                      f"SELECT pid {WAITING} AND pid::text <> '{other_than}'"),
                 "a commit to wait for the standby")


@pytest.mark.parametrize("how", ["restart", "cancel", "terminate"])
def test_a_start_whose_wait_for_the_standby_is_cut_short_survives_a_fail_over(cluster, box, how):
    with postgres.Cluster((), cluster, **postgres.QUICK) as standby:
        box.store = f"{cluster.uri},{standby.path}"
        daemon = drained(box, "alpha", lease="10m")
        standby.stop(signal.SIGQUIT)
        client = daemon.client()
        client.post("start", type="job", instance="a")
        first = until_a_commit_waits(cluster)
        if how == "restart":
            cluster.stop()
            cluster.start()
        else:
            postgres.sql(cluster.admin, f"SELECT pg_{how}_backend({first})")
        until_a_commit_waits(cluster, other_than=first)

        cluster.stop(signal.SIGQUIT)
        try:
            standby.start()
            standby.wait_for_standbys("")
            postgres.sql(standby.admin, "SELECT pg_promote()")
            assert client.read()["instance"] == "a"
            assert as_admin(standby, FIND) == "a"
            daemon.stop()
        finally:
            cluster.start()


@pytest.mark.parametrize("op, fields", [
    ("start", {"type": "job", "instance": "b"}),
    ("send", {"instance": "a", "name": "go", "dedupe": "once"})])
def test_a_repeat_waits_for_the_standby_though_it_changes_nothing(cluster, box, op, fields):
    """What it repeats may have come through another machine, and not be on the standby yet."""
    daemon = drained(box, "alpha", lease="10m")
    daemon.start("job", "a")
    daemon.call(op, **fields)
    lose_standby(cluster)
    repeat = daemon.client()
    repeat.post(op, **fields)
    until_a_commit_waits(cluster)
    cluster.wait_for_standbys("")
    assert "error" not in repeat.read()


def test_an_absent_standby_is_named_and_ties_up_one_connection(cluster, box):
    daemon = drained(box, "alpha", lease="1s")
    lose_standby(cluster)
    with pytest.raises(Refused, match="synchronous standby"):
        daemon.start("job", "a")
    until(lambda: "is waiting for a synchronous standby" in str(daemon.until_health("down")),
          "health to name the standby")
    assert postgres.sql(cluster.admin, f"SELECT count(*) {WAITING}") == "1"
    cluster.wait_for_standbys("")
    daemon.until_health("degraded")  # by the drain alone
    daemon.start("job", "b")


def test_a_hung_server_process_is_given_up_for_a_new_connection(cluster, box):
    daemon = drained(box, "alpha", lease="6s")

    def stop_it_between_transactions():
        pid = postgres.sql(cluster.admin,
                           "SELECT pid FROM pg_stat_activity WHERE usename = 'rouse'")
        os.kill(int(pid), signal.SIGSTOP)
        if postgres.sql(cluster.admin,
                        f"SELECT state FROM pg_stat_activity WHERE pid = {pid}") == "idle":
            return int(pid)
        return os.kill(int(pid), signal.SIGCONT)

    hung = until(stop_it_between_transactions, "the server's process to be idle")
    try:
        assert "has not answered for 2 s" in daemon.cli("start", "job", status=3).stderr
        daemon.until_health("degraded")  # by the drain alone
        daemon.start("job", "b")
        assert sorted(daemon.ids()) == ["alpha", "b"]
    finally:
        os.kill(hung, signal.SIGCONT)


def test_every_table_can_be_in_a_publication(cluster, box):
    as_admin(cluster, "CREATE PUBLICATION everything FOR ALL TABLES")
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "done\n"
    assert as_admin(cluster, """
        SELECT relname FROM pg_class WHERE relnamespace = 'rouse'::regnamespace AND relkind = 'r'
        AND relreplident <> 'f' AND oid NOT IN (SELECT indrelid FROM pg_index WHERE indisprimary)
    """) == ""


def test_a_role_that_may_not_end_sessions_works_and_is_warned_once(cluster, box):
    as_admin(cluster, "REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC")
    daemon = box.daemon()
    assert daemon.result(daemon.start("job")) == "done\n"
    assert daemon.log().count("may not call pg_terminate_backend") == 1
    assert "cannot" not in daemon.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_host_does_not_look_for_libpqs_files_in_roots_home(cluster, box):
    """This file would send the host to another database, if it were found."""
    box.path.chmod(0o755)
    box.services.clear()
    (box.path / ".pg_service.conf").write_text("[rouse]\ndbname=of_root\n")
    (box.path / "pg_service.conf").write_text("[rouse]\ndbname=rouse\n")
    box.store = f"postgresql://rouse@?service=rouse&host={cluster.path}"
    daemon = box.configure(user="nobody")
    daemon.up(env={"HOME": str(box.path), "PGSYSCONFDIR": str(box.path)})
    assert daemon.health()["problems"] == []


def test_a_payload_that_takes_most_of_a_lease_to_store_costs_a_neighbour_nothing(cluster, box):
    payment = Payment(box)
    daemon = box.daemon(lease="4s")
    payment.begin(daemon)
    as_admin(cluster, """
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(3.2); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT ON rouse.inputs
            FOR EACH ROW EXECUTE FUNCTION dawdle()""")
    daemon.start("job", "large", os.urandom(16 << 20), after=86_400_000)
    assert daemon.show("large")["input_size"] == 16 << 20
    payment.finish(daemon)
