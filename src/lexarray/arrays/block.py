"""The columns that one analyzer contributes to a Vectorizer's matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.weighting import CsrBuilder, Weighting, restore_weighting
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.machine import require_memory
from lexarray.base.state import State
from lexarray.base.types import Doubles, Ids
from lexarray.words.passes import Pipeline
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary

_NAME_SIZE = np.dtype("S160")  # the memory for one short str, with its copies and the pointers to them


@dataclass(frozen=True, eq=False)
class Block:
    analyzer: Analyzer
    weighting: Weighting
    columns: Lexicon
    weights: Doubles | None = None  # the idf of each column
    mean_length: float = 1.0  # tokens per text, for BM25

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(scheme_of(self.analyzer), self.columns)

    def names(self, buckets: Ids | None = None) -> list[str]:
        """The names of all columns, or of these buckets."""
        if not isinstance(self.columns, Buckets):
            return self.columns.tokens
        numbers = range(len(self.columns)) if buckets is None else buckets.tolist()
        require_memory((len(numbers),), _NAME_SIZE, "A bucket's name is only its number. Use that, or fewer buckets.")
        return [f"bucket{number}" for number in numbers]

    def csr_builder(self, dtype: DTypeLike, threads: int) -> CsrBuilder:
        return CsrBuilder(len(self.columns), self.weighting, dtype, threads, self.weights, self.mean_length)

    def state(self) -> State:
        state = State({"weighting": vars(self.weighting), "mean_length": self.mean_length})
        state.put("analyzer", self.analyzer)
        if isinstance(self.columns, Buckets):
            state.settings["buckets"] = len(self.columns)
        else:
            state.put("vocabulary", self.columns)
        if self.weights is not None:
            state.arrays["idf"] = self.weights
        return state

    @staticmethod
    def restore(state: State) -> "Block":
        weighting = restore_weighting(state.part("weighting"))
        hashed = "buckets" in state
        columns = hashed_columns(state.get("buckets"), weighting) if hashed else state.restore("vocabulary", Vocabulary)
        weights = state.array("idf", np.float64, len(columns)) if weighting.idf else None
        mean_length = options.check_number("mean_length", state.get("mean_length"))
        return Block(state.restore("analyzer", Analyzer), weighting, columns, weights, mean_length)


def hashed_columns(buckets: int, weighting: Weighting) -> Buckets:
    return Buckets(buckets, _signed=weighting.term == "signed")
