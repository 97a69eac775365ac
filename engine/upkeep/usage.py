"""How much of what the segments hold is still needed."""

from atticd.engine.log.segment import HEADER_BYTES
from atticd.engine.store import Store


def live_percent(store: Store) -> int:
    """An estimate that reads no file. The rest is overwritten, forgotten or padding, and compaction drops it."""
    segments, catalog = store.segments, store.memory.catalog
    logged = max(store.log.log_bytes() - HEADER_BYTES * len(segments.logs), 0)
    logged_memory = sum(sum(log.table.sizes) for log in segments.logs)
    archived = sum(archive.info.size for archive in segments.archives)
    snapshot = segments.snapshot.info.size if segments.snapshot else 0
    doomed_share = len(catalog.doomed) / max(len(catalog.doomed) + len(catalog.notes) + len(catalog.keys), 1)
    memory = (archived + logged_memory) * (1 - doomed_share)
    keys = min(store.keyspace.used_bytes, snapshot + logged - logged_memory) if logged else snapshot
    written = archived + snapshot + logged
    return round(100 * (memory + keys) / written) if written else 100
