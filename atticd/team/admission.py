"""Which of a sender's rows the hub takes, and what its erasures do to those that are there.

An erasure empties the rows that it covers, and keeps them from coming back. Someone who has rejected it in review
may send their own again, and from then on it no longer holds for that record.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from psycopg import Connection

from atticd.team.rows import Row, is_disregarded

# LIMIT and OFFSET keep a subquery from being flattened, so these use the index even without statistics.
_KNOWN = """
    SELECT offered.item, offered.version FROM unnest(%b::TEXT[], %b::TEXT[]) AS offered (item, version),
    LATERAL (
        SELECT 1 FROM atticd.changes
        WHERE item = offered.item AND space = %s AND NOT erases AND version = offered.version AND body IS NOT NULL
        LIMIT 1
    ) AS found"""
_OF_ITEMS = """
    SELECT offered.item, found.* FROM unnest(%b::TEXT[]) AS offered (item),
    LATERAL (
        SELECT seq, sender, version, author FROM atticd.changes
        WHERE item = offered.item AND space = %s AND erases = %s AND (erases OR body IS NOT NULL) OFFSET 0
    ) AS found"""
_ERASE = "UPDATE atticd.changes SET body = NULL WHERE space = %s AND seq = ANY (%s::INT8[])"

_UNNUMBERED = 2**63  # after every row that is there


class _Stored(NamedTuple):
    seq: int
    sender: str
    row: Row  # without its body


def admit(
    connection: Connection[Any], space: str, sender: str, rows: Sequence[Row], rejected: Collection[str]
) -> list[Row]:
    """Carries out the erasures among the rows. Gives those rows that the hub neither has nor has erased."""

    def stored(items: Collection[str], erases: bool) -> dict[str, list[_Stored]]:
        by_item: dict[str, list[_Stored]] = defaultdict(list)
        for item, seq, sent_by, version, author in (
            connection.execute(_OF_ITEMS, [list(items), space, erases]) if items else ()
        ):
            by_item[item].append(_Stored(seq, sent_by, Row(item, version, author, erases, None)))
        return by_item

    def is_refused(row: Row) -> bool:
        return any(
            erasure.row.covers(row)
            and not is_disregarded(erasure.row, erasure.sender, sender, rejected)
            and not any(
                each.seq > erasure.seq and erasure.row.covers(each.row) for each in readable[row.item]
            )
            for erasure in earlier[row.item]
        )

    erasures = [row for row in rows if row.erases]
    earlier = stored({row.item for row in rows}, erases=True)
    readable = stored({*earlier, *(row.item for row in erasures)}, erases=False)
    new, doomed = [], set[int]()
    for erasure in erasures:
        covered = {each.seq for each in readable[erasure.item] if erasure.covers(each.row)} - doomed
        if _is_news(erasure, sender, earlier[erasure.item], bool(covered)):
            doomed |= covered
            new.append(erasure)
            earlier[erasure.item].append(_Stored(_UNNUMBERED, sender, erasure))
    if doomed:
        connection.execute(_ERASE, [space, list(doomed)])

    offered = {(row.item, row.version): row for row in rows if not row.erases}
    if offered:
        for known in connection.execute(_KNOWN, [*map(list, zip(*offered, strict=True)), space]):
            del offered[known]
    return new + [row for row in offered.values() if not is_refused(row)]


def _is_news(erasure: Row, sender: str, earlier: Sequence[_Stored], covers_any: bool) -> bool:
    # An author's own erasure is news even after a teammate's, since other machines need not review it.
    alike = [each.row for each in earlier if erasure.author != sender or each.sender == each.row.author]
    if erasure in alike:  # whatever it would cover now was sent again in spite of it
        return False
    return covers_any or not any(each.repeats(erasure) for each in alike)
