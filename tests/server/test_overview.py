import random
from collections import Counter


def test_counts_filters_and_folding_agree_with_a_scan_through_any_changes(server, memory):
    chance, ids = random.Random(3), []
    for round_ in range(12):
        for _ in range(25):
            fields = {
                "kind": chance.choice(["task", "bug", "turn"]),
                "agent": chance.choice(["a", "b", None]),
            }
            session = chance.choice([None, *"stuvwxyz"])
            ids.append(memory.note_add("s", "x", at=chance.randrange(50), session=session, **fields))
        for id in chance.sample(ids, 8):
            memory.note_update(id, state=chance.choice(["open", "done"]), importance=chance.randint(1, 5))
        memory.forget_note(ids.pop(chance.randrange(len(ids))))
        if round_ == 5:
            memory.compact()
            server.restart()

        notes = memory.latest("s", count=1000)
        stats = memory.space_stats("s", since=[25])
        counted = {(kind, state): n for kind, states in stats["kinds"].items() for state, n in states.items()}
        assert counted == Counter((note["kind"], note["state"]) for note in notes)
        assert stats["agents"] == Counter(note["agent"] for note in notes if "agent" in note)
        assert stats["since"] == [sum(note["at"] >= 25 for note in notes)]

        work = [note for note in notes if note["kind"] != "turn" and note["state"] == "open"]
        assert memory.timeline("s", count=1000, kinds=["task", "bug"], state="open") == work

        ends = {}
        for note in notes:
            if note.get("agent") == "a":
                ends.setdefault(note.get("session", note["id"]), note["id"])
        folded = []
        while page := memory.timeline(
            "s", count=3, agent="a", fold=True, before=folded[-1] if folded else None
        ):
            folded += [note["id"] for note in page]
        assert folded == list(ends.values())
