"""What a repair has to say."""

from dataclasses import dataclass, field

from atticd.engine.base.errors import Damaged


@dataclass
class Doubts:
    """What a lost record of unknown content may have replaced, deleted or forgotten."""

    rules: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # of the Redis keyspace

    def by_kind(self) -> dict[str, list[str]]:
        named = {"rule": self.rules, "note": self.notes, "setting": self.settings, "Redis key": self.keys}
        return {kind: found for kind, found in named.items() if found}


@dataclass
class Report:
    damage: list[Damaged]
    lost: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # so that nothing stale passes as current
    doubts: Doubts = field(default_factory=Doubts)
    held_back: bool = False  # the doubtful were left out of the store
    rules: int = 0  # these three count what was saved
    notes: int = 0
    keys: int = 0

    def text(self) -> str:
        fate = "held back" if self.held_back else "kept, but may be out of date or forgotten"
        lines = [f"damage: {found.file}, offset {found.offset}: {found.problem}" for found in self.damage]
        lines += (f"lost: {loss}" for loss in self.lost)
        lines += (f"changed: {change}" for change in self.changed)
        lines += (f"{fate}: {kind} {name}" for kind, found in self.doubts.by_kind().items() for name in found)
        lines.append(f"saved: {self.rules} rules, {self.notes} notes, {self.keys} Redis keys")
        return "\n".join(lines) + "\n"
