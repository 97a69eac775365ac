"""Where the embedding model comes from, and where it is kept."""

import os
from pathlib import Path

from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import MODEL_OFF, SearchSettings, missing_runtime

HUB_NAME = "Xenova/all-MiniLM-L6-v2"
HUB_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # the bars in `ranking` were chosen for these files
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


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
