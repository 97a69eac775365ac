from atticd.engine.base.times import format_time
from support.transcripts import said

ANSWER = "Like this:\n```\nUser: not a turn\n```"
LABELS = [
    ("User: ", "Assistant: "),
    ("**You:** ", "**Claude**: "),
    ("## USER\n\n", "---\n## 🤖 Assistant (gpt-5)\n"),
    ("\x1b[32mUser:\x1b[0m ", "Claude\xa0Code:\xa0"),
    ("You said:\n", "ChatGPT said:\n"),
    ("_**User**_\n\n", "_**Agent (model claude-4, mode Agent)**_\n\n"),
]


def test_each_way_to_label_turns_gives_the_same_chat_once(cli, memory, shop):
    for number, (person, model) in enumerate(LABELS):
        text = f"\ufeff# A chat\n\n{person}Go\n\n{model}{ANSWER}\n{person}Go\n"
        (shop / f"{number}.md").write_bytes(text.replace("\n", "\r\n").encode())
        report = cli("import", f"{number}.md", "--json")
        assert (report["added"], report["known"]) == ((0, 3) if number else (3, 0)), person
    assert said(memory) == [("user", "Go"), ("assistant", ANSWER), ("user", "Go")]
    assert cli("import", ".", "--json")["files"] == 0
    assert cli("import", ".", "--as", "text", "--json")["files"] == len(LABELS)
    assert memory.fact_list() == []


def test_turns_keep_their_times_and_an_unclear_one_stops_the_file(cli, memory, shop):
    chat = (
        "Date: 31 January 2026\n[09:15] User: a\nAI: b\n2026-02-01 10:00 User: c\nAI (Feb 2, 2026 1 PM): d\n"
    )
    (shop / "bad.txt").write_text(chat + "[03/04/2026 10:00] User: e")
    assert "bad.txt, line 6: '03/04/2026 10:00' could have" in cli("import", "bad.txt", code=1).err
    assert said(memory) == []
    (shop / "chat.txt").write_text(chat)
    cli("import", "chat.txt")
    times = [format_time(turn["at"]) for turn in reversed(memory.latest("repo/shop"))]
    assert times == ["2026-01-31 09:15", "2026-01-31 09:15", "2026-02-01 10:00", "2026-02-02 13:00"]
    (shop / "notes.txt").write_text("No speakers.")
    assert "no line starts a turn" in cli("import", "notes.txt", code=1).err
