"""What a shell line would run, read and write."""

import gc
import os
import random
import subprocess
import sys
import time

import pytest

from atticd.engine.base import shell

# Each runs `probe`, which the test makes. Bash itself says what the probe gets, and where.
RUN_BY_BASH = [
    "probe a 'b c' \"d e\" f\\ g '' h\"i\"'j'",
    'probe "line\n\nends" "a\\"b\\$c\\d" $\'x\\ty\' "é 🎉" é{a,b}',
    "probe a \\\n  b",
    "cd web && CI=1 probe a -- -u",
    "cd web; cd src; probe a; cd ..; probe b; cd -; probe c",
    "(cd web; probe a); probe b",
    "{ cd web; probe a; } > /dev/null; probe b",
    "cd web | probe a",
    "cd web & wait; probe a",
    "pushd web && probe a && popd && probe b",
    "cd web && probe a > /dev/null 2>&1 b && probe c",
    "probe a 2>&1 | probe b |& probe c",
    "> /dev/null probe a",
    "bash -c 'cd web && probe a'; probe b",
    "sh -ec \"probe 'a b'\"",
    "bash -o pipefail -c 'probe a' name",
    "bash -c \"bash -c 'probe a'\"",
    "eval 'cd web;' probe a; probe b",
    'x=$(probe a); echo "$(cd web; probe b)" `probe c`; cat <(probe d)',
    "env -u X A=1 B=2 probe a; nice -n 5 probe b; command probe c; nohup probe d",
    "time probe a; time (probe b); time -p probe c; ! probe d",
    "echo | xargs -n 1 sh -c 'probe a'; exec probe b",
    "if probe a; then probe b; fi; for x in 1; do probe c; done; case x in x) probe d;; esac",
    "[[ -n $(probe a) ]]; export X=$(probe b); echo ${Y:-$(probe c)}",
    "bash <<EOF\ncd web\nprobe a\nEOF\nprobe b",
    "bash -s <<-'EOF'\n\tprobe a\n\tEOF",
    "cat <<'EOF' | sh\nprobe a\nEOF",
    "cd web && cat <<'EOF' | sh\nprobe a\nEOF",
    "cat <<'EOF' | cat | sh && probe b\nprobe a\nEOF",
    "bash <<< 'probe a'; echo 'probe b' | sh",
    "cat <<EOF && probe b\nprobe no\n$(probe a)\nEOF",
    "cat > /dev/null <<'EOF'\nprobe no\n$(probe no)\nEOF\nprobe a",
    "probe a <<'EOF' 2>&1 | probe b\nprobe no\nEOF\nprobe c",
    "probe a <<EOF >/dev/null; probe b\nprobe no\nEOF",
    "probe a | probe b | probe c # no\ncd web\nprobe d 2>&1 | probe e | probe f\nprobe g > /dev/null",
    "probe a\n\\probe b",
    "echo \"$(cat <<'EOF'\nit's `probe no` (\nEOF\n)\" && probe a",
    "cat <<EOF && probe a\n\\section\nprobe no\nEOF",
    "while read x; do probe a; done <<< x",
    "probe a <<EOF b\nno\nEOF",
    "probe a # probe no\n# probe no\necho probe no; command -v probe; bash -nc 'probe no'",
    "f() { probe a; }; g() { probe no; }; cd web; f",
    'D=web; C=\'probe a\'; cd $D; $C "${D}/x" "$D $D"',
    "\\probe a; 'probe' b; pro\"be\" c",
    "find . -maxdepth 0 -exec probe a \\;",
    "probe a == b -5 5 a=b a#b",
]


@pytest.mark.parametrize("line", RUN_BY_BASH)
def test_the_commands_are_those_that_bash_runs(line, tmp_path):
    (tmp_path / "web/src").mkdir(parents=True)
    (tmp_path / "log").mkdir()
    (tmp_path / "probe").write_text(f'#!/bin/sh\nprintf "%s\\0" "$(pwd -P)" "$@" > {tmp_path}/log/$$\n')
    (tmp_path / "probe").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, input=b"", capture_output=True)
    ran = [file.read_text().split("\0")[:-1] for file in (tmp_path / "log").iterdir()]
    found = [
        [str((tmp_path / command.folder).resolve()), *command.words[1:]]
        for command in shell.commands(line)
        if command.program == "probe"
    ]
    assert ran and sorted(found) == sorted(ran)


@pytest.mark.parametrize(
    ("line", "reads", "writes"),
    [
        ("cat a.py b.py | head -n 5 - c.py", "a.py b.py c.py", ""),
        ("cd web && sed -n 1,5p a.ts > ../out 2>/dev/null", "web/a.ts", "out"),
        ("grep -A 3 word a.py; rg -e word -g '*.py' src; jq -e .name p.json", "a.py src p.json", ""),
        ("sed -i 's/a/b/' a; sed -i.bak -e x b; sed -Ei '' x c; perl -pi -e x d", "", "a b c d"),
        ("echo x | sudo tee -a a b >&2; touch c; dd if=d of=e", "d", "a b c e"),
        ("rm -rf a -- -b; git -C web rm c; git rm --cached d", "", "a -b web/c"),
        ("cp a b; cp a b c; cp x/a d/; cp -t e a; mv f g", "", "b c/a c/b d/a e/a g f"),
        ("cat > a <<EOF\nx\nEOF\ncat <<EOF >> b\nx\nEOF", "", "a b"),
        ("while read x; do :; done < a &> b; > c; sh -c : >| d", "a", "b c d"),
        ("git -C web diff > a; sort -o b c", "c", "a b"),
        ("rm $UNSET; cd $UNSET; rm a /b ~/c", "", "/b ~/c"),
    ],
)
def test_the_files_that_a_line_reads_and_writes(line, reads, writes):
    commands = shell.commands(line)
    for name, expected in (("reads", reads), ("writes", writes)):
        paths = (command.from_start(path) for command in commands for path in getattr(command, name))
        assert [*filter(None, paths)] == [*map(os.path.expanduser, expected.split())]


@pytest.mark.parametrize(
    "line",
    [
        "ls -la && cat a.py | grep x | wc -l",
        "cd web; git -C . --no-pager log -5 2>/dev/null; git branch -a; git stash list",
        "find . -name '*.py' -exec grep -l x {} +",
        "sed -n 1,5p a.py; python --version; python -m pip list",
        "for f in *.py; do head $f; done",
    ],
)
def test_lines_that_only_look(line):
    assert shell.only_looks(line)


@pytest.mark.parametrize(
    "line",
    [
        *("ls > a", "ls > $OUT", "sed -i x a", "ls; make", "echo $(make)", "git branch new", "git stash"),
        *("find . -delete", "find . -exec rm {} +", "ls | xargs rm", "pip install x", "export A=1", "ls 'a"),
    ],
)
def test_lines_that_may_change_something(line):
    assert not shell.only_looks(line)


def test_nothing_is_guessed_from_a_syntax_error_on():
    assert [command.words for command in shell.commands("ls\necho 'a; make")] == [["ls"]]
    assert shell.commands('echo "a; make') == []


def test_a_long_chain_and_a_large_here_document_are_read_whole():
    assert len(shell.commands(" && ".join(["ls"] * 150))) == 150
    _, last = shell.commands("cat > a.py <<'EOF'\n" + "print('a line of code')\n" * 2000 + "EOF\nmake")
    assert last.words == ["make"]


def test_a_slow_collection_of_garbage_cuts_no_line_short(monkeypatch):
    now, thresholds = [0], gc.get_threshold()
    monkeypatch.setattr(time, "thread_time", lambda: now[0])
    gc.callbacks.append(lambda *_: now.append(now.pop() + 1))
    gc.set_threshold(50)
    try:
        assert len(shell.commands(" && ".join(["ls"] * 150))) == 150
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "a ",
            "a;",
            "a|",
            "a&&",
            "$(",
            "(",
            "{ ",
            '"',
            "'",
            "`",
            "${a:-",
            "[[ ",
            "$((",
            "if a; then ",
            "\\",
        ),
        *(
            "sudo ",
            "eval ",
            "a=$a$a$a$a;",
            "<<a ",
            "<<a\n",
            "a >b ",
            "a|b|c\nd>e\n",
            "<<a >b ",
            "{a,b}",
            "{🎉",
            "\0",
            "\ud800",
            "a\n",
            "$a",
        ),
    ],
)
def test_no_line_takes_long(piece):
    shell.commands("ls")
    for size in (3_000, 200_000, 1_000_000):
        for start in ("a=b; ", "cat <<EOF\n"):
            began = time.thread_time()
            shell.commands(start + piece * (size // len(piece)))
            assert time.thread_time() - began < 0.25


def test_any_mix_of_shell_syntax_is_survived():
    pieces = [
        *"\n\n;|&<>(){}[]'\"`$\\#=*~ ",
        *[
            "<<EOF",
            "EOF",
            "<<<",
            "$(",
            "&&",
            "bash",
            "-c",
            "eval",
            "cd",
            "if",
            "fi",
            "then",
            "a=b",
            "f()",
            "rm",
            "é",
        ],
    ]
    chance = random.Random(14)
    lines = [
        chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(3000)
    ]
    assert sum(bool(shell.commands(line)) for line in lines) > 100


def test_the_parser_and_the_globs_are_loaded_at_their_first_use():
    loaded = "import sys, atticd.server.run, atticd.engine.base.shell; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-P", "-c", loaded], text=True).split()
    assert "atticd.engine.base.globs" in modules and not {"tree_sitter", "pathspec"} & {*modules}
