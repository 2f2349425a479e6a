"""A linear model's n-gram weights, stored sparsely without the negligible ones."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.ragged import lengths_to_offsets, range_indices, row_of_each
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs

_NEGLIGIBLE = 0.15  # times the RMS of an output's weights. Smaller ones make up under 1% of its squared norm.


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """A CSR matrix with a row for each n-gram and a column for each output."""

    values: Floats
    outputs: Ids
    offsets: Longs
    width: int

    @staticmethod
    def of(matrix: Any) -> "SparseWeights":
        """Converts a dense or sparse matrix."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix, dtype=np.float32)
        return SparseWeights(rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int64), rows.shape[1])

    @cached_property
    def _native(self) -> _core.Weights:
        return _core.Weights((self.values, self.outputs, self.offsets), self.width)

    def times(self, rows: SparseRows, threads: int, squared: bool = False) -> Doubles:
        return self._native.multiply(rows.arrays(), squared, threads).reshape(-1, self.width)

    def column(self, output: int, ngrams: Array) -> Doubles:
        """These n-grams' weights for one output."""
        counts = self.offsets[ngrams + 1] - self.offsets[ngrams]
        positions = range_indices(self.offsets[ngrams], counts)
        values = self.values[positions] * (self.outputs[positions] == output)
        return np.bincount(row_of_each(counts), values, len(ngrams)).astype(np.float64)

    def state(self) -> State:
        """Uses the smallest dtypes that are lossless."""
        with np.errstate(over="ignore"):
            halves = self.values.astype(np.float16)
        values = halves if (halves == self.values).all() else self.values
        index = np.uint8 if self.width < 256 else np.uint16
        arrays = {"outputs": self.outputs.astype(index), "counts": np.diff(self.offsets).astype(index)}
        return State({"width": self.width}, arrays | {"values": values})

    @staticmethod
    def restore(state: State, ngrams: int, widths: set[int]) -> "SparseWeights":
        if (width := options.check_int("width", state.get("width"))) not in widths:
            raise InputError(f"it has weights for {width} outputs")
        index = np.uint8 if width < 256 else np.uint16
        offsets = lengths_to_offsets(state.array("counts", index, ngrams))
        values = state.array("values", [np.float16, np.float32], offsets[-1])
        outputs = state.array("outputs", index, offsets[-1], mapped=True)
        if outputs.max(initial=0) >= width:
            raise InputError("it has a weight for an output that does not exist")
        return SparseWeights(values.astype(np.float32), outputs.astype(np.int32), offsets, width)


@dataclass(frozen=True, eq=False)
class LinearWeights:
    """The margins of a row x are x · weights / sqrt(x² · squares) + biases.

    That scales the n-grams and then normalizes the row. `squares` has the squared scales, in one column for all
    outputs or in one for each.
    """

    weights: SparseWeights
    squares: SparseWeights
    biases: Doubles

    def norms(self, parts: list[SparseRows], threads: int) -> Doubles:
        """The norms of the scaled rows. `parts` has a matrix for each analyzer, and their sum is the rows."""
        squares = functools.reduce(np.add, (self.squares.times(rows, threads, squared=True) for rows in parts))
        return np.asarray(np.sqrt(np.maximum(squares, 1e-30)))

    def products(self, parts: list[SparseRows], threads: int) -> tuple[Doubles, Doubles]:
        """The margins without the biases, and the norms."""
        products, norms = self.weights.times(parts[0], threads), self.norms(parts, threads)
        for rows in parts[1:]:
            products += self.weights.times(rows, threads)
        products /= norms
        return products, norms

    def state(self) -> State:
        state = State({}, {"biases": self.biases})
        state.put("weights", self.weights.state())
        state.put("squares", self.squares.state())
        return state

    @classmethod
    def restore(cls, state: State, ngrams: int, outputs: int) -> Self:
        weights = SparseWeights.restore(state.part("weights"), ngrams, {outputs})
        squares = SparseWeights.restore(state.part("squares"), ngrams, {1, outputs})
        return cls(weights, squares, state.array("biases", np.float64, outputs))


def prune(weights: Floats, scales: Floats) -> Any:
    """Drops negligible weights and multiplies the rest by `scales`. Returns a sparse matrix with float16 precision."""
    from scipy.sparse import csr_array

    n_nonzero = np.maximum(np.count_nonzero(weights, axis=0), 1)
    limits = _NEGLIGIBLE * np.sqrt(np.einsum("ij,ij->j", weights, weights) / n_nonzero).astype(np.float32)
    ngrams, outputs = np.divmod(np.flatnonzero(np.abs(weights) > limits), weights.shape[1])
    values = np.clip(weights[ngrams, outputs] * scales[ngrams], -6e4, 6e4).astype(np.float16).astype(np.float32)
    return csr_array((values, outputs, lengths_to_offsets(np.bincount(ngrams, minlength=len(weights)))), weights.shape)
