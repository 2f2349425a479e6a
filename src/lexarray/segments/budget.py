"""How many tokens a passage may have, and how many a text has."""

import numpy as np

from lexarray import _core
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.base.errors import InputError
from lexarray.base.options import check_int
from lexarray.base.types import Longs


class Budget:
    """All counts leave out the special tokens."""

    def __init__(self, model: EncoderModel, length: int, overlap: int, threads: int) -> None:
        self._model, self.threads = model, threads
        self.special = sum(map(len, model.start_and_end))
        self.tokens = check_int("length", length) - self.special
        self.overlap = check_int("overlap", overlap, 0)
        self.room = self.tokens - self.overlap  # for the text that no earlier passage has
        if self.tokens < 1:
            raise InputError(f"length={length} leaves no room beside the {self.special} special tokens. Raise it.")
        if self.room < 1:
            holds = f"the {self.tokens:,} tokens of text that length={length} holds"
            raise InputError(f"overlap={overlap} must be less than {holds}. Lower overlap, or raise length.")

    def count(self, strings: list[str], threads: int | None = None) -> Longs:
        # `transform` is needed only to drop unknown tokens. Its error about one would name the wrong row.
        encode = self._model.transform if self._model.params.unknown is None else self._model.encode
        return np.diff(encode(strings, threads or self.threads).offsets) - self.special

    def count_spans(self, texts: list[str], rows: Longs, starts: Longs, ends: Longs) -> Longs:
        return self.count(_core.substrings(texts, np.column_stack([rows, starts, ends]).ravel(), self.threads))

    def count_one(self, text: str) -> int:
        ids = self._model.encode_short(text)
        return int(self.count([text], 1)[0]) if ids is None else len(ids) - self.special
