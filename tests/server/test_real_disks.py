"""A real power cut and a real full disk, on ext4 in a file of the test's own."""

import fcntl
import os
import random
import shutil
import struct
import subprocess
import sys
from contextlib import suppress

import pytest
import redis

from support.decoding import files_holding
from support.server import Server, atticd, running, wait_until
from support.writers import RESTLESS, Writers

pytestmark = [
    pytest.mark.soak,
    pytest.mark.timeout(900),
    pytest.mark.skipif(
        sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("mkfs.ext4"),
        reason="a loop mount needs Linux, root and mkfs.ext4",
    ),
]

EXT4_IOC_SHUTDOWN = 0x8004587D
EXT4_GOING_FLAGS_NOLOGFLUSH = 2

NO_COMMIT_REACHES_THE_DISK = """
from atticd.engine import disk
disk.Disk.appender = disk.Disk.edit
real_sync = disk.File.sync
disk.File.sync = lambda file: file.read(4096, 1024).count(0) < 1024 or real_sync(file)
"""


class Volume:
    def __init__(self, parent):
        self.image, self.path = parent / "image", parent / "mounted"
        self.path.mkdir()

    def make(self, mib):
        subprocess.run(["mkfs.ext4", "-q", "-m", "0", "-b", "4096", self.image, f"{mib}M"], check=True)
        self.mount()

    def mount(self, options="loop"):
        subprocess.run(["mount", "-o", options, self.image, self.path], check=True)

    def unmount(self):
        """The server's children take a moment to end."""
        wait_until(lambda: subprocess.run(["umount", self.path], capture_output=True).returncode == 0)

    def cut_power(self):
        """The file system stops at once, and writes neither its data nor its journal."""
        assert self.path.is_mount()
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", EXT4_GOING_FLAGS_NOLOGFLUSH))
        finally:
            os.close(descriptor)

    def server(self, **options):
        server = Server(self.path / "store", **options)
        server._log = self.path.with_name("server.log")
        return server

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))


@pytest.fixture
def volume(store_folder):
    yield (volume := Volume(store_folder.parent))
    if volume.path.is_mount():
        volume.unmount()


def cut_power_under_writers(volume, prelude, rounds):
    volume.make(256)
    server, writers, chance = volume.server(prelude=prelude), Writers(8), random.Random(0)
    try:
        server.start()
        for _ in range(rounds):
            with writers.writing(server, chance.randrange(50, 1000)):
                volume.cut_power()
                server.process.wait(60)  # its next sync fails
            server.kill()
            volume.unmount()
            volume.mount()
            writers.check(server.start())
    finally:
        server.kill()
    assert atticd("verify", "--dir", server.folder).returncode == 0


@pytest.mark.parametrize("prelude", ["", RESTLESS], ids=["as shipped", "compacting"])
def test_a_power_cut_loses_nothing_that_was_acknowledged(volume, prelude):
    cut_power_under_writers(volume, prelude, rounds=10)


def test_the_same_power_cut_does_lose_writes_that_are_not_synced(volume):
    with pytest.raises(AssertionError, match=r"was told of|is damaged"):
        cut_power_under_writers(volume, NO_COMMIT_REACHES_THE_DISK, rounds=1)


def add_notes_until_refused(client):
    chance, ids = random.Random(0), []
    while True:
        text = f"zebra{len(ids)}x {chance.randbytes(20_000).hex()}"
        try:
            ids.append(client.execute_command("NOTE", "ADD", "user", text))
        except redis.ResponseError as error:
            assert "the disk is full, so nothing was written" in str(error)
            return ids


def accepts(client):
    with suppress(redis.ResponseError):
        return client.set("key", bytes(100_000))


def test_a_disk_that_another_program_fills(volume):
    volume.make(64)
    with running(volume.server()) as server:
        client = server.redis()
        client.execute_command("FACT", "SET", "user/rule", "kept")
        secret = client.execute_command("NOTE", "ADD", "user", "zebrafish")
        volume.fill()
        ids = add_notes_until_refused(client)
        assert client.info()["disk_full"] == 1
        assert client.execute_command("FACT", "GET", "user/rule") == b"kept"
        assert client.execute_command("SEARCH", "zebra0x")

        volume.fill()
        assert client.execute_command("FORGET", "NOTE", secret) == 1
        assert client.execute_command("COMPACT")
        assert not files_holding(server.folder, "zebrafish")

        for end in (server.kill, server.stop):
            end()
            volume.fill()
            client = server.start().redis()
            assert len(client.execute_command("LATEST", "user", "COUNT", 10_000)) == len(ids)
        (volume.path / "filler").unlink()
        wait_until(lambda: accepts(client))
        assert client.info()["disk_full"] == 0


KEEP_FULL = """
import os, sys, time
filler = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
while True:
    try:
        os.write(filler, bytes(4096))
    except OSError:
        time.sleep(float(sys.argv[2]))
"""


@pytest.mark.parametrize("pause_seconds", [0.02, 0])
def test_a_disk_that_another_program_keeps_full(volume, pause_seconds):
    volume.make(64)
    with running(volume.server()) as server:
        secret = server.redis().execute_command("NOTE", "ADD", "user", "zebrafish").decode()
        volume.fill()
        with subprocess.Popen(
            [sys.executable, "-c", KEEP_FULL, volume.path / "filler", str(pause_seconds)]
        ) as filler:
            try:
                result = atticd("forget", "note", secret, "--yes", "--dir", server.folder)
            finally:
                filler.kill()
        if result.returncode:
            assert not pause_seconds and "the erasure is pending" in result.stderr
            (volume.path / "filler").unlink()
            assert server.redis().execute_command("COMPACT")
        assert not files_holding(server.folder, "zebrafish")


def test_a_disk_that_the_store_itself_fills(volume):
    volume.make(64)
    with running(volume.server()) as server:
        client = server.redis()
        ids = add_notes_until_refused(client)
        assert all(client.execute_command("NOTE", "GET", note_id) for note_id in ids)
        assert client.execute_command("FORGET", "SPACE", "user") == len(ids)
        wait_until(lambda: client.info()["erasure_pending"] == 0, 120)
        wait_until(lambda: accepts(client))
        assert client.execute_command("COMPACT")
        assert not files_holding(server.folder, "zebra0x")
        again = []  # the indexer may hold the replaced segments open for a moment more
        wait_until(lambda: again.extend(add_notes_until_refused(client)) or len(again) > len(ids) * 3 // 4)


def test_a_read_only_file_system_is_served(volume):
    volume.make(64)
    with running(volume.server()) as server:
        server.redis().set("key", "value")
        password = server.password
    volume.unmount()
    volume.mount("loop,ro")
    server = volume.server(tcp=True)
    client = redis.Redis(port=server.port, password=password)
    server._answers = lambda: answers(client)
    with running(server), client:
        assert client.get("key") == b"value"
        with pytest.raises(redis.ReadOnlyError, match="Read-only file system"):
            client.set("key", "other")


def answers(client):
    with suppress(redis.ConnectionError):
        return client.ping()
