"""Recall@10 on GitBugs (Patil 2025; CC BY 4.0), which `ATTICD_DATA` must hold.

Each bug report is a note, and each query is the title of a report that was marked as its duplicate.
"""

import json

from bench import corpus, retrieval
from bench.search_rig import verdict

TARGET = 0.86


def main() -> None:
    data = json.loads(corpus.outside_data("gitbugs.json").read_text("utf-8-sig"))
    recall = retrieval.measure(
        {report["id"]: report["text"] for report in data["docs"]},
        [(query["text"], query["relevant"]) for query in data["queries"]],
    )
    print(f"default SEARCH: {recall:.3f} {verdict(recall >= TARGET, str(TARGET))}")


if __name__ == "__main__":
    main()
