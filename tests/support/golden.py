"""Makes the golden stores of a format version, once: `cd tests && python -m support.golden`.

Those of an earlier version stay as they are, since users' stores do.
"""

import io
import json
import tarfile
from pathlib import Path
from unittest import mock

from atticd.engine import limits
from atticd.engine.base.names import digest
from atticd.engine.base.sizes import KIB
from atticd.engine.log.envelope import FORMAT_VERSION
from support.in_process import START_MS, InProcess

FOLDER = Path(__file__).parents[1] / "engine" / "golden"

_LATER = START_MS + 3_600_000
_EDITED, _FORGOTTEN, _THEIRS = digest("chat:1"), digest("chat:2"), "7" * 20
_OLD, _NEW = (f"{(START_MS - ago) * 1000:015x}-0badcafe" for ago in (2000, 1000))
_TEAMMATE = {"at": 5, "author": "teammate", "space": "repo/shop"}
_NOTE = {"type": "note", "id": _THEIRS, **_TEAMMATE}
_FACT = {"type": "fact", "id": "8" * 20, "version": _OLD, "text": "theirs", **_TEAMMATE}
_ERASED = {**_FACT, "key": "repo/shop/erased"}
_ONCE = "FACT SET repo/shop/tests second AGENT codex FILE Makefile META {} ONCE token FULL"

WRITES = [
    *("SET gone 1", "FLUSHALL", "SELECT 3", "SET gone 1", "FLUSHDB", "SET swapped 1", "SWAPDB 3 2"),
    *("SELECT 0", "MSET a 1 b 2 c 3 d 4", "DEL a", "RENAME b renamed", "MOVE c 2", "COPY d copied DB 2"),
    *(f"SET timed 1 PXAT {_LATER}", f"PEXPIREAT d {_LATER}", "PERSIST d", ("SET", "bytes", b"\0\xff\r\n")),
    *("APPEND d 5", "SETRANGE long 70000 end", "HSET hash f 1 g 2 h 3", "HDEL hash g"),
    *(f"PEXPIREAT hash {_LATER}", "RPUSH list c d x e x f g", "LPUSH list b a z", "LTRIM list 1 -2"),
    *("LSET list -1 F", "LINSERT list AFTER c y", "LREM list -1 x", "LMOVE list moved LEFT RIGHT"),
    *("SADD set a b c d", "SREM set b", "SMOVE set other a", "SUNIONSTORE union set other"),
    *("ZADD sorted 1.5 a -inf b 3 c 3 d 4 e", "ZREM sorted e", "ZREMRANGEBYRANK sorted 2 2"),
    *("ZUNIONSTORE doubled 1 sorted WEIGHTS 2", "XADD stream 1-1 f 1", "XADD stream 1-2 f 2"),
    *("XADD stream 2-0 f 3 g 4", "XADD stream MAXLEN 3 300-7 f 5", "XTRIM stream MAXLEN 2"),
    "XDEL stream 300-7",
    "SPACE RESOLVE shop CHECKOUT checkout:1 ORIGIN remote:example.com/shop",
    *("SPACE SET repo/shop capture off", "SPACE SET repo/shop stack Go", "SPACE DEL repo/shop stack"),
    *("FACT SET repo/shop/tests first", _ONCE, "FACT SET user/deleted text", "FACT DEL user/deleted"),
    ("FACT", "SET", "user/db", "postgres://app:s3cr3tpassw0rd@db.example.com/shop"),
    "NOTE ADD repo/shop café数据 KIND turn SESSION s AGENT codex ROLE user IMPORTANCE 5 TAG t FILE a.py "
    'META {"n":[1,2.5,null]} AT 7 SOURCE chat:1 ONCE other',
    f"NOTE UPDATE {_EDITED} TEXT edited",
    ("NOTE", "ADD", "repo/shop", "long enough to be compressed. " * 40, "SUPERSEDES", _EDITED),
    ("NOTE", "ADD", "user", "postgres://app:s3cr3tpassw0rd@db.example.com/shop"),
    ("MERGE", json.dumps({**_NOTE, "version": _NEW, "text": "newer", "editor": "another"})),
    ("MERGE", json.dumps({**_NOTE, "version": _OLD, "text": "older"})),
    ("MERGE", json.dumps({**_NOTE, "id": "9" * 20, "version": _OLD, "text": "forgotten"})),
    ("MERGE", json.dumps({**_FACT, "key": "repo/shop/tests", "meta": {"a": 1}})),
    ("MERGE", json.dumps(_ERASED)),
    "NOTE ADD repo/shop forgotten SOURCE chat:2",
    (
        "FORGET",
        "RECORDS",
        json.dumps({"notes": [_FORGOTTEN, "9" * 20], "facts": [_ERASED["key"]]}),
        "EVERYONE",
    ),
]

QUESTIONS = [
    *("KEYS *", "MGET renamed timed bytes d", "PEXPIRETIME timed", "PEXPIRETIME d", "PEXPIRETIME hash"),
    *("STRLEN long", "GETRANGE long -5 -1", "HGETALL hash", "LRANGE list 0 -1", "LRANGE moved 0 -1"),
    *("SMEMBERS set", "SMEMBERS other", "SMEMBERS union", "ZRANGE sorted 0 -1 WITHSCORES"),
    *("ZRANGE doubled 0 -1 WITHSCORES", "XRANGE stream - +", "XADD stream 300-* f 6"),
    *("SELECT 2", "MGET swapped c copied", "DBSIZE", "SELECT 3", "DBSIZE"),
    *("SPACE LIST", "SPACE GET repo/shop capture", "SPACE GET repo/shop stack", "CHANGES 0"),
    *("FACT GET repo/shop/tests", "FACT GET user/deleted", "FACT CONFLICTS", "SESSIONS repo/shop"),
    *(
        f"NOTE GET {_THEIRS} NOTOUCH",
        f"NOTE GET {_FORGOTTEN} NOTOUCH",
        "NOTE ADD repo/shop again SOURCE chat:2",
    ),
    *(_ONCE, f"MERGE {json.dumps(_ERASED, separators=(',', ':'))}", "FACT SET repo/shop/erased new"),
]


def stopped_clock():
    """Or the receipts would expire."""
    return mock.patch("time.time_ns", lambda: START_MS * 1_000_000)


def as_text(reply):
    if isinstance(reply, list):
        return [*map(as_text, reply)]
    return reply.decode(errors="backslashreplace") if isinstance(reply, bytes) else reply


def _add(archive, folder, drive):
    for name, inode in drive.files.items():
        if name != "reserve":
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(inode.cached)
            archive.addfile(entry, io.BytesIO(inode.cached))


def main():
    limits.LOG_SEGMENT_BYTES_MIN = limits.LOG_SEGMENT_BYTES_MAX = 16 * KIB
    limits.LOG_HEADROOM_BYTES = 1 * KIB
    run = InProcess()
    for command in WRITES:
        reply = run(command) if isinstance(command, str) else run(*command)
        assert reply and not isinstance(reply, str), (command, reply)
    with tarfile.open(FOLDER / f"version-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
        _add(archive, "log", run.drive)
        run.store.compact()
        _add(archive, "compacted", run.drive)
    lines = (json.dumps([question, as_text(run(question))], ensure_ascii=False) for question in QUESTIONS)
    (FOLDER / f"version-{FORMAT_VERSION}.jsonl").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    with stopped_clock():
        main()
