import pytest


@pytest.fixture(autouse=True)
def always_small_files(small_files):
    pass
