import shutil

import pytest


def program(name):
    """The path of a program that the test needs. Without it the test is skipped."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")
