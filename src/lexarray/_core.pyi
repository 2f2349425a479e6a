"""The private C++ core. Ids are int32, with -1 for none; offsets and counts are int64."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_Ids: TypeAlias = NDArray[np.int32]
_Longs: TypeAlias = NDArray[np.int64]
_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Doubles: TypeAlias = NDArray[np.float64]
_UInts: TypeAlias = NDArray[np.uint32]
_Rows: TypeAlias = tuple[_Ids, _Longs]  # values and offsets
_Bounds: TypeAlias = Sequence[int]  # a set of code points, as alternating starts and ends of ranges
_Number = TypeVar("_Number", np.int64, np.float64)

def pack(tokens: list[str], /) -> bytes:
    """Packs tokens as UTF-8, surrogates allowed, with a byte 0xFF after each."""

class TokenTable:
    """Numbers tokens as they are added. Do not add once it is shared: other threads read it without the GIL."""

    def __len__(self) -> int: ...
    def add_packed(self, packed: bytes, hidden: Sequence[int], /) -> None:
        """Tokens that get one of the sorted `hidden` ids are never found."""
    def add_all(self, other: TokenTable, /) -> _Ids: ...
    def append(self, other: TokenTable, ids: _Ids, threads: int, /) -> None:
        """Appends those tokens of `other`, which must be distinct and new to this table."""
    def packed(self, ids: _Ids | None = None) -> bytes: ...
    def tokens(self, ids: _Ids, /) -> list[str]: ...
    def find(self, token: str, /) -> int: ...
    def find_all(self, other: TokenTable, threads: int, /) -> _Ids: ...
    def rank(self, ids: _Ids, counts: _Longs | None, threads: int) -> _Ids:
        """Sorts `ids` by descending count, then by the tokens' bytes."""

class SentenceRules:
    def __init__(self, kinds: _Ids, words: TokenTable, roles: _Ids, /) -> None:
        """Flags for each code point, the last of which stands for all higher ones, and for each of the words."""
    def find(self, texts: list[str], threads: int, /) -> _Longs:
        """The row, start and end of each sentence, and whether it has Hangul, flattened."""

def substrings(texts: list[str], spans: _Longs, threads: int, /) -> list[str]:
    """`texts[row][start:end]` for each three numbers."""

def gather(values: NDArray[_Number], indices: _Ids, threads: int) -> NDArray[_Number]: ...
def indices_between(values: _Longs, low: float, high: float, threads: int, /) -> _Ids: ...
def invert_ids(ids: _Ids, size: int, threads: int, /) -> _Ids:
    """For each id below `size`, its index in the distinct `ids`, or -1."""

class CharTable:
    """Tells the scanner what to do with each character. A pass fills it on demand."""

class Scheme:
    def __init__(
        self,
        char_table: CharTable,
        mode: int,
        shortest: int,
        longest: int,
        min_length: int,
        stop_words: TokenTable,
        chunk_ends: tuple[_Bytes, _Bytes] | None,
        /,
    ) -> None:
        """Empties `stop_words`. `chunk_ends`, before a space and before punctuation, is for SplitMode.CHUNKS."""

class Batch:
    def __init__(self, first_row: int, chunk_size: int, size: int, /) -> None: ...
    def __len__(self) -> int: ...
    def strings(self) -> list[str]: ...
    def is_full(self) -> bool: ...
    def pull(self, items: Iterator[Any], convert: Callable[[Any, int], str | bytes | tuple[bytes, ...]], /) -> None: ...
    def borrow(
        self, owner: object, validity: _Bytes, index: _Bytes, width: int, data: list[_Bytes], first: int, last: int, /
    ) -> None: ...

class IdMapper:
    """Maps tokens to ids, for one pass."""

    @property
    def width(self) -> int: ...
    def id_of(self, token: str, /) -> int: ...

class InterningMapper(IdMapper):
    """Each new token gets a free id; which one depends on thread timing."""

    def take_table(self) -> TokenTable:
        """The table can list its tokens, but cannot find them or take new ones."""

class LookupMapper(IdMapper):
    def __init__(self, vocabulary: TokenTable, missing: int, /) -> None: ...

class HashingMapper(IdMapper):
    def __init__(self, buckets: int, first: int, with_sign: bool, /) -> None: ...

class IdRows:
    """Rows of ids in the core's memory. `take` moves them to NumPy arrays."""

    def renumber(self, new_ids: _Ids, threads: int, /) -> None: ...
    def take_boundaries(self) -> _Longs:
        """The positions in the values where two texts of one row, given as a tuple, meet."""
    def take(self) -> _Rows: ...

class Collector:
    """Receives a pass's ids, one batch at a time."""

class TokenCounter(Collector):
    @property
    def texts(self) -> int: ...
    @property
    def empty_texts(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    def take(self, width: int, threads: int, /) -> _Longs:
        """Three numbers for each id: its occurrences, its document frequency, and its first position."""

class Splitter: ...

class KoreanModel:
    def __init__(
        self,
        script_starts: _UInts,
        script_kinds: _Bytes,
        fields: NDArray[np.int16],
        sizes: _Bytes,
        chars: NDArray[np.uint16],
        patterns: list[Any],
        ngrams: NDArray[np.int8],
        pairs: NDArray[np.int8],
        links: NDArray[np.int16],
        limits: tuple[int, int, int],
        has_all_addresses: bool,
        classes: int,
        first_user_entry: int,
        tags: int,
        /,
    ) -> None: ...

class MorphemeSplitter(Splitter):
    def __init__(
        self,
        model: KoreanModel,
        roles: list[int],
        joins: list[int],
        suffixes: list[str],
        address_tags: list[int],
        symbols: bool,
        stop_stems: bool,
        only_marked: bool,
        min_length: int,
        stop_words: TokenTable,
        as_spans: bool,
        /,
    ) -> None: ...
    def split(self, words: bytes, threads: int, /) -> tuple[bytes, _Ids]:
        """The packed pieces of packed words, and their counts, in the form of core/words/context.hpp."""
    def choose(self, counts: _Ids, words: _Rows, threads: int, /) -> tuple[_Ids, _Ids]:
        """The number of pieces of each analysis, and the analysis that each word of the rows gets."""

class Pattern:
    def __init__(self, steps: list[tuple[int, ...]], sets: list[_Bounds], /) -> None: ...

class NormalizerStep:
    """A step of a normalizer."""

class ReplaceChars(NormalizerStep):
    def __init__(self, affected: _Bounds, entries: bytes, /) -> None: ...

class NormalForm(NormalizerStep):
    def __init__(
        self, affected: _Bounds, decomposed: _Bounds, entries: bytes, ranks: _UInts, compositions: _UInts, /
    ) -> None: ...

class Replace(NormalizerStep):
    def __init__(self, pattern: Pattern, content: str, mode: int, /) -> None: ...

class Strip(NormalizerStep):
    def __init__(self, left: _Bounds, right: _Bounds, min_origin: int, /) -> None: ...

class Prepend(NormalizerStep):
    def __init__(self, prefix: str, once: bool, min_origin: int, /) -> None: ...

class CharacterMap(NormalizerStep):
    def __init__(self, packed: bytes, grapheme: Pattern, joining: _Bounds, /) -> None: ...
    def begins_key(self, text: str, /) -> bool: ...

class Normalizer:
    def __init__(self, steps: list[NormalizerStep], affected: _Bounds, /) -> None: ...
    def apply(self, text: str, /) -> str: ...

class SubwordModel:
    """A token's id is its index in the packed `tokens`; an empty token is never found. `unknown` may be -1."""

class WordLevel(SubwordModel):
    def __init__(self, tokens: bytes, unknown: int, /) -> None: ...

class WordPiece(SubwordModel):
    def __init__(self, tokens: bytes, unknown: int, prefix: str, max_chars: int, /) -> None: ...

class Unigram(SubwordModel):
    def __init__(self, tokens: bytes, unknown: int, byte_ids: _Ids, scores: _Doubles, /) -> None: ...

class Bpe(SubwordModel):
    def __init__(
        self,
        tokens: bytes,
        unknown: int,
        byte_ids: _Ids,
        merges: _Ids,
        prefix: str,
        suffix: str,
        fuses_unknown: bool,
        ignores_merges: bool,
        /,
    ) -> None: ...

class AddedTokens:
    def __init__(
        self, tokens: bytes, ids: list[int], flags: list[int], spaces: _Bounds, word_chars: _Bounds, /
    ) -> None: ...

class Tokenizer:
    def __init__(
        self,
        raw: AddedTokens,
        normalizer: Normalizer,
        normalized: AddedTokens,
        word_marker: Normalizer,
        splits: list[tuple[Pattern, int, bool]],
        byte_chars: str,
        byte_splits: list[tuple[Pattern, int, bool]],
        model: SubwordModel,
        /,
    ) -> None: ...
    def chunk_ends(self, blank: _Bounds, combining: _Bounds, /) -> _Bytes: ...

class SubwordSplitter(Splitter):
    def __init__(self, tokenizer: Tokenizer, tokens: TokenTable, chunks: bool, /) -> None: ...
    def map_ids(self, words: bytes, threads: int, /) -> tuple[_Ids, _Ids]:
        """The ids of the packed words' pieces, and how many each word has."""

class MatchSplitter(Splitter):
    def __init__(self, pattern: Pattern, /) -> None: ...

def find_single_texts(texts: IdRows, words: TokenTable, /) -> _Ids:
    """For each word, a hash of the only text that has it, or 0 if texts with different tokens have it."""

def learn_merges(
    words: TokenTable,
    counts: _Longs,
    single_texts: _Ids,
    reserved: TokenTable,
    prefix: str,
    byte_chars: str,
    max_tokens: int,
    min_count: int,
    max_bytes: int,
    /,
) -> tuple[bytes, _Ids]:
    """The new tokens, packed, and for each merge the indices among them of its two parts and of its result."""

def expand(ids: _Rows, pieces: _Rows, threads: int, /) -> IdRows:
    """The rows with each id replaced by that row of `pieces`."""

def stem(functions: tuple[int, ...], language: str, words: bytes, threads: int, /) -> bytes:
    """The packed stems of packed words. `functions` has the addresses that core/words/snowball.hpp lists."""

class PythonSplitter(Splitter):
    def __init__(
        self, function: Callable[[bytes, int], tuple[bytes, _Ids]], load_weights: Callable[[], Any] | None = None
    ) -> None:
        """The function takes packed words and threads. It returns their packed pieces and how many each word has."""

class PostProcessor:
    """Adds the start and end tokens to each row."""

    def __init__(self, start: list[int], end: list[int], /) -> None: ...
    def apply(self, ids: _Rows, threads: int, /) -> IdRows: ...

class WordCache:
    """A bounded cache of each word's pieces, which any number of threads may share."""

    def __init__(self, max_words: int, /) -> None: ...
    @property
    def nbytes(self) -> int: ...

class PassSteps:
    """What a pass does, as described in core/words/pass.hpp. Passes may share it, unless `mapper` interns."""

    def __init__(
        self,
        scheme: Scheme,
        splitter: Splitter | None,
        splits_only_hangul: bool,
        splitter_cache: WordCache,
        caches_ids: bool,
        mapper: IdMapper,
        subwords: Splitter | None,
        subword_cache: WordCache,
        post_processor: PostProcessor,
        part: int,
    ) -> None: ...

class SpanRows(Collector):
    """Unpacks a Locator's records, and adds start and end tokens."""

    def __init__(self, start: list[int], end: list[int], /) -> None: ...
    def take(self) -> tuple[_Ids, _Longs, _Ids, _Ids, _Ids]:
        """The ids, their offsets, their starts and ends, their word ids, and each row's number of words."""

class Locator(Splitter):
    """Gives records of ids with their spans, in place of ids."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        tokens: TokenTable,
        chunks: bool,
        continues_words: bool,
        trimmed: _Bounds,
        has_prefix_space: bool,
        /,
    ) -> None: ...
    def locate(self, words: bytes, rows: SpanRows, threads: int, /) -> None: ...

class ShortTexts:
    """Its methods return None unless the input is strings of at most `max_chars` characters in total."""

    def __init__(
        self, steps: PassSteps, max_chars: int, page: Callable[[int], bytes], clean: Callable[[str], str], /
    ) -> None: ...
    def encode_one(self, text: object) -> list[int] | None: ...
    def encode_to_arrays(self, texts: object) -> _Rows | None: ...
    def encode_pairs(
        self, firsts: object, seconds: object, joiner: PairJoiner
    ) -> tuple[_Ids, _Longs, _Longs] | None: ...
    def encode_list(self, texts: object, collector: Collector | None) -> IdRows | None:
        """The result is empty if the collector got the ids."""

class Pass:
    """One pass over a corpus, for use by one thread."""

    def __init__(self, steps: PassSteps, collector: Collector | None, keeps_ids: bool) -> None: ...
    def run(
        self, batches: Iterator[Batch], page: Callable[[int], bytes], clean: Callable[[str], str], threads: int, /
    ) -> None:
        """`batches` is read on this thread. The two functions may be called from any."""
    def finish(self) -> IdRows: ...

class SparseRows32(Collector):
    """A CSR matrix under construction, for use by one thread."""

    def __init__(
        self, width: int, term: int, norm: int, weights: _Doubles | None, base: float, slope: float
    ) -> None: ...
    def append(self, values: _Ids, offsets: _Longs, columns: _Ids | None, threads: int) -> None: ...
    def consume(self, ids: IdRows, columns: _Ids, threads: int, /) -> None: ...
    def take(self) -> tuple[NDArray[np.floating[Any]], _Ids, _Longs]: ...

class SparseRows64(SparseRows32): ...

def select_cells(
    ids: _Rows, values: _Floats, rows: _Ids | None, new_ids: _Ids | None, threads: int
) -> tuple[IdRows, _Floats]:
    """These rows, with each id replaced by new_ids[id] or dropped if that is -1. `values` has one for each, or none."""

def count_columns(columns: _Rows, width: int, rows: _Ids | None, sets: _Rows, set_count: int, threads: int) -> _Ids:
    """How many of these rows have each column: `width` counts for all of them, then for those in each set."""

def count_char(text: str, point: int, /) -> int:
    """Like `str.count`, which takes longer than decoding the text did."""

_Layout: TypeAlias = tuple[_Ids, _Longs, int, int, int, _Longs | None]

def pad(layout: _Layout, pads_left: bool, keeps_end: bool, fill: int, out: _Ids) -> None: ...
def pad_inputs(layout: _Layout, pads_left: bool, keeps_end: bool, fill: int, types: bytes, out: _Longs) -> None:
    """`out` has zeroed matrices for the ids, the attention mask and, optionally, the type ids."""

def part_ranges(layout: _Layout, length: int, keeps_end: bool, /) -> tuple[_Longs, _Longs]:
    """The starts and the sizes of each row's five parts, after truncation."""

def longest_row(offsets: _Longs, /) -> int: ...

class PairJoiner:
    """Joins rows of single texts into pairs. It replaces their start and end tokens with its own."""

    def __init__(
        self, single_start: int, single_end: int, start: list[int], middle: list[int], end: list[int], /
    ) -> None: ...
    def join(self, firsts: _Rows, seconds: _Rows, /) -> tuple[_Ids, _Longs, _Longs]:
        """The values, the offsets and the length of each first text."""

def pad_lists(rows: tuple[Any, ...], pad_left: bool, keep_end: bool, fill: int, out: _Ids) -> bool:
    """False unless the rows are lists of ints that fit."""

class Decoder:
    """Concatenates each id's bytes. It leaves out the ids that have a `skipped` flag."""

    def __init__(
        self, first: bytes, first_sizes: _Ids, rest: bytes, rest_sizes: _Ids, flags: _Bytes, errors: str, /
    ) -> None: ...
    def decode(self, ids: _Rows, skipped: int, /) -> list[Any]:
        """The text of each row, or None for a row with an id that needs Python."""
    def decode_lists(self, rows: object, skipped: int) -> list[str] | None:
        """None unless `rows` is a list of lists of valid ids, none of which needs Python or may be padding."""

def rows_of_objects(values: _Ids, offsets: _Longs, objects: tuple[Any, ...], skip: object, /) -> list[list[Any]]:
    """Each row as a list of objects[id], without those that are `skip`."""

def char_ngrams(packed: bytes, shortest: int, longest: int, buckets: int, /) -> _Rows: ...
def train_word2vec(
    corpus: _Rows,
    inputs: _Floats,
    outputs: _Floats,
    parts: _Rows | None,
    keep: _Doubles,
    noise: _Doubles,
    window: int,
    negatives: int,
    cbow: bool,
    starts: _Longs,
    chunk_size: int,
    shards: int,
    first_rate: float,
    last_rate: float,
    seed: int,
    threads: int,
) -> tuple[float, int]:
    """Returns the summed loss and the number of predictions."""

def count_pairs(corpus: _Rows, words: int, window: int, seed: int, threads: int, /) -> _UInts:
    """Triples of first id, second id and the bits of a float32 count."""

def train_glove(
    pairs: _UInts,
    blocks: _Longs,
    mirrored: bool,
    words: _Floats,
    contexts: _Floats,
    dimensions: int,
    x_max: float,
    rate: float,
    threads: int,
) -> tuple[float, int]:
    """Returns the summed loss and the number of steps."""

def mean_table_rows(
    texts: _Rows, max_tokens: int, rows: _Ids, weights: _Floats, table: _Bytes, cell_bytes: int, threads: int, /
) -> _Floats:
    """For each text, the mean of table[rows[id]] * weights[id] over its first `max_tokens` ids, skipping row -1.

    The table's bytes are float32, float16 or int8, as `cell_bytes` says.
    """

class PooledLayer:
    """An LSTM or a convolution over three tokens, and each unit's maximum over a text. For one thread at a time."""

    def forward(
        self, texts: _Rows, arrays: list[_Floats], maxima: _Floats, for_backward: bool, bfloat16: bool, threads: int
    ) -> None:
        """Raises `maxima`, of shape (texts, directions * units), to the layer's. The ids are rows of the first array.

        The arrays are the vectors, the input weights, a row of biases and, for an LSTM, the recurrent weights. The
        weights of the directions or of the three tokens are stacked. All widths are multiples of 16. With `bfloat16`,
        matrix products round their operands if the processor then multiplies faster.
        """

    def backward(self, by_maxima: _Floats, gradients: list[_Floats], threads: int) -> None:
        """Fills in zeroed gradients for the arrays of the last `forward`."""

_Sparse: TypeAlias = tuple[_Floats, _Ids, _Longs]  # values, columns and offsets

def l2_normalize_rows(sparse: _Sparse, scales: _Floats, threads: int, /) -> _Floats:
    """Multiplies each value by its column's scale, and then scales each row to length 1."""

class TrainingSet:
    """Rows of sparse columns, then dense ones, then a constant 1. Weights have 1, 4, 8 or 16 outputs side by side."""

    def __init__(self, sparse: _Sparse, width: int, dense: _Floats, threads: int, /) -> None: ...
    def descend(
        self, order: _Ids, weights: _Floats, duals: _Floats, targets: _Floats, costs: _Floats, hinge: bool
    ) -> _Floats:
        """One coordinate descent step per row. Returns each row's violation, which is at most 0 if it did not move."""

    def margins(self, rows: _Ids, weights: _Floats, /) -> _Floats: ...

class Weights:
    def __init__(self, sparse: _Sparse, outputs: int, /) -> None: ...
    def multiply(self, rows: _Sparse, squared: bool, threads: int, /) -> _Doubles: ...

class CsvParser:
    def __init__(
        self,
        delimiter: int,
        ending: int,
        escape: int,
        quotes: bool,
        trims_spaces: bool,
        strict: bool,
        only_with_quotes: bool,
        max_row_size: int,
        convert_bom_row: Callable[[list[str]], list[str]],
        /,
    ) -> None:
        """Characters are code points, and `escape` is -1 for none."""
    @property
    def plain_width(self) -> int: ...
    def parse(
        self, text: str, start: int, line: int, lines: list[int], rows: list[Any], /
    ) -> tuple[int, int, int, int]:
        """Returns why it stopped, the position and line of the next row, and how far it has read."""

def read_json_field(block: bytes, start: int, key: bytes, /) -> tuple[_Bytes, _Longs, int, int]:
    """Reads the field `key` from the JSON Lines after `start`, and stops before a line that is malformed or unusual.

    Returns the strings as UTF-8, their offsets, the position where it stopped, and the number of lines read.
    """

def parallel_seconds() -> float:
    """The total time so far during which two or more threads of one call had work."""

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...

class Postings:
    """For each token, the rows that contain it and how often."""

    @staticmethod
    def of(ids: IdRows, width: int, words: Postings | None, threads: int) -> Postings:
        """With `words`, the rows have their lengths. An id of -1 is left out."""
    @staticmethod
    def checked(
        rows: _Rows, counts: _Ids | _Bytes, row_count: int, words: Postings | None, threads: int
    ) -> Postings: ...
    def joined(self, other: Postings, new_ids: _Ids, width: int, threads: int, /) -> Postings:
        """These rows and then the other's, whose tokens get the `new_ids`."""
    def without(self, removed: _Bytes, threads: int, /) -> Postings:
        """A copy in which the rows with a nonzero byte are empty."""
    def __len__(self) -> int: ...
    def document_frequencies(self, ids: _Ids, /) -> _Longs:
        """The number of rows that contain each token."""
    def lengths(self) -> _UInts: ...
    def rows(self, ids: _Ids, /) -> _Ids:
        """The rows of each of these tokens, concatenated."""
    def counts(self, ids: _Ids, /) -> _Ids: ...

class Scorer:
    def __init__(
        self,
        queries: list[tuple[_Rows, int]],
        segments: list[list[tuple[Postings, _Ids]]],
        idf: list[_Doubles],
        base: float,
        slope: float,
        /,
    ) -> None:
        """A query is its row in each part, with the part's number added to its ids.

        A segment has postings for each of `idf`, with their ids for the queries' tokens.
        """
    def best(self, rows: _Longs, scores: _Floats, allowed: _Bytes | None, threads: int) -> None:
        """Writes each query's hits to the start of its row, and leaves the rest unchanged."""
    def all(self, threads: int, /) -> _Floats:
        """Every row's score, for one query after another."""

def hide_words(partial: IdRows, words: IdRows, word_ids: _Ids, width: int, threads: int, /) -> None:
    """Replaces each partial token that its row also has as a word with -1. `word_ids` has their ids as words."""

SKETCH_SIZE: int

def find_duplicates(
    texts: _Rows,
    words: _Rows,
    n: int,
    rows: _Ids,
    references: int,
    threshold: float,
    bands: int,
    band_size: int,
    min_agreement: int,
    max_matches: int,
    threads: int,
    /,
) -> tuple[_Ids, _Bytes]:
    """The `max_matches` matches of each of `rows`, as indices in it, and its flags. See core/search/duplicates.hpp."""

def largest(values: _Floats, offsets: _Longs, k: int, threads: int, /) -> tuple[_Longs, _Longs]:
    """The indices of each row's k largest positive values, and their offsets by row."""
