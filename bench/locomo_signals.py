"""What each ranking signal is worth on LoCoMo, by leaving it out, and what a cross-encoder would add."""

import time
from contextlib import closing
from unittest.mock import patch

from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.search import ranking
from atticd.engine.search.query import Query
from atticd.engine.search.searcher import Searcher
from bench import locomo
from bench.cross_encoder import CrossEncoder
from bench.locomo import Question, report

LEFT_OUT = {
    "no neighbouring turns": {"_NEIGHBOUR_SHARES": {}},
    "no best turn of chat": {"_CHAT_SHARE": 0},
    "no token match": {"_TOKENS_SHARE": 0},
    "no trust in words": {"_GOOD_WORDS_MATCH": 1e-9},
    "no relatedness cut": {"is_related": lambda cosine, coverage, bar: True},
    "no near-duplicate rule": {"put_newer_near_duplicates_first": lambda *_: None},
}
RERANKED = 20
RERANKED_QUESTIONS_STEP = 3  # it is too slow for all


def compare_reranker(searcher: Searcher, questions: list[Question]) -> None:
    encoder, started = CrossEncoder(), time.process_time()
    judged = {}
    for one in questions:
        hits = searcher.search(Query(one.text, (one.space,), RERANKED))
        judged[one.text] = hits, encoder.scores(one.text, [hit["text"] for hit in hits])
    milliseconds = 1000 * (time.process_time() - started) / len(questions)
    print(
        f"cross-encoder on the top {RERANKED} of {len(questions)} questions: {milliseconds:.0f} CPU-ms each"
    )
    for name, own, theirs in (("without it", 1, 0), ("by it alone", 0, 1), ("added to the score", 1, 0.02)):

        def find(one: Question, own: float = own, theirs: float = theirs) -> list[str]:
            ranked = sorted(
                zip(*judged[one.text], strict=True),
                key=lambda pair: -own * pair[0]["score"] - theirs * pair[1],
            )
            return [hit["id"] for hit, _ in ranked]

        report(name, questions, find)


def main() -> None:
    with locomo.loaded() as (folder, questions), closing(Follower(Disk(folder))) as follower:
        searcher = Searcher(follower)

        def find(one: Question) -> list[str]:
            return [hit["id"] for hit in searcher.search(Query(one.text, (one.space,)))]

        locomo.print_heading()
        report("all signals", questions, find)
        for name, settings in LEFT_OUT.items():
            with patch.multiple(ranking, **settings):
                report(name, questions, find)
        compare_reranker(searcher, [one for one in questions if one.held_out][::RERANKED_QUESTIONS_STEP])


if __name__ == "__main__":
    main()
