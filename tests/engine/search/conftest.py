from contextlib import closing

import pytest

from support.searching import Library, real_model_folder


@pytest.fixture
def library(tmp_path):
    """Searches by words alone."""
    with closing(Library(tmp_path / "store")) as library:
        yield library


@pytest.fixture
def learned(tmp_path):
    """Has the real model."""
    with closing(Library(tmp_path / "store", real_model_folder())) as library:
        yield library
