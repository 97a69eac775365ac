"""All the text that a store's files hold. A byte search alone would miss what is compressed."""

import shutil
import tempfile
from contextlib import suppress

from zstandard import FRAME_HEADER, ZstdDecompressor, ZstdError


def decoded(data):
    """The bytes, and what comes out of every zstd frame in them, whether or not anything refers to it."""
    parts, start = [data], data.find(FRAME_HEADER)
    while start >= 0:
        with suppress(ZstdError):
            parts.append(decoded(ZstdDecompressor().decompressobj().decompress(data[start:])))
        start = data.find(FRAME_HEADER, start + 1)
    return b"\n".join(parts)


def files_holding(folder, word):
    """`word` must be lower case and its own stem, so that it is also a term of the word index."""
    for _ in range(20):
        with suppress(FileNotFoundError, shutil.Error):  # a running server replaced a file meanwhile
            return _files_holding(folder, word)
    return _files_holding(folder, word)


def _files_holding(folder, word):
    files = [path for path in folder.rglob("*") if path.is_file()]
    holders = [path for path in files if word.encode() in decoded(path.read_bytes()).lower()]
    return holders + [
        path.parent for path in files if path.name == "meta.json" and _has_term(path.parent, word)
    ]


def _has_term(index_folder, word):
    """A term's count includes deleted documents, for as long as the dictionary has the term."""
    import tantivy

    # Opening an index writes a lock file in it, and does so again a moment later, from another thread.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shutil.copytree(index_folder, scratch, dirs_exist_ok=True)
        return tantivy.Index.open(scratch).searcher().doc_freq("terms", word) > 0
