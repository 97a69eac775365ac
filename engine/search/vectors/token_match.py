"""Token match, or late interaction: each token of a query takes the closest token of a passage.

A passage's own vector blurs its details. Its tokens' vectors keep them, and their signs are enough for that.
"""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atticd.engine import limits
from atticd.engine.search.vectors.model import Embedding, Model, Signs
from atticd.engine.search.words import analyser

_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d)){1,64}")  # 3.11.7 is one
# A text names its subject first, in a title or a signature, so a token counts for less the later it comes.
_LATE_LOSS = 0.2
_HALF_LOST_TOKENS = 24
_PLACES = np.arange(limits.PASSAGE_TOKENS_MAX, dtype=np.float32)
_WORTH_BY_PLACE = 1 - _LATE_LOSS * _PLACES / (_PLACES + _HALF_LOST_TOKENS)
_LATER_PASSAGE_WORTH = 0.95


class TokenProbe(NamedTuple):
    """A query's most telling tokens."""

    signs: Signs
    shares: NDArray[np.float32]  # they add up to 1

    @classmethod
    def of(
        cls, model: Model, text: str, query: Embedding, rarity: Mapping[str, float]
    ) -> "TokenProbe | None":
        """A token weighs by the `rarity` of its word's terms. None if no token has any weight."""
        by_id: dict[int, float] = {}
        for match in islice(_WORD.finditer(text), limits.PASSAGE_TOKENS_MAX):
            terms = [part for word in analyser.query_words(match[0]) for part in word.parts if part in rarity]
            if terms and (ids := model.telling_ids(match[0])):
                # A word that the model spells in many tokens must not drown the others.
                by_id = dict.fromkeys(ids, sum(rarity[term] for term in terms) / len(ids)) | by_id
        weights = np.array([by_id.get(one, 0) for one in query.token_ids], np.float32)
        kept = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), limits.QUERY_TOKENS_MAX)]
        return cls(query.token_signs[kept], weights[kept] / weights[kept].sum()) if len(kept) else None

    def match(self, signs: Signs, counts: NDArray[np.intp], starts: NDArray[np.int32]) -> NDArray[np.float32]:
        """From about 0 to 1 for each passage.

        `counts` of the `signs`, at least one, belong to each in turn, and `starts` are their places in their texts.
        """
        import numkong  # it is absent where the model cannot be run

        firsts = np.cumsum(counts) - counts
        differing = numkong.hammings_packed(self.signs, numkong.hammings_pack(signs, dtype="uint1"))
        alike = np.asarray(differing).astype(np.float32)
        alike *= -2 / (8 * signs.shape[1])
        alike += 1
        alike *= _WORTH_BY_PLACE[np.arange(len(signs)) - np.repeat(firsts, counts)]
        matches = (self.shares[:, None] * np.maximum.reduceat(alike, firsts, axis=1)).sum(axis=0)
        return np.asarray(np.where(starts, _LATER_PASSAGE_WORTH * matches, matches), np.float32)
