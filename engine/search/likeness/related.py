"""The open notes that are like a given one, which its writer may want to supersede."""

from typing import Any

from atticd.engine.base import limits
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.search.likeness.claims import Claim
from atticd.engine.search.query import Query
from atticd.engine.search.searcher import Searcher

_SPARE_HITS = 20  # the close ones need not be the best by words
_CHAT_KINDS = (*CAPTURED, "summary")  # they tell what happened, and so are replaced only by their own kind


def related(
    searcher: Searcher, note_id: str, count: int, close: bool, deadline: float
) -> list[dict[str, Any]]:
    """Best first. With `close`, only those that it may replace, and the model is not waited for."""
    searcher.live.refresh()
    memory = searcher.live.memory
    note = memory.note_at(memory.note_entry(note_id).lsn)
    kinds = memory.catalog.timelines[note.space].by_kind
    query = Query(
        note.text[: 2 * limits.PASSAGE_CHARACTERS_MAX],
        (memory.catalog.spaces[note.space].name,),
        count + _SPARE_HITS,
        kinds=tuple(kind for kind in kinds if kind == note.kind or kind not in _CHAT_KINDS),
        states=("open",),
        explain=True,
        literal=True,
        patient=not close,
    )
    claim, found = Claim.of(note.text), []
    for hit in searcher.search(query, deadline):
        cosine = hit.pop("explain").get("cosine")
        if hit["id"] != note.id and (not close or claim.is_worth_offering(Claim.of(hit["text"]), cosine)):
            found.append(hit)
    return found[:count]
