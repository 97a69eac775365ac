import pytest

from atticd.agent.globs import from_top
from atticd.engine.base.errors import Refused


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "shop"
    (root / "src/api").mkdir(parents=True)
    (root / "app/[id]").mkdir(parents=True)
    (root / "src/auth.py").touch()
    (root / "Makefile").touch()
    (tmp_path / "link").symlink_to(root)
    return root


@pytest.mark.parametrize(
    ("folder", "typed", "stored"),
    [
        ("", "*.py", "*.py"),
        ("", "src/**", "src/**"),
        ("", "./src/api/", "src/api/"),
        ("", "./Makefile", "/Makefile"),
        ("", "/src/*.py", "src/*.py"),
        ("", "**/test_*.py", "**/test_*.py"),
        ("", "!src/api/**", "!src/api/**"),
        ("", ".", "**"),
        ("", "{root}/src/**/*.py", "src/**/*.py"),
        ("", "{root}/*.md", "/*.md"),
        ("", "{root}/../link/src/*", "src/*"),
        ("src", "*.py", "src/**/*.py"),
        ("src", "auth.py", "src/auth.py"),
        ("src", "api/**", "src/api/**"),
        ("src", "src/api/**", "src/api/**"),
        ("src", "../docs/*.md", "docs/*.md"),
        ("src", ".", "/src"),
        ("app/[id]", "*.tsx", "app/\\[id\\]/**/*.tsx"),
    ],
)
def test_a_glob_is_stored_from_the_top(root, folder, typed, stored):
    assert from_top([typed.format(root=root)], root, root / folder) == [stored]


@pytest.mark.parametrize(
    "typed", ["..", "../other/**", "/etc/*", "{root}-2/src", "*/../../x", "~/x", " ", "a\nb"]
)
def test_a_glob_outside_the_project_or_no_glob_at_all_is_refused(root, typed):
    with pytest.raises(Refused):
        from_top([typed.format(root=root)], root, root)
