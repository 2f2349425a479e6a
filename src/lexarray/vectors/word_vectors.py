"""lx.WordVectors: a vector for each word, with look-ups, similarity queries and saving."""

import itertools
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexarray.analysis.analyzer import WORD_ANALYZER, Analyzer, as_analyzer, preserving_tokens, scheme_of
from lexarray.arrays.dense_rows import l2_normalize, row_norms
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.weighting import WEIGHTINGS, CsrBuilder, Weighting
from lexarray.base import options, storage
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError, InputTypeError, LexarrayError, UnknownWordError
from lexarray.base.locks import cached_property
from lexarray.base.machine import require_memory, thread_count, zeros
from lexarray.base.options import short_repr
from lexarray.base.state import Saved, State
from lexarray.base.types import Array, Doubles, Floats, PathLike, Texts
from lexarray.vectors import analyzer_file, evaluation, plotting, word2vec_format
from lexarray.vectors.char_ngrams import CharNgrams
from lexarray.vectors.evaluation import Score
from lexarray.vectors.matching import Matcher
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.columns import peek_rows
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, table_of

_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|_.*_|##.*")  # special tokens, and WordPiece's continuations
_USE_OWN_ANALYZER = "Use lx.Encoder(vectors.analyzer) instead."


class Coverage(NamedTuple):
    """How much of a vocabulary has vectors.

    Attributes:
        share: the fraction of the unreserved tokens that have a vector.
        missing: the tokens that have none.
    """

    share: float
    missing: list[str]


class WordVectors(Saved):
    """Word vectors. Row i of `matrix` is the vector of `words[i]`.

    `word in vectors` tells whether the word has a row. With character n-grams, `vectors[word]` works for other words
    too.

    Args:
        words: the words, each once.
        matrix: a row for each word. It is converted to float32.
        analyzer: how `embed` tokenizes texts; by default into lowercase words. A dict changes options of that default.
        idf: for LSA, the inverse document frequency of each word.
        losses: the mean loss of each epoch of training.

    Raises:
        InputError: if the matrix does not have one row for each word.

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
        _foreign_words: bool = True,
    ) -> None:
        if not isinstance(words, Vocabulary) or words.reserved:
            words = Vocabulary(options.check_strings("words", words))
        self.vocabulary = words
        self.matrix: Floats = np.asanyarray(matrix, np.float32)
        if self.matrix.ndim != 2 or len(self.matrix) != len(words):
            raise InputError(f"The matrix needs one row for each of the {len(words):,} words, not {self.matrix.shape}.")
        self.analyzer = as_analyzer(
            analyzer, preserving_tokens(WORD_ANALYZER, words) if isinstance(analyzer, Mapping | None) else None
        )
        self._char_ngrams, self.idf, self.losses = _char_ngrams, idf, list(losses)
        self._foreign_words = _foreign_words  # whether the words come from another tool's tokenizer
        self._lacks_analyzer = False  # whether the analyzer that produced the words is missing

    @cached_property
    def words(self) -> list[str]:
        """The words, in the order of their rows."""
        return self.vocabulary.tokens

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.vocabulary.tokens if self._foreign_words else [])

    def _row(self, word: str) -> int:
        """The word's row, or -1. Words from another tool also match by their NFC form."""
        if (row := self.vocabulary.get(word)) is not None:
            return row
        if not (self._foreign_words and isinstance(word, str)) or word.isascii():
            return -1
        nfc = unicodedata.normalize("NFC", word)
        return self._matcher.nfc_rows.get(nfc, -1) if (row := self.vocabulary.get(nfc)) is None else row

    @property
    def dim(self) -> int:
        """The number of dimensions."""
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._row(word) >= 0

    def __repr__(self) -> str:
        extra = ", with character n-grams" if self._char_ngrams else ""
        return f"<WordVectors: {len(self):,} words of {self.dim} dimensions{extra}>"

    def __getitem__(self, word: str) -> Floats:
        if not isinstance(word, str):
            raise InputTypeError(f"Look up one word at a time, not {short_repr(word)}. For many, use .matrix_for.")
        vectors, found = self.look_up([word])
        if found[0]:
            return np.asarray(vectors[0])
        tokens, advice = self.analyzer(word), 'Train with a lower min_count, or with "fasttext".'
        if any(token in self for token in tokens):
            advice = f"The analyzer makes it {short_repr(tokens)}."
        raise UnknownWordError(f"There is no vector for {short_repr(word)}. {advice}")

    def look_up(self, words: Sequence[str]) -> tuple[Floats, Array]:
        """Looks up many words at once.

        Args:
            words: the words, which are not tokenized or lowercased.

        Returns:
            A row for each word, which is zero if it has no vector, and a mask of the words that have one.
        """
        rows = np.fromiter(map(self._row, words), np.int64, len(words))
        found = rows >= 0
        vectors = zeros((len(words), self.dim), np.float32, "Look up fewer words at a time.")
        vectors[found] = self.matrix[rows[found]]
        if self._char_ngrams is not None and len(unseen := np.flatnonzero(~found)):
            vectors[unseen], found[unseen] = self._char_ngrams.vectors([words[index] for index in unseen.tolist()])
        return vectors, found

    def similar(self, word: str | ArrayLike, k: int = 10) -> list[tuple[str, float]]:
        """Finds the nearest neighbors of a word or a vector.

        Args:
            word: a word, which is left out of the result, or a vector.
            k: the number of neighbors.

        Returns:
            Pairs of a word and its cosine similarity, nearest first.

        Raises:
            InputTypeError: if `word` is neither a string nor a vector of length `dim`.
            UnknownWordError: if the word has no vector.
        """
        if isinstance(word, str):
            return self._nearest(self[word], k, [word])
        vector = np.asarray(word)
        if vector.shape != (self.dim,) or vector.dtype.kind not in "fiu":
            raise InputTypeError(f"similar takes one word, or a vector of {self.dim} numbers, not {short_repr(word)}.")
        return self._nearest(vector.astype(np.float32), k, [])

    def similarity(self, a: str, b: str) -> float:
        """Compares two words.

        Args:
            a: a word.
            b: another word.

        Returns:
            The cosine similarity of their vectors.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        first, second = l2_normalize(np.stack([self[a], self[b]]))
        return float(np.clip(first @ second, -1, 1))

    def analogy(self, a: str, b: str, c: str, k: int = 1) -> list[tuple[str, float]]:
        """Completes "`a` is to `b` as `c` is to ...". ("man", "king", "woman") should give "queen".

        Args:
            a: the first word of the example pair.
            b: the second word of the example pair.
            c: the first word of the pair to complete.
            k: the number of answers.

        Returns:
            Pairs of a word and its cosine similarity to b - a + c, best first, without the three given words.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        first, second, third = l2_normalize(np.stack([self[a], self[b], self[c]]))
        return self._nearest(second - first + third, k, [a, b, c])

    @cached_property
    def _norms(self) -> Floats:
        return row_norms(self.matrix)

    def _nearest(self, vector: Floats, k: int, excluded: list[str]) -> list[tuple[str, float]]:
        cosines = np.clip(self.matrix @ l2_normalize(vector[np.newaxis])[0] / self._norms, -1, 1)
        skipped = list(set(map(self._row, excluded)) - {-1})
        cosines[skipped] = -np.inf
        if (k := min(options.check_int("k", k), len(self) - len(skipped))) == 0:
            return []
        best = np.argpartition(-cosines, k - 1)[:k].astype(np.int32)
        best = best[np.lexsort((best, -cosines[best]))]
        return list(zip(table_of(self.vocabulary).tokens(best), cosines[best].tolist(), strict=True))

    def embed(self, texts: Texts, *, threads: int | None = None) -> Floats:
        """Gives each text the mean of its tokens' vectors or, for LSA, the projection of its TF-IDF row.

        Args:
            texts: strings, which `analyzer` tokenizes, or token lists.
            threads: the number of threads; by default all cores.

        Returns:
            A float32 row for each text. It is zero if none of the text's tokens has a vector.

        Raises:
            InputError: if the vectors were read from a file without the analyzer that they need.
        """
        threads = thread_count(threads)
        if self._lacks_analyzer:
            first, texts = peek_rows(texts, 100)
            if any(isinstance(row, str) for row in first):
                raise InputError(
                    "These vectors were read without the analyzer that made their words, so texts would not match "
                    'them. Pass it to lx.read_vectors: analyzer="auto" for Korean morphemes, "word" for plain words, '
                    'or lx.Korean(engine="kiwi") for Kiwi\'s. For a command, .save the result and name that file.'
                )
        return self._pool(texts, self.idf, threads)

    def _pool(self, texts: Texts, idf: Doubles | None, threads: int) -> Floats:
        texts, reader = self._matcher.tokenize(texts, self.analyzer), RowReader(known_tokens=self.vocabulary)
        ((counts, rows),) = passes.count(texts, [scheme_of(self.analyzer)], threads, keep=True, reader=reader)
        require_memory((counts.n_texts, self.dim), np.float32, "Pass fewer texts at a time.")
        tokens = counts.tokens()  # in an order independent of the threads, so that sums round the same way
        vectors, found = self.look_up(tokens)
        weighting = Weighting(norm="l1") if idf is None else WEIGHTINGS["tfidf"]
        weights = None if idf is None else idf[list(map(self._row, tokens))].astype(np.float64)
        columns = np.empty(len(tokens), np.int32)
        columns[counts.first_seen_order] = np.where(found, np.arange(len(tokens)), -1)
        weighted = CsrBuilder(len(tokens), weighting, np.float32, threads, weights).add_all(rows, columns).finish()
        return np.asarray(weighted @ vectors)

    def matrix_for(self, vocabulary: Any) -> Floats:
        """Builds the weights of an embedding layer, and warns if some tokens get no vector.

        The vocabulary may come from another analyzer. A token without a vector of its own then gets the mean vector of
        its tokens under `analyzer`, such as the morphemes of a Korean word.

        Args:
            vocabulary: an Encoder, a Vocabulary, a Keras Tokenizer, a dict of ids or a list of words.

        Returns:
            A matrix whose row i is the vector of id i. The rows of reserved and missing tokens are zero.

        Raises:
            InputError: if the vocabulary is hashed, or has subwords where the vectors have morphemes or characters.
        """
        matrix, (fraction, missing) = self._align(vocabulary)
        if missing:
            zero_rows = f"The rows of {len(missing):,} tokens are zero: {short_repr(missing)}"
            warnings.warn(f"The vectors cover {fraction:.1%} of the vocabulary. {zero_rows}", stacklevel=2)
        return matrix

    def coverage(self, vocabulary: Any) -> Coverage:
        """Reports which tokens `matrix_for` gives a vector.

        Args:
            vocabulary: as for `matrix_for`.

        Returns:
            The fraction of the unreserved tokens that get a vector, and the tokens that get none.

        Raises:
            InputError: as `matrix_for` does.
        """
        return self._align(vocabulary)[1]

    def _align(self, vocabulary: Any) -> tuple[Floats, Coverage]:
        ids, size = _token_ids(vocabulary)
        tokens = list(ids)
        vectors, found = self.look_up(tokens)
        if rows := self._rows_to_analyze(tokens, found, vocabulary):
            vectors[rows] = self._pool([tokens[row] for row in rows], None, thread_count(None))
            found[rows] = vectors[rows].any(axis=1)
        matrix = zeros((size, self.dim), np.float32, "Use a smaller vocabulary.")
        matrix[list(ids.values())] = vectors
        missing = list(itertools.compress(tokens, ~found))
        return matrix, Coverage(1 - len(missing) / max(len(ids), 1), missing)

    def _rows_to_analyze(self, tokens: list[str], found: Array, vocabulary: Any) -> list[int]:
        """The indices of the tokens that have no vector and come from another analyzer.

        Only an Encoder has a known analyzer. In any other vocabulary, a token that `self.analyzer` also produces counts
        as a rare word and is not split: the lemma 좋다 must not get the vector of its ending 다.

        Args:
            tokens: the vocabulary's tokens.
            found: a mask of those that have a vector.
            vocabulary: as for `matrix_for`.

        Returns:
            Indices into `tokens`.

        Raises:
            InputError: if subwords would have to be matched with morphemes or characters.
        """
        rows = [row for row in np.flatnonzero(~found).tolist() if not _NOT_A_WORD.fullmatch(tokens[row])]
        if not rows or self._lacks_analyzer:
            return []
        if not isinstance(vocabulary, Encoder):
            analyzed = self.analyzer.tokens([tokens[row] for row in rows])
            return [row for row, parts in zip(rows, analyzed, strict=True) if tokens[row] not in parts]
        model = model_of(vocabulary)
        ours, theirs = (analyzer_file.simplify(side, self.words) for side in (self.analyzer, model.params.analyzer))
        if model.has_subwords and ours.unit == "auto":
            raise InputError(f"Subwords cannot be matched with vectors of morphemes or characters. {_USE_OWN_ANALYZER}")
        return [] if model.has_subwords or ours == theirs else rows

    def evaluate_similarity(self, path: PathLike, *, encoding: str = "utf-8") -> Score:
        """Compares cosine similarities with human ratings, such as WordSim-353.

        Args:
            path: a file of rows `word, word, score`.
            encoding: the encoding of that file.

        Returns:
            Spearman's correlation over the rows whose words both have vectors.

        Raises:
            InputError: if a row is malformed, or fewer than two rows can be used.
        """
        return evaluation.similarity(self.vocabulary, self.look_up, path, encoding)

    def evaluate_analogies(self, path: PathLike, *, limit: int | None = 30_000, encoding: str = "utf-8") -> Score:
        """Measures how many analogies the vectors answer correctly.

        Args:
            path: a file of rows `a b c d`. Lines that start with a colon are titles.
            limit: consider only the first `limit` words, in questions and as answers.
            encoding: the encoding of that file.

        Returns:
            The accuracy over the rows whose four words are all considered.

        Raises:
            InputError: if a row is malformed, or no row can be used.
        """
        limit = options.check_optional_int("limit", limit)
        return evaluation.analogies(self.vocabulary, self.matrix[:limit], path, encoding)

    def plot(self, words: Iterable[str], path: PathLike | None = None) -> Any:
        """Plots words on the first two principal components of their vectors. It needs the extra `plot`.

        Args:
            words: two or more words.
            path: where to save the figure, if anywhere. The extension decides the format.

        Returns:
            The matplotlib figure.

        Raises:
            InputError: if there are fewer than two words.
            UnknownWordError: if a word has no vector.
        """
        words = options.check_strings("words", words)
        return plotting.plot(words, np.array([self[word] for word in words]), path)

    def write(self, path: PathLike, format: str = "text") -> None:
        """Writes the vectors in one of word2vec's formats, without the character n-grams.

        If `embed` needs more than plain words, such as Korean morphemes or stems, the analyzer goes into a second
        file, whose name adds ".analyzer". `read_vectors` looks for that file.

        Args:
            path: the file, which is gzipped if its name ends in .gz.
            format: "text" or "binary".

        Raises:
            InputError: if the format cannot represent a word, such as the empty string.
        """
        binary = options.check_choice("format", format, ("text", "binary")) == "binary"
        with AtomicFiles() as files:
            temporary, gzipped = files.new(path), os.fspath(path).lower().endswith(".gz")
            word2vec_format.write(temporary, self.words, self.matrix, binary=binary, gzipped=gzipped)
            analyzer_file.write(files, path, temporary, self._analyzer_file_state())

    def _analyzer_file_state(self) -> State | None:
        """None if the defaults of `read_vectors` already give the same `embed`."""
        defaults = preserving_tokens(WORD_ANALYZER, self.words), analyzer_file.default_analyzer(self.words)
        is_default = analyzer_file.simplify(self.analyzer, self.words) in defaults
        if is_default and self.idf is None and self._lacks_analyzer == analyzer_file.are_morphemes(self.words):
            return None
        state = State({"matches": self._foreign_words, "lacks_analyzer": self._lacks_analyzer})
        state.put("analyzer", self.analyzer)
        if self.idf is not None:
            state.arrays["idf"] = self.idf
            state.put("vocabulary", self.vocabulary)
        return state

    def save(self, path: PathLike) -> None:
        """Saves everything, including the analyzer and the n-grams, in one file that `lx.load` opens.

        Args:
            path: the file to write.
        """
        storage.write(path, "WordVectors", self._state())

    def _state(self) -> State:
        state = State({"losses": self.losses, "matches": self._foreign_words}, {"matrix": self.matrix})
        if self._lacks_analyzer:
            state.settings["lacks_analyzer"] = True
        if self.idf is not None:
            state.arrays["idf"] = self.idf
        state.put("analyzer", self.analyzer)
        state.put("vocabulary", self.vocabulary)
        if self._char_ngrams is not None:
            state.put("subwords", self._char_ngrams.state())
        return state

    def _restore(self, state: State) -> None:
        vocabulary = state.restore("vocabulary", Vocabulary)
        matrix = state.array("matrix", np.float32, len(vocabulary), None, mapped=True)
        WordVectors.__init__(self, vocabulary, matrix, analyzer=state.restore("analyzer", Analyzer))
        self._char_ngrams = CharNgrams.restore(state.part("subwords"), self.dim) if "subwords" in state else None
        self.idf = state.array("idf", np.float64, len(vocabulary)) if "idf" in state else None
        self.losses = [options.check_number("A loss", loss) for loss in state.get("losses", list)]
        self._foreign_words, self._lacks_analyzer = (
            bool(state.get("matches")),
            bool(state.settings.get("lacks_analyzer")),
        )


def _token_ids(vocabulary: Any) -> tuple[dict[str, int], int]:
    """The id of each token that should get a vector, and the number of rows."""
    if hasattr(vocabulary, "word_index"):  # a Keras Tokenizer
        size = vocabulary.num_words or max(vocabulary.word_index.values(), default=0) + 1
        pairs = vocabulary.word_index.items()
        return {word: index for word, index in pairs if 0 < index < size and word != vocabulary.oov_token}, size
    if isinstance(vocabulary, Mapping):
        ids = {token: options.check_int("An id", index, 0) for token, index in vocabulary.items()}
        return ids, max(ids.values(), default=-1) + 1
    if isinstance(vocabulary, Encoder):
        vocabulary = vocabulary.vocabulary_
    if not isinstance(vocabulary, Lexicon):
        vocabulary = Vocabulary(options.check_strings("vocabulary", vocabulary))
    if isinstance(vocabulary, Buckets):
        raise InputError(f"With buckets=, hashing keeps no tokens to look up vectors for. {_USE_OWN_ANALYZER}")
    ids = {token: index for index, token in enumerate(vocabulary.tokens) if token not in vocabulary.reserved}
    return ids, len(vocabulary)


def restore_analyzer(vectors: WordVectors, path: PathLike, changes: Mapping[str, Any]) -> None:
    """Applies the analyzer file of `path`, and then the user's changes. `vectors` may have only some of its words."""
    try:
        if (state := analyzer_file.read(path)) is None:
            vectors._lacks_analyzer = vectors._char_ngrams is None and analyzer_file.are_morphemes(vectors.words)
        else:
            if "idf" in state:
                written = state.restore("vocabulary", Vocabulary)
                vectors.idf = state.array("idf", np.float64, len(written))[[written[word] for word in vectors.words]]
            vectors.analyzer = state.restore("analyzer", Analyzer)
            vectors._foreign_words, vectors._lacks_analyzer = (
                bool(state.get("matches")),
                bool(state.get("lacks_analyzer")),
            )
    except LexarrayError:  # the analyzer may need the user's function or Kiwi, but looking up words does not
        vectors._lacks_analyzer = True
    if changes:
        vectors.analyzer = as_analyzer(changes, vectors.analyzer)
        vectors._lacks_analyzer &= "unit" not in changes


def row_of(vectors: WordVectors, word: str) -> int:
    """The word's row in the matrix, or -1."""
    return vectors._row(word)


def char_ngrams_of(vectors: WordVectors) -> CharNgrams | None:
    return vectors._char_ngrams


def has_foreign_words(vectors: WordVectors) -> bool:
    """Whether the words come from another tool's tokenizer."""
    return vectors._foreign_words


def split_unspaced(vectors: WordVectors, texts: Texts, analyzer: Analyzer) -> Texts:
    """The texts, with those in a script without spaces tokenized into the longest words that have a vector."""
    return vectors._matcher.tokenize(texts, analyzer)
