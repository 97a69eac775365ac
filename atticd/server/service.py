"""What a part of the server that works in the background looks like."""


class Service:
    """Every method runs on the event loop and must not block it. Override those that you need."""

    section = "atticd"  # of INFO

    def start(self) -> None:
        """The server is listening."""

    async def stop(self) -> None:
        """The clients are gone, and the store is still open."""

    def memory_committed(self, lsn: int) -> None:
        """Memory records up to `lsn` are durable. This is on the write path, so it must cost next to nothing."""

    def compacted(self) -> None:
        """Segments were replaced. Their room on the disk comes back once every follower has refreshed."""

    async def erased(self, lsn: int) -> None:
        """Returns once none of this service's files holds what the tombstones up to `lsn` name."""

    def info(self) -> dict[str, object]:
        return {}
