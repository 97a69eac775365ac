"""The log of checksummed records in preallocated segments. docs/format.md specifies it."""
