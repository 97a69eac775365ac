"""What a user can set about search, all through the environment, and what this installation allows."""

import math
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from atticd.engine.base.errors import Refused

INDEX_FOLDER = "index"
MODEL_OFF = "off"
NO_RUNTIME = "the model's runtime is not installed"

_RUNTIME = ("onnxruntime", "numkong")  # pyproject.toml leaves them out where they have no wheels


def missing_runtime() -> str | None:
    """Why this installation cannot search by meaning, or None if it can. It imports neither library."""
    missing = [name for name in _RUNTIME if find_spec(name) is None]
    if not missing:
        return None
    here = f"Python {sys.version_info.major}.{sys.version_info.minor} on {sys.platform} {os.uname().machine}"
    return f"{NO_RUNTIME} (no {' or '.join(missing)} for {here})"


class SearchSettings(Struct, frozen=True):
    model: str | None = None  # a folder, or `MODEL_OFF`; by default the model comes from its hub
    half_life_days: float = 69.0

    @classmethod
    def from_environment(cls) -> "SearchSettings":
        model = os.environ.get("ATTICD_MODEL", "").strip() or None
        if model is not None:
            model = MODEL_OFF if model.lower() == MODEL_OFF else str(Path(model).expanduser().absolute())
        given = os.environ.get("ATTICD_HALF_LIFE_DAYS", "").strip()
        try:
            days = float(given) if given else cls().half_life_days
        except ValueError:
            days = math.nan
        if not days > 0:
            raise Refused(f"ATTICD_HALF_LIFE_DAYS must be a number of days above 0, not {given!r}")
        return cls(model, days)
