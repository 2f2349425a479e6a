"""A vector for each word, and what can be asked of them."""

import os
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexarray.analysis.analyzer import Analyzer, as_analyzer, preserving, scheme_of
from lexarray.analysis.counts import Counts
from lexarray.arrays.dense_rows import l2_normalize, row_norms
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.weighting import WEIGHTINGS, CsrBuilder, Weighting
from lexarray.base import options, storage
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError, InputTypeError, UnknownWordError
from lexarray.base.locks import cached_property
from lexarray.base.machine import require_memory, thread_count, zeros
from lexarray.base.state import Saved, State
from lexarray.base.types import Array, Doubles, Floats, PathLike, Texts
from lexarray.vectors import analyzer_file, evaluation, plotting, word2vec_format
from lexarray.vectors.char_ngrams import CharNgrams
from lexarray.vectors.matching import Matcher
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.columns import peek_rows
from lexarray.words.vocabulary import Lexicon, Vocabulary, table_of


class Coverage(NamedTuple):
    """The share of a vocabulary's tokens that have vectors, and those that have none."""

    share: float
    missing: list[str]


class WordVectors(Saved):
    """Row i of `matrix` is the vector of `words[i]`.

    `in` tells whether a word is listed. With character n-grams, `vectors[word]` works for unlisted words too.

    Args:
        analyzer: how `embed` cuts texts.
        idf: for LSA, the weight of each word.
        losses: the mean loss of each epoch of training.

    >>> WordVectors(["cat", "dog", "car"], [[1, 0], [1, 1], [0, 1]]).similar("cat", k=1)
    [('dog', 0.7071067690849304)]
    """

    _in_state = "vocabulary", "matrix", "analyzer", "_char_ngrams", "idf", "losses", "_matches", "_lacks_analyzer"

    def __init__(
        self,
        words: Iterable[str] | Vocabulary,
        matrix: ArrayLike,
        *,
        analyzer: Analyzer | None = None,
        _char_ngrams: CharNgrams | None = None,
        idf: Doubles | None = None,
        losses: Sequence[float] = (),
        _matches: bool = True,
        _lacks_analyzer: bool = False,
    ) -> None:
        plain = isinstance(words, Vocabulary) and not words.reserved
        self.vocabulary = (
            words if plain and isinstance(words, Vocabulary) else Vocabulary(options.check_strings("words", words))
        )
        self.matrix: Floats = np.asanyarray(matrix, np.float32)
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.vocabulary):
            raise InputError(
                f"The matrix needs one row for each of the {len(self):,} words, but has shape {self.matrix.shape}."
            )
        self.analyzer = preserving(Analyzer(), self.vocabulary) if analyzer is None else as_analyzer(analyzer)
        self._char_ngrams, self.idf, self.losses = _char_ngrams, idf, list(losses)
        self._matches = _matches  # whether another tokenizer than the analyzer chose the words
        self._lacks_analyzer = _lacks_analyzer  # the words are known not to be those of `analyzer`

    @cached_property
    def words(self) -> list[str]:
        """The words, in the order of their rows."""
        return self.vocabulary.tokens

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.vocabulary.tokens if self._matches else [])

    def _id(self, word: str) -> int:
        """-1 if it is not listed, as it is spelled or composed."""
        if (at := self.vocabulary.get(word)) is not None:
            return at
        if not (self._matches and isinstance(word, str)) or word.isascii():
            return -1
        composed = unicodedata.normalize("NFC", word)
        return self._matcher.composed.get(composed, -1) if (at := self.vocabulary.get(composed)) is None else at

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._id(word) >= 0

    def __repr__(self) -> str:
        extra = ", with character n-grams" if self._char_ngrams else ""
        return f"<WordVectors: {len(self):,} words of {self.dim} dimensions{extra}>"

    def __getitem__(self, word: str) -> Floats:
        if not isinstance(word, str):
            raise InputTypeError(
                f"Look up one word at a time, not {options.short_repr(word)}. For many, use .matrix_for(words)."
            )
        vectors, found = self.look_up([word])
        if not found[0]:
            tokens = self.analyzer(word)
            advice = (
                f"The analyzer makes it {options.short_repr(tokens)}."
                if any(token in self for token in tokens)
                else 'Train with a lower min_count, or with "fasttext".'
            )
            raise UnknownWordError(f"There is no vector for {options.short_repr(word)}. {advice}")
        vector: Floats = vectors[0]
        return vector

    def look_up(self, words: Sequence[str]) -> tuple[Floats, Array]:
        """A row for each word, zeros if it has no vector, and a mask of those that have one."""
        ids = np.fromiter(map(self._id, words), np.int64, len(words))
        found, vectors = ids >= 0, zeros((len(words), self.dim), np.float32, "Look up fewer words at a time.")
        vectors[found] = self.matrix[ids[found]]
        if self._char_ngrams is not None and len(unseen := np.flatnonzero(~found)):
            vectors[unseen], found[unseen] = self._char_ngrams.vectors([words[at] for at in unseen.tolist()])
        return vectors, found

    def similar(self, word: str | ArrayLike, k: int = 10) -> list[tuple[str, float]]:
        """The `k` words nearest to a word or a vector, with their cosines."""
        if isinstance(word, str):
            return self._nearest(self[word], k, [word])
        vector = np.asarray(word)
        if vector.shape != (self.dim,) or vector.dtype.kind not in "fiu":
            raise InputTypeError(
                f"similar takes one word, or a vector of {self.dim} numbers, not {options.short_repr(word)}."
            )
        return self._nearest(vector.astype(np.float32), k, [])

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words' vectors."""
        first, second = l2_normalize(np.stack([self[a], self[b]]))
        return float(np.clip(first @ second, -1, 1))

    def analogy(self, a: str, b: str, c: str, k: int = 1) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? ("man", "king", "woman") should give "queen"."""
        first, second, third = l2_normalize(np.stack([self[a], self[b], self[c]]))
        return self._nearest(second - first + third, k, [a, b, c])

    @cached_property
    def _lengths(self) -> Floats:
        return row_norms(self.matrix)

    def _nearest(self, vector: Floats, k: int, excluded: list[str]) -> list[tuple[str, float]]:
        cosines = np.clip(self.matrix @ l2_normalize(vector[np.newaxis])[0] / self._lengths, -1, 1)
        skipped = list(set(map(self._id, excluded)) - {-1})
        cosines[skipped] = -np.inf
        if (k := min(options.check_int("k", k), len(self) - len(skipped))) == 0:
            return []
        best = np.argpartition(-cosines, k - 1)[:k].astype(np.int32)
        best = best[np.lexsort((best, -cosines[best]))]
        return list(zip(table_of(self.vocabulary).tokens(best), cosines[best].tolist(), strict=True))

    def embed(self, texts: Texts, *, threads: int | None = None) -> Floats:
        """A row for each text: the mean of its words' vectors or, for LSA, its projection. Zeros if none is known."""
        threads = thread_count(threads)
        if self._lacks_analyzer:
            first, texts = peek_rows(texts, 100)
            if any(isinstance(row, str) for row in first):
                raise InputError(
                    "These vectors were read without the analyzer that made their words, so texts would not find "
                    'them. Pass it to lx.read_vectors: analyzer=lx.Analyzer("korean") for Korean morphemes, or '
                    "analyzer=lx.Analyzer() for plain words. For a command, .save the result and name that file."
                )
        texts, reader = self._matcher.cut(texts, self.analyzer), RowReader(known_tokens=self.vocabulary)
        ((counts, rows),) = passes.count(texts, [scheme_of(self.analyzer)], threads, keep=True, reader=reader)
        require_memory((counts.n_texts, self.dim), np.float32, "Pass fewer texts at a time.")
        tokens = Counts(
            counts
        ).tokens  # in an order that the threads do not decide, or the sums would round differently
        vectors, found = self.look_up(tokens)
        if self.idf is None:
            writer = CsrBuilder(len(tokens), Weighting(norm="l1"), np.float32, threads)
        else:
            weights = self.idf[list(map(self._id, tokens))].astype(np.float64)
            writer = CsrBuilder(len(tokens), WEIGHTINGS["tfidf"], np.float32, threads, weights)
        columns = np.empty(len(tokens), np.int32)
        columns[counts.first_seen_order] = np.where(found, np.arange(len(tokens)), -1)
        return np.asarray(writer.add_all(rows, columns).finish() @ vectors)

    def matrix_for(self, vocabulary: Any) -> Floats:
        """The weights of an embedding layer: row i is the vector of id i. Other rows, padding included, are zero.

        `vocabulary` is a Vocabulary, an Encoder, a Keras Tokenizer, a dict of ids or a list of words.
        A warning reports the coverage unless it is full; see `coverage`.
        """
        matrix, (share, missing) = self._aligned(vocabulary)
        if missing:
            warnings.warn(
                f"The vectors cover {share:.1%} of the vocabulary. The rows of {len(missing):,} tokens are zero: "
                f"{options.short_repr(missing)}",
                stacklevel=2,
            )
        return matrix

    def coverage(self, vocabulary: Any) -> Coverage:
        """The share of the vocabulary's unreserved tokens that have a vector, and those that have none."""
        return self._aligned(vocabulary)[1]

    def _aligned(self, vocabulary: Any) -> tuple[Floats, Coverage]:
        ids, size = _token_ids(vocabulary)
        vectors, found = self.look_up(list(ids))
        matrix = zeros((size, self.dim), np.float32, "Use a smaller vocabulary.")
        matrix[list(ids.values())] = vectors
        missing = [token for token, has_vector in zip(ids, found, strict=True) if not has_vector]
        return matrix, Coverage(1 - len(missing) / max(len(ids), 1), missing)

    def evaluate_similarity(self, path: PathLike, *, encoding: str = "utf-8") -> evaluation.Score:
        """Spearman's correlation with a file of rows `word, word, score`, such as WordSim-353."""
        return evaluation.similarity(self, path, encoding)

    def evaluate_analogies(
        self, path: PathLike, *, limit: int | None = 30_000, encoding: str = "utf-8"
    ) -> evaluation.Score:
        """The share of a file's rows `a b c d` that are answered rightly, among the first `limit` words."""
        return evaluation.analogies(self, path, options.check_optional_int("limit", limit), encoding)

    def plot(self, words: Iterable[str], path: PathLike | None = None) -> Any:
        """A matplotlib figure of the words on their two principal components; saved if there is a `path`."""
        chosen = options.check_strings("words", words)
        return plotting.plot(chosen, np.array([self[word] for word in chosen]), path)

    def write(self, path: PathLike, format: str = "text") -> None:
        """Writes word2vec's "text" or "binary" format, gzipped if the name ends in .gz. N-grams are left out.

        If `embed` needs more than the words, such as a Korean analyzer, that goes into a second file, whose name
        adds ".analyzer". `read_vectors` looks for it.
        """
        binary = options.check_choice("format", format, ("text", "binary")) == "binary"
        with AtomicFiles() as files:
            temporary, gzipped = files.new(path), os.fspath(path).lower().endswith(".gz")
            word2vec_format.write(temporary, self.words, self.matrix, binary=binary, gzipped=gzipped)
            analyzer_file.write(files, path, temporary, self._analyzer_file_state())

    def _analyzer_file_state(self) -> State | None:
        """None if `read_vectors` would arrive at the same `embed` by itself."""
        is_default = self.analyzer in (preserving(Analyzer(), self.words), analyzer_file.default_analyzer(self.words))
        if is_default and self.idf is None and self._lacks_analyzer == analyzer_file.are_morphemes(self.words):
            return None
        state = State({"matches": self._matches, "lacks_analyzer": self._lacks_analyzer})
        state.put("analyzer", self.analyzer)
        if self.idf is not None:
            state.arrays["idf"] = self.idf
            state.put("vocabulary", self.vocabulary)
        return state

    def _restore_analyzer_file(self, state: State) -> None:
        """These vectors may be only some of those that were written."""
        if "idf" in state:
            written = state.restore("vocabulary", Vocabulary)
            self.idf = state.array("idf", np.float64, len(written))[[written[word] for word in self.words]]
        self.analyzer = state.restore("analyzer", Analyzer)
        self._matches, self._lacks_analyzer = bool(state.get("matches")), bool(state.get("lacks_analyzer"))

    def save(self, path: PathLike) -> None:
        """Writes one file with everything, which `lx.load` opens."""
        storage.write(path, "WordVectors", self._state())

    def _state(self) -> State:
        state = State(
            {"losses": self.losses, "matches": self._matches}
            | ({"lacks_analyzer": True} if self._lacks_analyzer else {}),
            {"matrix": self.matrix} | ({} if self.idf is None else {"idf": self.idf}),
        )
        state.put("analyzer", self.analyzer)
        state.put("vocabulary", self.vocabulary)
        if self._char_ngrams is not None:
            state.put("subwords", self._char_ngrams.state())
        return state

    def _restore(self, state: State) -> None:
        vocabulary = state.restore("vocabulary", Vocabulary)
        matrix = state.array("matrix", np.float32, len(vocabulary), None, mapped=True)
        WordVectors.__init__(
            self,
            vocabulary,
            matrix,
            analyzer=state.restore("analyzer", Analyzer),
            _char_ngrams=CharNgrams.restore(state.part("subwords"), matrix.shape[1]) if "subwords" in state else None,
            idf=state.array("idf", np.float64, len(vocabulary)) if "idf" in state else None,
            losses=[options.check_number("A loss", loss) for loss in state.get("losses", list)],
            _matches=bool(state.get("matches")),
            _lacks_analyzer=bool(state.settings.get("lacks_analyzer")),
        )


def _token_ids(vocabulary: Any) -> tuple[dict[str, int], int]:
    """The id of each token that should get a vector, and the number of rows."""
    if hasattr(vocabulary, "word_index"):
        size = vocabulary.num_words or max(vocabulary.word_index.values(), default=0) + 1
        return {
            word: at for word, at in vocabulary.word_index.items() if 0 < at < size and word != vocabulary.oov_token
        }, size
    if isinstance(vocabulary, Mapping):
        ids = {token: options.check_int("An id", at, 0) for token, at in vocabulary.items()}
        return ids, max(ids.values(), default=-1) + 1
    if isinstance(vocabulary, Encoder):
        vocabulary = vocabulary.vocabulary_
    if not isinstance(vocabulary, Lexicon):
        vocabulary = Vocabulary(options.check_strings("vocabulary", vocabulary))
    return {token: at for at, token in enumerate(vocabulary.tokens) if token not in vocabulary.reserved}, len(
        vocabulary
    )


def row_of(vectors: WordVectors, word: str) -> int:
    """-1 if the word is not listed."""
    return vectors._id(word)


def split_unspaced(vectors: WordVectors, texts: Texts, analyzer: Analyzer) -> Texts:
    """The texts, with those in a script without spaces tokenized into the longest words that have a vector."""
    return vectors._matcher.cut(texts, analyzer)
