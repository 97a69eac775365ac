"""Whether a chat has been compacted since its block, in an app that then runs no start hook."""

from contextlib import suppress

from atticd.hooks.event import Event
from atticd.hooks.marks import Mark

_ANNOUNCED = "announced"


class Compaction:
    """Its mark says that the app has announced one, or else which summary the last block came after."""

    def __init__(self, store: str, event: Event) -> None:
        self._event = event
        self._mark = Mark(store, event.chat or "", "compaction")

    def announce(self) -> None:
        self._mark.write(_ANNOUNCED)

    def needs_block(self) -> bool:
        return self._mark.read() != self._last_summary()

    def has_had_block(self) -> None:
        if summary := self._last_summary():
            self._mark.write(summary)
        else:
            self._mark.remove()

    def _last_summary(self) -> str | None:
        """A checksum of the transcript's last summary. Its place would not do, as it may be written again."""
        tag, transcript = self._event.dialect.summary_tag, self._event.transcript
        if not (tag and transcript):
            return None
        import mmap
        import zlib

        with (
            suppress(OSError, ValueError),  # it may be missing or empty
            open(transcript, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if (start := content.rfind(f"<{tag}>".encode())) >= 0:
                return str(zlib.crc32(content[start : max(start, content.find(f"</{tag}>".encode(), start))]))
        return None
