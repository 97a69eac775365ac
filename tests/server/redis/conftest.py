import pytest

from support.in_process import InProcess


@pytest.fixture
def run():
    return InProcess()
