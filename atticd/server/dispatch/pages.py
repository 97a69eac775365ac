"""Lists of records as they were last sent, for as long as no fact or note has changed.

Each is checked against its checksum whenever it is sent again.
"""

from atticd.engine import limits as engine_limits
from atticd.engine.memory.cache import SealedCache
from atticd.engine.memory.catalog import Catalog
from atticd.protocol.replies import ReplyWriter
from atticd.protocol.values import Encoded
from atticd.server import limits


class Pages:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lsn = catalog.lsn
        self._cache = SealedCache(limits.PAGE_CACHE_BYTES_MAX, lambda request: None)

    def get(self, args: list[bytes]) -> Encoded | None:
        if self._lsn != self._catalog.lsn:
            self._lsn = self._catalog.lsn
            self._cache.clear()
        data = self._cache.get(tuple(args))
        return None if data is None else Encoded(data)

    def keep(self, args: list[bytes], records: list[bytes]) -> Encoded | list[bytes]:
        """Caches a page that `get` did not find, and gives the reply to send."""
        if not 0 < sum(map(len, records)) <= limits.PAGE_BYTES_MAX:
            return records
        writer = ReplyWriter(engine_limits.CLIENT_BUFFER_BYTES_MAX)
        writer.write(records)
        data = writer.take()  # the same in RESP2 and RESP3
        self._cache.put(tuple(args), data)
        return Encoded(data)
