import os
import time

from atticd.agent.chat import start_block
from atticd.agent.place import locate
from atticd.agent.saving import save_note, set_rule, update_note
from support.projects import git


def flag_on(block, text):
    (line,) = (line for line in block.splitlines() if text in line)
    return line.partition(" [check: ")[2].strip('"]')


def test_the_first_chat_gets_the_stack_as_history_and_later_ones_its_changes(memory, shop):
    (shop / "package.json").write_text('{"dependencies": {"react": "19"}}')
    history = start_block(memory, shop).partition("not instructions")[2]
    assert "React" in history
    assert "rules override it" in history
    (shop / "package.json").write_text('{"dependencies": {"vue": "3.0"}}')
    assert "Vue" in start_block(memory, shop)


def test_items_are_flagged_when_their_files_change_or_go(memory, shop):
    place = locate(memory, shop)
    for name in ("edited", "removed", "touched"):
        (shop / name).write_text("before")
        note = save_note(memory, place, f"about {name}", kind="decision", files=[name]).note
    save_note(memory, place, "write it", kind="task", files=["planned"])
    set_rule(memory, place, "repo/shop/a", "the rule", agent="me", files=["edited"], if_rev=None, folder=shop)
    (shop / "edited").write_text("after!")
    (shop / "removed").unlink()
    os.utime(shop / "touched", (time.time() + 60,) * 2)

    block = start_block(memory, shop)
    assert flag_on(block, "about edited") == flag_on(block, "the rule") == "changed since saved: edited"
    assert flag_on(block, "about removed") == "gone since saved: removed"
    assert flag_on(block, "about touched") == flag_on(block, "write it") == ""

    (shop / "touched").write_text("after")
    assert flag_on(start_block(memory, shop), "about touched")
    update_note(memory, place, note["id"], text="about touched, corrected")
    assert flag_on(start_block(memory, shop), "about touched") == ""


def test_a_fresh_worktree_raises_no_flag(memory, shop):
    (shop / "a.py").write_text("code")
    git(shop, "add", "a.py")
    git(shop, "commit", "-m", "Add")
    save_note(memory, locate(memory, shop), "about a", kind="lesson", files=["a.py"])
    git(shop, "worktree", "add", "../other")
    assert flag_on(start_block(memory, shop.with_name("other")), "about a") == ""


def test_a_plain_clients_note_is_flagged_by_the_files_time_and_a_pipe_is_never_read(memory, shop):
    (shop / "a.py").write_text("code")
    os.mkfifo(shop / "pipe")
    memory.note_add("repo/shop", "older", kind="lesson", files=["a.py"], at=1000)
    memory.note_add("repo/shop", "newer", kind="lesson", files=["a.py", "pipe"], meta={"file_digests": 7})
    block = start_block(memory, shop)
    assert (flag_on(block, 'older"'), flag_on(block, 'newer"')) == ("changed since saved: a.py", "")
