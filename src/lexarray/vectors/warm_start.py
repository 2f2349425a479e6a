"""Training that continues from existing vectors."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of, with_more_stems
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import Sequences
from lexarray.base.types import Array, Floats, Ids, Texts
from lexarray.vectors.char_ngrams import CharNgrams, mean_rows
from lexarray.vectors.word_vectors import WordVectors, char_ngrams_of, has_foreign_words, row_of, split_unspaced


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Only the words of the corpus are trained, so the size of the initial vectors does not affect the time."""

    initial: WordVectors
    words: list[str]  # of the corpus
    rows: Array  # each word's row in `initial`, or -1
    analyzer: Analyzer  # of the result

    @staticmethod
    def read(
        initial: WordVectors, texts: Texts, analyzer: Analyzer, min_count: int, max_tokens: int | None, threads: int
    ) -> tuple["WarmStart", Sequences]:
        """Encodes the corpus and returns it too. A word that already has a vector is kept, however rare."""
        encoder = Encoder(analyzer, reserved=(), unknown=None, threads=threads)
        corpus = encoder.fit_transform(split_unspaced(initial, texts, analyzer))
        words = encoder.vocabulary_.tokens  # most frequent first
        rows = np.fromiter((row_of(initial, word) for word in words), np.int64, len(words))
        is_new = (rows < 0) & (np.bincount(corpus.values) >= min_count)
        kept = (rows >= 0) | (is_new & (is_new.cumsum() <= (max_tokens or len(words))))
        corpus = corpus.keep(kept[corpus.values])
        corpus = Sequences((kept.cumsum(dtype=np.int32) - 1)[corpus.values], corpus.offsets)
        analyzer = with_more_stems(analyzer, scheme_of(model_of(encoder).params.analyzer).stem_table)
        return WarmStart(initial, list(itertools.compress(words, kept)), rows[kept], analyzer), corpus

    def initialize(self, inputs: Floats, input_rows: Sequences | None, buckets: Ids | None) -> Array:
        """Copies the initial vectors into `inputs`. Returns a mask of the rows to freeze during the warm-up."""
        initial, found = self.initial.look_up(self.words)
        weights, n_words = inputs[:, : self.initial.dim], len(self.words)
        frozen = np.append(self.rows >= 0, np.ones(len(inputs) - n_words, bool))
        if input_rows is None or buckets is None:
            weights[found] = initial[found]
            return frozen
        if (ngrams := char_ngrams_of(self.initial)) is not None:
            rows = buckets if ngrams.used is None else np.searchsorted(ngrams.used, buckets)
            known = np.ones(len(buckets), bool) if ngrams.used is None else np.isin(buckets, ngrams.used)
            weights[n_words:][known] = ngrams.matrix[rows[known]]
        # A word's vector is the mean of its own row and its n-grams' rows, so its own row makes up the difference.
        difference = (initial - mean_rows(input_rows, weights)) * input_rows.lengths[:, np.newaxis]
        weights[:n_words][found] += difference[found]
        return frozen

    def merge(self, trained: Floats, ngrams: CharNgrams | None, losses: list[float]) -> WordVectors:
        """The result of training: the initial words in their original rows, followed by the new words."""
        is_new = self.rows < 0
        matrix = np.concatenate([self.initial.matrix, trained[is_new]])
        matrix[self.rows[~is_new]] = trained[~is_new]
        words = [*self.initial.words, *itertools.compress(self.words, is_new)]
        ngrams, foreign = _merge_ngrams(char_ngrams_of(self.initial), ngrams), has_foreign_words(self.initial)
        return WordVectors(
            words, matrix, analyzer=self.analyzer, _char_ngrams=ngrams, losses=losses, _foreign_words=foreign
        )


def _merge_ngrams(old: CharNgrams | None, new: CharNgrams | None) -> CharNgrams | None:
    """A bucket that is in both gets its new row."""
    if old is None or new is None:
        return new or old
    assert new.used is not None
    if old.used is None:
        matrix = np.array(old.matrix)
        matrix[new.used] = new.matrix
        return replace(old, matrix=matrix)
    used = np.union1d(old.used, new.used).astype(np.int32)
    matrix = np.empty((len(used), old.matrix.shape[1]), np.float32)
    matrix[np.searchsorted(used, old.used)] = old.matrix
    matrix[np.searchsorted(used, new.used)] = new.matrix
    return replace(old, matrix=matrix, used=used)
