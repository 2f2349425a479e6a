"""The private C++ core. Ids are int32, with -1 for none; offsets and counts are int64."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Ids: TypeAlias = NDArray[np.int32]
_Longs: TypeAlias = NDArray[np.int64]
_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Doubles: TypeAlias = NDArray[np.float64]

def pack(tokens: list[str], /) -> bytes:
    """UTF-8, surrogates allowed, with a byte 0xFF after each token."""

class Table:
    """Tokens numbered as added. Add only until it is shared: other threads read it without the GIL."""

    def __len__(self) -> int: ...
    def add_packed(self, packed: bytes, hidden: Sequence[int], /) -> None:
        """Tokens that get one of the sorted `hidden` ids are never found."""
    def add_from(self, other: Table, ids: _Ids, /) -> _Ids: ...
    def packed(self) -> bytes: ...
    def tokens(self, ids: _Ids, /) -> list[str]: ...
    def find(self, token: str, /) -> int: ...
    def find_all(self, other: Table, /) -> _Ids: ...
    def rank(self, ids: _Ids, counts: _Longs | None, threads: int) -> _Ids:
        """`ids` by falling count, then by spelling."""

class Alphabet:
    """What to do with each character. `Batch.prepare` fills it on demand."""

class Rules:
    def __init__(self, alphabet: Alphabet, cut: int, shortest: int, longest: int, stop_words: bytes, /) -> None: ...

class Batch:
    def __init__(self, first_row: int, /) -> None: ...
    def __len__(self) -> int: ...
    def pull(self, items: Iterator[Any], convert: Callable[[Any, int], str | bytes], size: int, /) -> None: ...
    def borrow(
        self, validity: _Bytes, index: _Bytes, width: int, data: list[_Bytes], first: int, last: int, size: int, /
    ) -> None: ...
    def prepare(
        self, rules: Rules, page: Callable[[int], bytes], clean: Callable[[str], str], threads: int, /
    ) -> None: ...

class Pass:
    """One reading of a corpus, for use by one thread."""

    def __init__(self, rules: Rules, counting: bool, keeping: bool) -> None: ...
    def intern(self, batch: Batch, threads: int, /) -> None: ...
    def look_up(self, batch: Batch, vocabulary: Table, missing: int, threads: int, /) -> None: ...
    def hash(self, batch: Batch, buckets: int, first: int, with_sign: bool, threads: int, /) -> None: ...
    def take_table(self) -> Table: ...
    def take_ids(self) -> tuple[_Ids, _Longs]:
        """The values and offsets kept since the last call."""
    def take_counts(self) -> tuple[_Longs, _Longs]:
        """For each id: its occurrences, and the texts that hold it."""

class Rows32:
    """A CSR matrix under construction, for use by one thread."""

    def __init__(self, width: int, /) -> None: ...
    def append(
        self,
        values: _Ids,
        offsets: _Longs,
        columns: _Ids | None,
        term: int,
        norm: int,
        weights: _Doubles | None,
        base: float,
        slope: float,
        threads: int,
    ) -> None: ...
    def take(self) -> tuple[NDArray[np.floating[Any]], _Ids, _Longs]: ...

class Rows64(Rows32): ...

def pad(values: _Ids, offsets: _Longs, pad_left: bool, keep_end: bool, fill: int, out: _Ids) -> None: ...
def pad_lists(rows: tuple[Any, ...], pad_left: bool, keep_end: bool, fill: int, out: _Ids) -> bool:
    """False unless the rows are lists of ints that fit."""

def rows_of_objects(values: _Ids, offsets: _Longs, objects: tuple[Any, ...], skip: object, /) -> list[list[Any]]:
    """Each row as a list of objects[id], without those that are `skip`."""

def char_ngrams(packed: bytes, shortest: int, longest: int, buckets: int, /) -> tuple[_Ids, _Longs]: ...
def train_word2vec(
    corpus: tuple[_Ids, _Longs],
    inputs: _Floats,
    outputs: _Floats,
    parts: tuple[_Ids, _Longs] | None,
    keep: _Doubles,
    noise: _Doubles,
    window: int,
    negatives: int,
    cbow: bool,
    starts: _Longs,
    piece: int,
    first_rate: float,
    last_rate: float,
    seed: int,
    threads: int,
) -> tuple[float, int]:
    """Returns the summed loss and the number of predictions."""

def count_pairs(corpus: tuple[_Ids, _Longs], words: int, window: int, seed: int, threads: int, /) -> NDArray[np.uint32]:
    """Triples of first id, second id and the bits of a float32 count."""

def train_glove(
    pairs: NDArray[np.uint32],
    mirrored: bool,
    words: _Floats,
    contexts: _Floats,
    dimensions: int,
    x_max: float,
    rate: float,
    threads: int,
) -> tuple[float, int]:
    """Returns the summed loss and the number of steps."""

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
