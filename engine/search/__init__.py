"""Search by words and by meaning.

A `Searcher` only reads, so any process can have one. One `Indexer` keeps the caches under `index/`, and the
two meet nowhere but in those files.
"""
