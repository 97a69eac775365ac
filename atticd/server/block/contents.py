"""What may go into a block, before it is fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from atticd.engine.base.quoting import escaped, size
from atticd.server.block.lines import Item, line

PART = "part"  # the field of a handoff's item that holds its `Part`


class Part(NamedTuple):
    caption: str | None
    text_bytes_max: int
    place: tuple[int, int]  # in its chat


@dataclass
class Section:
    """Part of the history. `items` are its best candidates, best first, out of `total`."""

    name: str  # what its items are called when some are left out
    heading: str
    share: float  # of the room, before what others do not use is handed out
    items: Sequence[Item] = ()
    total: int = 0
    text_bytes_max: int = 500
    plain: Sequence[str] = ()  # lines that are not records
    together: bool = False  # its items are `Part`s: all are cut before any is left out, and shown in order
    branch: str | None = None  # the one that its heading names, which its items need not repeat

    @property
    def title(self) -> str:
        return f"### {self.heading}"


@dataclass
class Contents:
    space: str
    rules: Sequence[Item]  # those to keep longest come first
    rules_total: int
    history: Sequence[Section]
    warnings: Mapping[str, str] = field(default_factory=dict)  # by id
    waiting: int = 0  # changes in review
    loaded: int = 0  # rules that the app has from their files, which `rules_total` does not count
    on_touch: int = 0  # nor does it count these, which come when one of their files is touched
    importing_spaces: Sequence[str] = ()  # those that have imported rules
    branch: str | None = None  # the chat's
    short_id: Callable[[str], str] = str
    # Fitting asks for each line at many lengths. These are the uncut ones, with the bytes that their texts take.
    _whole: dict[tuple[int, str | None], tuple[int, str]] = field(default_factory=dict, init=False)

    def line(self, item: Item, text_bytes_max: int, branch: str | None = None) -> str:
        warning, caption = self.warnings.get(item["id"]), None
        if part := item.get(PART):
            caption, text_bytes_max = part.caption, min(text_bytes_max, part.text_bytes_max)
        if (whole := self._whole.get((id(item), branch))) and whole[0] <= text_bytes_max:
            return whole[1]
        made = line(
            item,
            text_bytes_max,
            warning,
            short_id=self.short_id,
            branch=branch or self.branch,
            caption=caption,
        )
        if len(item["text"]) <= text_bytes_max and (needed := size(escaped(item["text"]))) <= text_bytes_max:
            self._whole[id(item), branch] = needed, made
        return made
