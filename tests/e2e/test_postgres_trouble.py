"""A PostgreSQL server that refuses, goes away, or is behind a pooler."""

import contextlib
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import ROUSED, Refused, postgres, until

pytestmark = pytest.mark.skipif(not postgres.SHARED, reason="needs ROUSE_POSTGRES")

SOCKET = ".s.PGSQL.5432"
SERVER = (postgres.SHARED or "").rpartition("host=")[2]
SECRET = "hunter2"


class Relay:
    """Passes connections on to the server, and once drops one that carries `cut` either way."""

    def __init__(self, box):
        self.cut, self.cuts, self.pairs, self.open = None, 0, {}, True
        self.bytes_per_second = None
        self.server = box.store.partition("host=")[2].partition("&")[0]
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(box.path / SOCKET))
        self.listener.listen()
        box.store = box.store.replace(self.server, str(box.path))
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        while self.open:
            for source in select.select([self.listener, *self.pairs], [], [], 0.05)[0]:
                if source is self.listener:
                    near, far = source.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(f"{self.server}/{SOCKET}")
                    self.pairs.update({near: far, far: near})
                elif source in self.pairs:
                    self.forward(source)

    def forward(self, source):
        with contextlib.suppress(OSError):
            data = source.recv(1 << 20)
            if self.bytes_per_second:
                time.sleep(len(data) / self.bytes_per_second)
            if self.cut and all(part in data for part in self.cut):
                self.cut, self.cuts = None, self.cuts + 1
            elif data:
                return self.pairs[source].sendall(data)
        other = self.pairs.pop(source)
        self.pairs.pop(other).close()
        other.close()

    def close(self):
        self.open = False
        self.thread.join()
        for end in (self.listener, *self.pairs):
            end.close()


@pytest.fixture
def relay(box):
    with contextlib.closing(Relay(box)) as opened:
        yield opened
        for daemon in box.daemons:
            daemon.stop()


@pytest.mark.parametrize("cut", [[b"the message"], [b"INSERT 0 1", b"UPDATE 1", b"COMMIT"]],
                         ids=["on the way there", "on the way back"])
def test_a_commit_whose_connection_drops_is_settled_before_the_answer(box, relay, cut):
    box.service("job", "rouse receive never")
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a"))
    daemon.until_dormant()
    relay.cut = cut
    daemon.send("a", "note", "the message")
    assert (relay.cuts, daemon.show("a")["unread"]) == (1, 1)
    assert "cannot" not in daemon.log()


def test_a_hint_that_goes_down_with_the_connection_still_wakes_the_instance(box, relay):
    box.service("job", "rouse receive go", unload_after="never")
    alpha = box.daemon("alpha")
    alpha.until_shown(alpha.start("job", "a"), status="idle")
    box.store = box.store.replace(f"host={box.path}", f"host={SERVER}")
    beta = box.daemon("beta")
    relay.cut = [box.store.rpartition("=")[2].encode() + b"\0+"]
    beta.send("a", "go", "woken")
    assert beta.result("a") == "woken"
    assert relay.cuts == 1


@pytest.fixture
def pooler():
    """PgBouncer in transaction mode, with fewer connections than it will have clients."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("needs PgBouncer")
    folder = Path(SERVER) / f"pooler-{os.getpid()}"
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "ini").write_text(
        f"[databases]\nrouse = host={SERVER} user=rouse\n[pgbouncer]\nunix_socket_dir = {folder}\n"
        "listen_port = 5432\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        "server_round_robin = 1\n")
    with subprocess.Popen([program, "-q", folder / "ini"], **postgres.unprivileged()) as process:
        until((folder / SOCKET).exists, "PgBouncer to listen")
        yield str(folder)
        process.kill()
    shutil.rmtree(folder)


def test_behind_a_pooler_in_transaction_mode_the_poll_does_the_waking(pooler, box):
    box.store = box.store.replace(SERVER, pooler)
    box.service("job", "rouse step one -- echo 1; rouse receive go", unload_after="never")
    daemons = [box.daemon(name, detection_period="100ms") for name in ("alpha", "beta", "gamma")]
    for number, daemon in enumerate(daemons * 2):
        instance = daemon.start("job")
        daemon.until_shown(instance, status="idle")
        daemons[(number + 1) % 3].send(instance, "go", "woken")
        assert daemons[(number + 2) % 3].result(instance) == "1\nwoken"
    assert "cannot" not in box.logs()


@pytest.fixture(scope="module")
def cluster():
    with postgres.Cluster((), **postgres.QUICK) as own:
        yield own


def test_each_refusal_has_its_own_message_and_the_daemon_outlasts_them(cluster, box):
    box.store = f"postgresql://locked:{SECRET}@/later?host={cluster.path}"
    box.service("job", "env; rouse receive go")
    postgres.sql(cluster.admin, "CREATE ROLE locked LOGIN PASSWORD 'other'")
    cluster.stop()
    daemon = box.daemon(lease="4s")

    def until_trouble(words):
        until(lambda: words in "".join(daemon.until_health("down")), f"health to say {words}")
        assert SECRET not in json_of(daemon)

    until_trouble("Is the server running")
    with pytest.raises(Refused, match="Is the server running"):
        daemon.start("job")
    cluster.start()
    until_trouble("password authentication failed")
    postgres.sql(cluster.admin, f"ALTER ROLE locked PASSWORD '{SECRET}'")
    until_trouble('database "later" does not exist')
    postgres.sql(cluster.admin, "CREATE DATABASE later")
    until_trouble("permission denied for database")
    postgres.sql(cluster.admin, "GRANT CREATE ON DATABASE later TO locked")
    daemon.until_health("ok")
    daemon.until_unloaded(daemon.start("job", "a"))

    cluster.stop(signal.SIGQUIT)
    (cluster.data / "standby.signal").touch()
    cluster.start()
    until_trouble("read-only")
    postgres.sql(cluster.admin, "SELECT pg_promote()")
    daemon.until_health("ok")
    daemon.send("a", "go")
    assert "ROUSE_INSTANCE=a" in daemon.result("a")
    assert SECRET not in daemon.result("a") + daemon.log() + json_of(daemon)
    box.spare([cluster.process.pid])


def json_of(daemon):
    return str([daemon.status(), daemon.health()])


@pytest.mark.parametrize("uri", [
    "postgresql://me:{0}@{0}@/db", "postgresql://me:{0}/{0}@/db", "postgresql://me:{0}%{0}@/db",
    "postgresql:///db?password={0}&{0}", "postgresql:///db?password={0}&nonsense=1",
    "postgresql:///db?pass%77ord={0}", "postgresql://me:{0}@[/db", "postgress://me:{0}@/db"])
def test_a_mistyped_uri_is_refused_without_its_password(box, uri):
    daemon = box.configure(store=uri.format(SECRET))
    for command in (["-c", daemon.config], ["--copy-store", uri.format(SECRET), "new.db"]):
        said = box.run([ROUSED, *command], status=2).stderr
        assert "URI" in said and SECRET not in said


def test_a_reload_that_changes_the_store_is_refused_without_its_password(box):
    daemon = box.daemon()
    daemon.settings["store"] = f"{box.store}&password={SECRET}"
    daemon.write_config()
    said = daemon.cli("reload", status=2).stderr
    assert "password=***" in said and SECRET not in said + daemon.log()


def test_a_payload_may_be_on_its_way_for_longer_than_a_transaction_may_be_idle(box):
    # On the shared server, another test's daemon would take this one for frozen and evict it.
    with postgres.Cluster(**postgres.QUICK) as cluster:
        box.use_postgres(cluster.uri)
        with contextlib.closing(Relay(box)) as relay:
            box.service("job", "true")
            daemon = box.daemon(lease="4s")
            daemon.call("drain")
            daemon.start("job", "small")
            relay.bytes_per_second = 3 << 20
            daemon.start("job", "large", bytes(4 << 20))
            assert daemon.show("large")["input_size"] == 4 << 20
            daemon.stop()
