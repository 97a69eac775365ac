"""Small stores on a simulated drive, and ways to damage and read them."""

from contextlib import closing, contextmanager
from pathlib import Path

from atticd.engine.log import frames, manifest
from atticd.engine.log.segment import Segment
from atticd.engine.memory.records import Note
from atticd.engine.store import Store
from support.simulated_disk import Background, Drive


def open_store(drive):
    return Store(drive.disk(), background=Background())


@contextmanager
def writing(drive, clean=True):
    """Without `clean` it ends as `kill -9` would, so no checkpoint covers what was written."""
    store = open_store(drive)
    yield store
    store.log.commit()
    store.close() if clean else store.disk.kill()


def elsewhere(drive):
    disk = drive.disk()
    disk.folder = Path("/elsewhere")
    return disk


def copy_of(drive, seed=0):
    copy = Drive(seed)
    disk = copy.disk()
    for name, inode in drive.files.items():
        disk.write_file(name, inode.cached)
    disk.sync_folder()
    return copy


def set_rule(store, key, text):
    store.memory.set_fact(key, text)
    store.log.commit()
    return store.log.lsn


def add_note(store, text, space="user", **fields):
    note_id = store.memory.add_note(space, Note("", "", 1, "", 1000, text, **fields))
    store.log.commit()
    return note_id


def set_key(store, key, value):
    store.keyspace.databases[0].set(key, value)
    store.log.commit()
    return store.log.lsn


def contents(store):
    """Every rule, note and string, as a client would see it."""
    memory, database = store.memory, store.keyspace.databases[0]
    return (
        {key: memory.fact(key).text for key in memory.keys("")}
        | {note_id: memory.note(note_id).text for note_id in memory.catalog.notes}
        | {key: database.get(key) for key in list(database.values)}
    )


def reopened(drive):
    with closing(open_store(drive)) as store:
        return contents(store)


def named(drive, prefix):
    """The files of a role, in the manifest's order."""
    return [info.name for info in manifest.load(drive.disk()).segments if info.name.startswith(prefix)]


def locate(drive, lsn):
    """The file, offset and size of a record in the log."""
    disk = drive.disk()
    for info in manifest.load(disk).logs:
        for group in Segment(disk, info).groups():
            for start, found, _, _, payload in group.records():
                if found == lsn:
                    return (
                        info.name,
                        group.offset + start - group.start,
                        frames.RECORD_HEADER_BYTES + len(payload),
                    )
    raise AssertionError(f"record {lsn} is in no log")


def overwrite(drive, name, offset, data):
    inode = drive.files[name]
    inode.cached[offset : offset + len(data)] = inode.durable[offset : offset + len(data)] = data


def flip(drive, name, offset, mask=0xFF):
    overwrite(drive, name, offset, bytes([drive.files[name].cached[offset] ^ mask]))


def wipe(drive, lsn):
    """Leaves nothing of a record."""
    name, offset, size = locate(drive, lsn)
    overwrite(drive, name, offset, bytes(size))


def delete(drive, *names):
    drive.disk().remove_all(list(names))
