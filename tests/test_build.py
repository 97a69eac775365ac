"""The real setup.py, run by pip on a tiny project of the same layout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[1]
FILES = {
    "atticd/__init__.py": "__version__ = '1'\n",
    "atticd/plain.py": "",
    "atticd/caller.py": "def answer():\n    return 1\n",
    "atticd/caller.pxd": "from atticd.engine.called cimport number\n",
    "engine/__init__.py": "",
    "engine/called.py": "def number():\n    return 1\n",
    "engine/called.pxd": "cpdef int number()\n",
    "protocol/__init__.py": "",
    "README.md": "",
}


def test_a_build_redoes_only_what_changed_and_ships_nothing_stale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ATTICD_BUILD", raising=False)
    for name in ("setup.py", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    def build():
        """Gives the modules that were compiled just now, and the files of the package."""
        for old in Path("build").rglob("*.o"):
            old.unlink()
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "."], check=True)
        (wheel,) = Path().glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            files = {name: archive.read(name) for name in archive.namelist() if name.startswith("atticd/")}
        wheel.unlink()
        return {made.stem for made in Path("build").rglob("*.o")}, files

    def binaries(files):
        return {
            Path(name).name.partition(".")[0]: data for name, data in files.items() if name.endswith(".so")
        }

    def edit(name):
        # The time goes back, as it does when an older copy is moved into place.
        Path(name).write_text(f"{FILES[name]}# An edit.\n")
        os.utime(name, (10**9, 10**9))

    compiled, first = build()
    assert compiled == set(binaries(first)) == {"caller", "called"}

    edit("atticd/plain.py")
    assert build() == (set(), {**first, "atticd/plain.py": b"# An edit.\n"})
    edit("engine/called.py")
    assert build()[0] == {"called"}
    edit("engine/called.pxd")
    assert build()[0] == {"caller", "called"}

    Path("atticd/plain.py").unlink()
    Path("atticd/caller.pxd").unlink()
    compiled, files = build()
    assert (compiled, set(binaries(files))) == (set(), {"called"})
    assert "atticd/plain.py" not in files

    monkeypatch.setenv("CC", str(tmp_path / "no-compiler"))
    files = build()[1]
    assert not binaries(files) and "atticd/engine/called.py" in files
