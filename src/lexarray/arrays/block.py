"""The columns that one analyzer contributes to a matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from lexarray import _core
from lexarray.arrays.weighting import RowWriter, Weighting
from lexarray.base import options
from lexarray.base.state import State
from lexarray.base.types import Doubles
from lexarray.words.analyzer import Analyzer
from lexarray.words.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Block:
    analyzer: Analyzer
    weighting: Weighting
    columns: Vocabulary | int  # the tokens, or the number of hash buckets
    weights: Doubles | None = None
    mean_length: float = 1.0

    @property
    def width(self) -> int:
        return self.columns if isinstance(self.columns, int) else len(self.columns)

    def writer(self, dtype: DTypeLike, threads: int) -> RowWriter:
        return RowWriter(self.width, self.weighting, dtype, threads, self.weights, self.mean_length)

    def number(self, scan: _core.Pass, batch: _core.Batch, threads: int) -> None:
        """Has `scan` turn the batch's tokens into columns."""
        if isinstance(self.columns, int):
            scan.hash(batch, self.columns, 0, self.weighting.term == "signed", threads)
        else:
            scan.look_up(batch, self.columns.table, -1, threads)

    def state(self) -> State:
        state = State({"weighting": vars(self.weighting), "mean_length": self.mean_length})
        state.put("analyzer", self.analyzer._state())
        if isinstance(self.columns, int):
            state.settings["buckets"] = self.columns
        else:
            state.put("vocabulary", self.columns._state())
        if self.weights is not None:
            state.arrays["idf"] = self.weights
        return state

    @staticmethod
    def restore(state: State) -> "Block":
        weighting = Weighting(**state.settings["weighting"])
        columns: Vocabulary | int
        if "buckets" in state.settings:
            columns = width = options.whole("buckets", state.settings["buckets"])
        else:
            columns = Vocabulary._restored(state.part("vocabulary"))
            width = len(columns)
        weights = state.array("idf", np.float64, width) if weighting.idf else None
        mean_length = options.number("mean_length", state.settings["mean_length"])
        return Block(Analyzer._restored(state.part("analyzer")), weighting, columns, weights, mean_length)
