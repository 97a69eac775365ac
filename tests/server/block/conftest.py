import pytest

from support.machines import Machine


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path / "machine") as started:
        yield started
