"""The open notes that are like a given one, which its writer may want to supersede."""

from typing import Any

from atticd.engine.base import limits
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.search.likeness.near_duplicates import CLOSE_COSINE, Statement
from atticd.engine.search.query import Query
from atticd.engine.search.searcher import Searcher

_SPARE_HITS = 20  # the close ones need not be the best by words
_CHAT_KINDS = (*CAPTURED, "summary")  # they tell what happened, and so are replaced only by their own kind


def related(
    searcher: Searcher, note_id: str, count: int, close: bool, deadline: float
) -> list[dict[str, Any]]:
    """Best first. With `close`, only those that say nearly the same, and the model is not waited for."""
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
    statement, found = Statement.of(note.text), []
    for hit in searcher.search(query, deadline):
        cosine = hit.pop("explain").get("cosine", 0)
        if hit["id"] != note.id and (
            not close or cosine >= CLOSE_COSINE or statement.is_near_duplicate_of(Statement.of(hit["text"]))
        ):
            found.append(hit)
    return found[:count]
