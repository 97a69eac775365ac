"""What a user can set about search, all through the environment."""

import math
import os
from pathlib import Path

from msgspec import Struct

from atticd.engine.errors import Refused

INDEX_FOLDER = "index"
MODEL_OFF = "off"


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
