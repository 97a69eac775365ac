"""A real PostgreSQL of our own, on loopback, and a relay that breaks connections to it."""

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

PASSWORD = "correct-horse-battery"  # of every role but the superuser, who comes through the Unix socket
CERTIFIED_NAME = "hub.test"

_ACCESS = "local all postgres trust\nhost all all 127.0.0.1/32 password\n"


def programs_folder():
    """None if PostgreSQL is not installed."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def documented_grants():
    page = Path(__file__).parents[2].joinpath("docs/team.md").read_text()
    return re.search(r"```sql\n(GRANT USAGE.*?)```", page, re.DOTALL)[1]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder, settings):
        self.folder = folder
        self.certificate = folder / "server.crt"
        self.process = None
        self._programs = programs_folder()
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": folder, **settings}
        self.port = _free_port()
        self._as_owner = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "LC_ALL": "C"}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def create(self):
        self._run(self._programs / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-sync")
        (self.folder / "data/pg_hba.conf").write_text(_ACCESS)
        if shutil.which("openssl"):
            request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
            names = f"subjectAltName=DNS:{CERTIFIED_NAME}"
            self._run("openssl", *request.split(), names, "-out", "server.crt", "-keyout", "server.key")
            (self.folder / "server.key").chmod(0o600)
            self._settings |= {"ssl": "on", "ssl_cert_file": "../server.crt", "ssl_key_file": "../server.key"}

    def start(self):
        options = [f"--{name}={value}" for name, value in (self._settings | {"port": self.port}).items()]
        with (self.folder / "log").open("ab") as log:
            command = [self._programs / "postgres", "-D", "data", *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        while True:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with suppress(psycopg.OperationalError):
                return self.connect().close()
            time.sleep(0.02)

    def crash(self):
        """Every process ends at once, with no checkpoint, so the next start has to recover."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def url(self, role, port=None, database="postgres"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def connect(self, database="postgres"):
        return psycopg.connect(self._superuser(), dbname=database, autocommit=True)

    def sql(self, statement, *values, database="postgres"):
        with self.connect(database) as connection:
            found = connection.execute(statement, values or None)
            return found.fetchall() if found.description else None

    def dump(self):
        return self._run(self._programs / "pg_dump", "--schema=atticd", self._superuser())

    def restore(self, dump):
        script = f"DROP SCHEMA atticd CASCADE;\n{dump}"
        self._run(self._programs / "psql", "-X1", "-vON_ERROR_STOP=1", self._superuser(), input=script)

    def _superuser(self):
        return f"host={self.folder} port={self.port} user=postgres dbname=postgres"

    def _run(self, *command, **options):
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **self._as_owner, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def running_cluster(**settings):
    # Not under TMPDIR, which the cluster's user may be unable to enter.
    with tempfile.TemporaryDirectory(prefix="atticd-hub-", dir="/tmp") as folder:
        cluster = Cluster(Path(folder), settings)
        try:
            cluster.create()
            cluster.start()
            yield cluster
        finally:
            cluster.crash()


def pooler_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def running_pooler(cluster):
    """Gives the port of a PgBouncer that hands each transaction to the next of a role's two connections."""
    port = _free_port()
    (cluster.folder / "roles.txt").write_text("".join(f'"{role}" "{PASSWORD}"\n' for role in ("red", "blue")))
    (cluster.folder / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={cluster.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = roles.txt\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
    )
    process = subprocess.Popen([pooler_program(), "-q", "pgbouncer.ini"], **cluster._as_owner)
    try:
        while True:
            assert process.poll() is None
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        yield port
    finally:
        process.kill()
        process.wait()


class Relay:
    """Passes connections on to a port. `tap(data)` sees what goes either way, and cuts by returning True."""

    def __init__(self, target_port):
        self.tap = lambda data: False
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            back = threading.Thread(target=self._pass_on, args=(far, near), daemon=True)
            back.start()
            self._pass_on(near, far)
            back.join()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not self.tap(data):
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
