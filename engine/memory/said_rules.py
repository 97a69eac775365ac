"""Proposes as rules what the person said in a chat, such as "from now on, use pnpm".

The sentence is taken from the stored turn, so it is redacted already, and no caller can make one up.
A proposal's subject is its gist: a rule waits once, and stays rejected, in whichever chat it is said.
"""

import re
from collections.abc import Container
from itertools import chain, count

from msgspec.structs import replace

from atticd.engine import limits
from atticd.engine.base import names, sayings
from atticd.engine.base.spaces import REPO, UNFILED, USER
from atticd.engine.memory.entries import SpaceState
from atticd.engine.memory.records import MemoryRecord, Note, Proposal
from atticd.engine.memory.writer import MemoryWriter

BY = "your chat"
_EVERYWHERE = re.compile(
    r"\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:project|repo)", re.IGNORECASE
)


def propose(memory: MemoryWriter, turn_id: str) -> int:
    """Counts the proposals that are new."""
    turn = memory.note_at(memory.note_entry(turn_id).lsn)
    is_the_persons = (turn.kind, turn.role, turn.author, turn.editor) == ("turn", "user", None, None)
    own_space = memory.catalog.spaces[turn.space].name
    if not is_the_persons or not (own_space.startswith(REPO) or own_space in (USER, UNFILED)):
        return 0  # no chat is told the rules of any other space
    proposed = 0
    for sentence in sayings.rules_in(turn.text)[: limits.SAID_RULES_WAITING_MAX]:
        is_general = own_space == UNFILED or _EVERYWHERE.search(sentence)
        proposed += _propose(memory, USER if is_general else own_space, sentence, turn)
    return proposed


def free_name(space: SpaceState | None, name: str, also_taken: Container[str | None] = ()) -> str:
    """The name, or else `name-2` and so on. A deleted rule keeps its name, since it keeps its history."""
    numbered = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in numbered if each not in also_taken and not (space and each in space.facts))


def _propose(memory: MemoryWriter, space_name: str, sentence: str, turn: Note) -> bool:
    space, subject, name = memory.space(space_name), names.digest(sayings.gist(sentence)), _name(sentence)
    for known in filter(None, (space, memory.space(USER))):
        earlier = known.proposals.get(subject)
        # One that was accepted and has been reworded since still has its key.
        if earlier and (not earlier.settled or earlier.rejected or memory.fact_lsn(known.name + name)):
            return False
    if memory.has_rule_saying(space_name, subject):
        return False
    changes: list[MemoryRecord] = []
    proposals = [*space.proposals.values()] if space else []
    said = sorted((each for each in proposals if each.turn), key=lambda each: (each.at, each.lsn))
    if len(said) >= limits.SAID_RULES_WAITING_MAX:
        waiting = memory.waiting(space_name)
        leaving = next((each for each in said if each not in waiting), said[0])
        if leaving in waiting and leaving.at > turn.at:
            return False
        changes.append(replace(memory.proposal_at(leaving.lsn), change=None, turn=None))
    name = free_name(space, name, {each.name for each in proposals})
    fact = memory.next_fact(space_name + name, sentence, changes, None, (), (), None, (), ())
    proposal = Proposal(fact.space, subject, names.digest(sentence), BY, turn.at, fact, turn=turn.id)
    memory.write([*changes, proposal])
    return True


def _name(sentence: str) -> str:
    """Such as `/use-pnpm-not-npm`."""
    words = re.findall(r"[^\W_]+", " ".join(sayings.topic(sentence)))[: limits.SAID_RULE_KEY_WORDS_MAX]
    return "/" + ("-".join(words)[: limits.SAID_RULE_KEY_CHARACTERS_MAX].rstrip("-") or "rule")
