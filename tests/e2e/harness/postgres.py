"""A private PostgreSQL cluster. As a program, it runs a command with one at ROUSE_POSTGRES.

ROUSE_POSTGRES_BIN names the folder of another version's programs. ROUSE_POSTGRES_SCRATCH names the
folder in which clusters are made, which needs room for 2 GiB.
"""

import contextlib
import glob
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, Optional

PATIENCE = 60
SHARED = os.environ.get("ROUSE_POSTGRES")  # the URI of a database that has room for many schemas
SCRATCH = os.environ.get("ROUSE_POSTGRES_SCRATCH", "/tmp")
QUICK = {"fsync": "off", "full_page_writes": "off"}


def program(name: str) -> str:
    installed = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    folder = os.environ.get("ROUSE_POSTGRES_BIN") or (installed[-1] if installed else "")
    return os.path.join(folder, name)


def psql(uri: str) -> list[str]:
    """The command for a store's URI."""
    database, _, schema = uri.partition("&schema=")
    return [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1",
            database + (f"&options=-csearch_path%3D{schema}" if schema else "")]


def sql(uri: str, text: str) -> str:
    done = subprocess.run(psql(uri), input=text, text=True, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.contextmanager
def locked(uri: str, statement: str = "LOCK receipts IN EXCLUSIVE MODE") -> Iterator[None]:
    """Holds a transaction open after the statement. By default no daemon can commit a write."""
    with subprocess.Popen(psql(uri), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as session:
        assert session.stdin and session.stdout
        print(f"BEGIN; {statement}; SELECT 'held';", file=session.stdin, flush=True)
        assert "held\n" in session.stdout
        yield


def unprivileged() -> dict[str, Any]:
    """Options for Popen: the server will not run as root."""
    nobody = pwd.getpwnam("nobody")
    return {} if os.geteuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid,
                                    "extra_groups": []}


class Cluster:
    """Has the database `rouse`, owned by the role `rouse`, which is no superuser. The role `locked`
    needs a password; the others do not. Unless `settings` say so, it has only a Unix socket.
    With a `primary`, it begins as that one's standby."""

    def __init__(self, prefix: tuple[str, ...] = (), primary: Optional["Cluster"] = None,
                 **settings: Any):
        self.path = Path(tempfile.mkdtemp(prefix="rouse-pg-", dir=SCRATCH))
        self.path.chmod(0o755)
        self.data = self.path / "data"
        self.prefix, self.primary = prefix, primary
        self.settings = {"listen_addresses": "", "unix_socket_directories": self.path,
                         "dynamic_shared_memory_type": "mmap", **settings}
        where = (f"port={settings['port']}&" if "port" in settings else "") + f"host={self.path}"
        self.uri = f"postgresql://rouse@/rouse?{where}"
        self.admin = f"postgresql://admin@/postgres?{where}"
        self.process: Optional["subprocess.Popen[bytes]"] = None

    def __enter__(self) -> "Cluster":
        if account := unprivileged():
            os.chown(self.path, account["user"], account["group"])
        if self.primary:
            self.follow(self.primary)
            return self
        subprocess.run([program("initdb"), "--no-sync", "-A", "trust", "-U", "admin", "-E", "UTF8",
                        "--locale", "C", self.data],
                       check=True, stdout=subprocess.DEVNULL, cwd="/", **account)
        (self.data / "pg_hba.conf").write_text(
            "local all locked md5\nlocal all all trust\nhost all rouse samenet trust\n"
            "local replication admin trust\n")
        self.start()
        sql(self.admin, "CREATE ROLE rouse LOGIN; CREATE DATABASE rouse OWNER rouse;")
        return self

    def follow(self, primary: "Cluster") -> None:
        """Drops what it has, and starts as a standby that each commit of `primary` waits for."""
        shutil.rmtree(self.data, ignore_errors=True)
        primary.wait_for_standbys("*")
        subprocess.run([program("pg_basebackup"), "--no-sync", "--no-manifest", "--checkpoint=fast",
                        "--write-recovery-conf", "-d", primary.admin, "-D", self.data],
                       check=True, cwd="/", timeout=PATIENCE, **unprivileged())
        self.start()

    def wait_for_standbys(self, names: str) -> None:
        sql(self.admin,
            f"ALTER SYSTEM SET synchronous_standby_names = '{names}'; SELECT pg_reload_conf()")

    def start(self) -> None:
        settings = [f"--{key}={value}" for key, value in self.settings.items()]
        account = unprivileged()
        become = ["setpriv", f"--reuid={account['user']}", f"--regid={account['group']}",
                  "--clear-groups"] if account else []
        deadline = time.monotonic() + PATIENCE
        while subprocess.run([program("pg_isready"), "-q", "-d", self.admin]).returncode:
            assert time.monotonic() < deadline, self.log()
            # After a crash it refuses to start until the last of its old processes has gone.
            if not self.process or self.process.poll() is not None:
                with (self.path / "log").open("ab") as log:
                    self.process = subprocess.Popen(
                        [*self.prefix, *become, program("postgres"), f"-D{self.data}", *settings],
                        stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/")
            time.sleep(0.02)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGQUIT is a crash: nothing is written out, and the next start recovers."""
        if self.process:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
        self.process = None

    def log(self) -> str:
        return (self.path / "log").read_text(errors="replace")

    def __exit__(self, *_: Any) -> None:
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.path)


def durable_cluster(folder: Path) -> Cluster:
    """With its data in that folder and its default settings, so every commit is synced."""
    cluster = Cluster()
    cluster.data = folder / "postgres"
    cluster.data.mkdir()
    folder.chmod(0o711)
    if account := unprivileged():
        os.chown(cluster.data, account["user"], account["group"])
    return cluster


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Cluster((), None, **QUICK, max_connections=200) as cluster:
        return subprocess.run(sys.argv[1:],
                              env={**os.environ, "ROUSE_POSTGRES": cluster.uri}).returncode


if __name__ == "__main__":
    sys.exit(main())
