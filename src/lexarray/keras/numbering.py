"""Keras's dictionaries, from the counts of a corpus."""

from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray.base.types import Array


@dataclass(frozen=True)
class Numbering:
    """Numbers words from 1 by falling count, ties as first seen, after the oov_token if there is one."""

    words: list[Any]
    counts: Array
    docs: Array
    oov_token: Any

    def _order(self) -> Array:
        return np.argsort(-self.counts, kind="stable")

    def word_index(self) -> dict[Any, int]:
        ranked = np.fromiter(self.words, object, len(self.words))[self._order()].tolist()
        # If the texts hold the oov_token too, its later id wins, as in Keras.
        ranked = ranked if self.oov_token is None else [self.oov_token, *ranked]
        return dict(zip(ranked, range(1, len(ranked) + 1), strict=True))

    def index_word(self) -> dict[int, Any]:
        return {index: word for word, index in self.word_index().items()}

    def word_counts(self) -> dict[Any, int]:
        return OrderedDict(zip(self.words, self.counts.tolist(), strict=True))

    def word_docs(self) -> dict[Any, int]:
        return defaultdict(int, zip(self.words, self.docs.tolist(), strict=True))

    def index_docs(self) -> dict[int, int]:
        return defaultdict(int, enumerate(self.docs[self._order()].tolist(), 1 if self.oov_token is None else 2))
