"""What a user can set about search, all through the environment, and where its model comes from."""

import math
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from atticd.engine.base.errors import Refused

INDEX_FOLDER = "index"
MODEL_OFF = "off"
NO_RUNTIME = "the model's runtime is not installed"

HUB_NAME = "Xenova/all-MiniLM-L6-v2"
HUB_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # the bars in `ranking` were chosen for these files
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_RUNTIME = ("onnxruntime", "numkong")  # pyproject.toml leaves them out where they have no wheels


def missing_runtime() -> str | None:
    """Why this installation cannot search by meaning, or None if it can. It imports neither library."""
    missing = [name for name in _RUNTIME if find_spec(name) is None]
    if not missing:
        return None
    here = f"Python {sys.version_info.major}.{sys.version_info.minor} on {sys.platform} {os.uname().machine}"
    return f"{NO_RUNTIME} (no {' or '.join(missing)} for {here})"


class SearchSettings(NamedTuple):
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


class NoModel(Refused):
    """Search by meaning is not available. The message says why."""


class NotFetched(NoModel):
    pass


def locate(settings: SearchSettings) -> Path:
    """The folder of a model that can be run here. This never touches the network."""
    if settings.model == MODEL_OFF:
        raise NoModel("search by meaning is turned off, by ATTICD_MODEL=off")
    if reason := missing_runtime():
        raise NoModel(reason)
    return downloaded() if settings.model is None else Path(settings.model)


def downloaded() -> Path:
    """The default model's folder in the hub's cache."""
    from huggingface_hub import try_to_load_from_cache

    tokenizer, weights = (
        try_to_load_from_cache(HUB_NAME, name, revision=HUB_REVISION) for name in (TOKENIZER, WEIGHTS[0])
    )
    if not isinstance(tokenizer, str) or not isinstance(weights, str):
        raise NotFetched(f"the model {HUB_NAME} has not been downloaded yet; `atticd status` says more")
    return Path(tokenizer).parent


def fetch() -> None:
    """Downloads the default model into the hub's usual cache, which all stores share."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import hf_hub_download

    try:
        for name in (TOKENIZER, WEIGHTS[0]):
            hf_hub_download(HUB_NAME, name, revision=HUB_REVISION, token=False)
    except Exception as error:  # from the hub's client, its HTTP library, or the disk
        cause = error.__cause__ or error
        reason = " ".join(f"{type(cause).__name__}: {cause}".split())[:200]
        raise NoModel(f"could not download {HUB_NAME} ({reason})") from error
