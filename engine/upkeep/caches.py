"""Checks the search caches. A bad one is rebuilt, so it is never damage."""

from collections.abc import Iterator
from pathlib import Path

from atticd.engine.base.search_settings import INDEX_FOLDER
from atticd.engine.search.indexing.cache_folder import CacheFolder


def check_search_caches(store_folder: Path) -> Iterator[str]:
    for path in sorted((store_folder / INDEX_FOLDER).glob("*.seal")):
        cache = CacheFolder(path.parent, path.stem)
        listing = cache.read()
        # A running indexer may have replaced it meanwhile.
        if not (listing and cache.intact(listing)) and cache.read() == listing and path.exists():
            yield f"{cache.folder(listing) if listing else path} does not match its checksum; it will be rebuilt"
