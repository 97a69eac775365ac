"""A cross-encoder to compare the ranking with: a small BERT that reads a query and a text together, in NumPy."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"


class CrossEncoder:
    def __init__(self) -> None:
        config = json.loads(Path(hf_hub_download(NAME, "config.json")).read_text())
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._weights = load_file(hf_hub_download(NAME, "model.safetensors"))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json")).compile()

    def scores(self, query: str, texts: Sequence[str]) -> np.ndarray:
        first = self._tokens(query)
        return np.array([self._score(first, self._tokens(text)[1:]) for text in texts])

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, padding=None, truncation=None).ids

    def _score(self, first: list[int], second: list[int]) -> float:
        ids, types = first + second, [0] * len(first) + [1] * len(second)
        tables = {"word": ids, "position": list(range(len(ids))), "token_type": types}
        x = sum(
            self._weights[f"bert.embeddings.{name}_embeddings.weight"][rows] for name, rows in tables.items()
        )
        x = self._norm("bert.embeddings", x)
        for layer in (f"bert.encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(f"{layer}.attention.output.dense", self._attend(layer, x))
            x = self._norm(f"{layer}.attention.output", x + attended)
            wide = self._dense(f"{layer}.intermediate.dense", x)
            wide *= 0.5 * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))  # GELU
            x = self._norm(f"{layer}.output", x + self._dense(f"{layer}.output.dense", wide))
        return float(self._dense("classifier", np.tanh(self._dense("bert.pooler.dense", x[0])))[0])

    def _attend(self, layer: str, x: np.ndarray) -> np.ndarray:
        query, key, value = (
            self._dense(f"{layer}.attention.self.{name}", x).reshape(len(x), self._heads, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        logits = query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5
        shares = np.exp(logits - logits.max(axis=2, keepdims=True))
        return (shares / shares.sum(axis=2, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    def _dense(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        unit = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-12)
        return unit * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
