"""Forgetting, and the compaction that completes it."""

from atticd.protocol.values import OK, Encoded
from atticd.server.compactor import Compactor
from atticd.server.session import Session
from atticd.server.table import memory_command

_OPTIONS = "[EVERYONE] [ONCE token]"  # EVERYONE has team sync erase teammates' records for them too


@memory_command("FORGET NOTE", "write", f"id {_OPTIONS}", "Erases a note with its history. Gives 1 or 0.")
def forget_note(session: Session, note_id: str, everyone: bool = False) -> int:
    return session.memory.forget(note_ids=[note_id], everyone=everyone)


@memory_command("FORGET FACT", "write", f"key {_OPTIONS}", "Erases a rule with its history. Gives 1 or 0.")
def forget_fact(session: Session, key: str, everyone: bool = False) -> int:
    return session.memory.forget(keys=[key], everyone=everyone)


@memory_command("FORGET SESSION", "write", f"space id {_OPTIONS}", "Erases a chat's notes, and counts them.")
def forget_session(session: Session, space: str, chat: str, everyone: bool = False) -> int:
    notes = session.memory.latest(space, session=chat)
    return session.memory.forget((entry.id for entry in notes), everyone=everyone)


@memory_command(
    "FORGET SPACE", "write", f"space {_OPTIONS}", "Erases a space's notes and rules, and counts them."
)
def forget_space(session: Session, name: str, everyone: bool = False) -> int:
    memory = session.memory
    space = memory.space(name)
    keys = [name + fact_name for fact_name in space.facts] if space else []
    return memory.forget((entry.id for entry in memory.latest(name)), keys, everyone)


@memory_command(
    "COMPACT",
    "admin no_multi",
    "",
    "Compacts the store. It answers once all that was forgotten is in no file.",
)
async def compact(session: Session) -> Encoded:
    await session.server.service(Compactor).compact()
    return OK
