"""The embedding model: text to vectors. Its libraries load on first use."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from atticd.engine import limits
from atticd.engine.base import limits as base_limits
from atticd.engine.base.search_settings import TOKENIZER, WEIGHTS, NoModel

_METHOD_VERSION = 4  # raise it when a text would get another vector, so that the stored ones are made again
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_PASSAGE_ENDS = (re.compile(r"[.!?]\s|[。！？\n]"), re.compile(r"\s"))
_JOINING_MARKS = "#▁Ġ"  # by which tokenizers tell the start of a word from the rest of it

Vectors = NDArray[np.float32]
Signs = NDArray[np.uint8]  # a row for each vector, with a bit for each dimension


class Embedding(NamedTuple):
    """A text's unit vector, and the vectors of its telling tokens, each from the first place that it has."""

    vector: Vectors
    token_ids: list[int]
    token_signs: Signs


class Model:
    """A sentence model with mean pooling, loaded from a folder."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # else importing it starts an uploader of usage events
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:  # such as a wheel that needs a newer system library
            raise NoModel(f"the model's runtime does not load: {error}") from error

        weights = _weights(folder)
        self._telling: dict[int, bool] = {}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool would spin, and take the core that writes need
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
            self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.dimensions = len(self._embedding("a").vector)
        except Exception as error:  # both libraries raise classes of their own, with no common base
            raise NoModel(f"the model in {folder} does not load: {error}") from error
        files = weights.read_bytes() + (folder / TOKENIZER).read_bytes()
        self.fingerprint = xxhash.xxh3_64_hexdigest(files, seed=_METHOD_VERSION)

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """From as much of each text as the model reads at once."""
        # A quantised model rounds by the range of its whole input, so texts in one batch would move each other.
        return [self._embedding(text) for text in texts]

    def telling_ids(self, word: str) -> list[int]:
        return [one for one in self._tokens(f" {word}") if self._is_telling(one)]

    def passages(self, text: str) -> list[tuple[int, int]]:
        """Start and end of pieces that cover the whole text, each short enough for the model to read."""
        spans = []
        start = 0
        while start < len(text):
            size = base_limits.PASSAGE_CHARACTERS_MAX
            while True:
                end = _passage_end(text, start, size)
                if len(self._tokens(text[start:end])) < limits.PASSAGE_TOKENS_MAX:
                    break
                size = (end - start) * 2 // 3
            if not text[start:end].isspace():
                spans.append((start, end))
            start = end
        return spans or [(0, len(text))]

    def reads(self, text: str) -> bool:
        """False for a script that the model only spells out: all such texts look alike to it."""
        if text.isascii():
            return True
        foreign = "".join(c if c.isalpha() and c > "\u024f" else " " for c in text)
        letters = len(foreign) - foreign.count(" ")
        if letters * 2 <= sum(map(str.isalpha, text)):
            return True
        tokens = self._tokenizer.tokenize(foreign, add_special_tokens=False, padding=None, truncation=None)
        return letters > 1.5 * len(tokens) and not any("unk" in token.lower() for token in tokens)

    def _tokens(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, padding=None, truncation=None).ids
        return (
            ids if len(ids) <= limits.PASSAGE_TOKENS_MAX else ids[: limits.PASSAGE_TOKENS_MAX - 1] + ids[-1:]
        )

    def _is_telling(self, token_id: int) -> bool:
        """Punctuation and the model's own marks are not."""
        if (telling := self._telling.get(token_id)) is None:
            token = self._tokenizer.id_to_token(token_id) or ""
            telling = self._telling[token_id] = token.lstrip(_JOINING_MARKS).isalnum()
        return telling

    def _embedding(self, text: str) -> Embedding:
        tokens = self._tokens(text[: 8 * base_limits.PASSAGE_CHARACTERS_MAX])
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        pooled = vectors.mean(axis=0)
        places: dict[int, int] = {}
        for place, one in enumerate(tokens):
            if self._is_telling(one):
                places.setdefault(one, place)
        signs = np.packbits(vectors[list(places.values())] > 0, axis=1)
        return Embedding(pooled / np.linalg.norm(pooled), list(places), signs)


def _passage_end(text: str, start: int, size: int) -> int:
    """Other matter in a passage blurs its vector, so in a long text a paragraph's end is a passage's."""
    if len(text) > size and (paragraph := _PARAGRAPH_END.search(text, start + size // 5, start + size)):
        return paragraph.end()
    if len(text) - start <= size:
        return len(text)
    for boundary in _PASSAGE_ENDS:
        if ends := [match.end() for match in boundary.finditer(text, start + size // 2, start + size)]:
            return ends[-1]
    return start + size


def _weights(folder: Path) -> Path:
    found = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
    if found is None or not (folder / TOKENIZER).is_file():
        raise NoModel(f"{folder} must hold {TOKENIZER} and one of {', '.join(WEIGHTS)}")
    return found
