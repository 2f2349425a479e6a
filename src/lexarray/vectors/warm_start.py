"""Training that goes on from existing vectors."""

from dataclasses import dataclass, replace

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of, with_more_stems
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import Sequences
from lexarray.base.types import Array, Floats, Ids, Texts
from lexarray.vectors.char_ngrams import CharNgrams, mean_rows
from lexarray.vectors.word_vectors import WordVectors


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Only the corpus's own words are trained, so that a large set of vectors costs no more time."""

    vectors: WordVectors
    words: list[str]  # the corpus's
    rows: Array  # each one's in `vectors`, or -1
    analyzer: Analyzer  # of the result

    @staticmethod
    def read(
        vectors: WordVectors, texts: Texts, analyzer: Analyzer, min_count: int, max_tokens: int | None, threads: int
    ) -> tuple["WarmStart", Sequences]:
        """With the corpus. A word that has a vector stays in it, however rare."""
        encoder = Encoder(analyzer, reserved=(), unknown=None, threads=threads)
        corpus = encoder.fit_transform(vectors._matcher.cut(texts, analyzer))
        words = encoder.vocabulary_.tokens  # the commonest first
        rows = np.fromiter(map(vectors._id, words), np.int64, len(words))
        is_new = (rows < 0) & (np.bincount(corpus.values) >= min_count)
        kept = (rows >= 0) | (is_new & (is_new.cumsum() <= (max_tokens or len(words))))
        corpus = corpus.keep(kept[corpus.values])
        corpus = Sequences((kept.cumsum(dtype=np.int32) - 1)[corpus.values], corpus.offsets)
        analyzer = with_more_stems(analyzer, scheme_of(model_of(encoder).params.analyzer).stem_table)
        return WarmStart(vectors, [words[at] for at in np.flatnonzero(kept).tolist()], rows[kept], analyzer), corpus

    def fill(self, inputs: Floats, parts: Sequences | None, used: Ids | None) -> Array:
        """Gives the words their old vectors. Returns a mask of the rows of `inputs` that those fix."""
        old, found = self.vectors.look_up(self.words)
        cells, count = inputs[:, : self.vectors.dim], len(self.words)
        fixed = np.append(self.rows >= 0, np.ones(len(inputs) - count, bool))
        if parts is None or used is None:
            cells[found] = old[found]
            return fixed
        if (ngrams := self.vectors._char_ngrams) is not None:
            places = used if ngrams.used is None else np.searchsorted(ngrams.used, used)
            known = np.ones(len(used), bool) if ngrams.used is None else np.isin(used, ngrams.used)
            cells[count:][known] = ngrams.matrix[places[known]]
        # A word's vector is the mean of its own row and its n-grams', so its own row makes up the difference.
        cells[:count][found] += ((old - mean_rows(parts, cells)) * parts.lengths[:, np.newaxis])[found]
        return fixed

    def merged(self, matrix: Floats, ngrams: CharNgrams | None, losses: list[float]) -> WordVectors:
        """The old words in their old rows, and then the new ones."""
        is_new, old = self.rows < 0, self.vectors
        whole = np.concatenate([old.matrix, matrix[is_new]])
        whole[self.rows[~is_new]] = matrix[~is_new]
        words = [*old.words, *(self.words[at] for at in np.flatnonzero(is_new).tolist())]
        if ngrams is None or old._char_ngrams is None:
            ngrams = ngrams or old._char_ngrams
        else:
            ngrams = _overlaid(old._char_ngrams, ngrams)
        return WordVectors(
            words, whole, analyzer=self.analyzer, _char_ngrams=ngrams, losses=losses, _matches=old._matches
        )


def _overlaid(old: CharNgrams, new: CharNgrams) -> CharNgrams:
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
