"""Scores each mode of `SEARCH` on notes, and queries whose answers are known."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean

from bench import embeddings, search_rig
from bench.search_rig import MIB, SPACE, verdict

BEHIND_MAX = 0.02


def measure(notes: Mapping[str, str], queries: Sequence[tuple[str, Sequence[str]]]) -> float:
    """`notes` are texts by name, and a query lists the names that answer it. Returns the default's recall@10."""
    embeddings.real_model()
    recalls = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "store")
        ids = search_rig.write(folder, ((SPACE, search_rig.note(text)) for text in notes.values()))
        names = dict(zip(ids, notes, strict=True))
        print(search_rig.index(folder, meaning=True))
        print(f"{len(queries):,} queries; {sum(map(len, notes.values())) / MIB:.1f} MiB of text")
        with search_rig.served(folder, True) as client:
            for mode in ("words", "meaning", None):
                shares, firsts = [], []
                for text, answers in queries:
                    found = [names[hit["id"]] for hit in client.search(text, mode=mode, touch=False)]
                    shares.append(mean(answer in found for answer in answers))
                    firsts.append(bool(found) and found[0] in answers)
                recalls[mode] = mean(shares)
                print(f"{mode or 'default':8} recall@10 {mean(shares):.3f}   first {mean(firsts):.3f}")
            print(search_rig.footprint(client, folder))
    lead = recalls[None] - max(recalls["words"], recalls["meaning"])
    print(
        f"the default against the better mode: {lead:+.3f} {verdict(lead >= -BEHIND_MAX, f'-{BEHIND_MAX}')}"
    )
    return recalls[None]
