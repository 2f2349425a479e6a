"""Word vectors that a linear model learns from its own texts, labeled or not."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems
from lexarray.arrays.sequences import Sequences
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import MAX_ID
from lexarray.base.ragged import row_of_each
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Ids, Texts
from lexarray.classify.model import TrainingJob
from lexarray.vectors import word2vec
from lexarray.vectors.job import Job
from lexarray.words import passes
from lexarray.words.vocabulary import Vocabulary, append_tokens

_DIM, _WINDOW, _NEGATIVE, _SAMPLE, _LEARNING_RATE = 64, 10, 5, 1e-4, 0.05
_MAX_WORDS, _MIN_WORDS, _MIN_TEXTS = 40_000, 20, 3
_TOKENS_TO_TRAIN, _MAX_EPOCHS = 50_000_000, 30


@dataclass(frozen=True, eq=False)
class MeanWordVectors:
    """Embeds a text as the mean of its tokens' rows in `table`, which are centered and multiplied by their idf."""

    analyzer: Analyzer
    vocabulary: Vocabulary
    table: Array  # float16

    @classmethod
    def learn(cls, texts: list[Any], analyzer: Analyzer, max_tokens: int | None, job: TrainingJob) -> Self | None:
        """Trains skip-gram on distinct texts. Returns None if too few tokens occur in several of them."""
        ((counts, rows),) = passes.count(texts, [scheme_of(analyzer)], job.threads, keep=True)
        limit = min(max_tokens or _MAX_WORDS, _MAX_WORDS)
        kept = counts.most_frequent(counts.ids[counts.text_counts >= _MIN_TEXTS], limit, job.threads)
        if len(kept) < _MIN_WORDS:
            return None
        new_ids = np.full(len(counts), -1, np.int32)
        new_ids[kept] = np.arange(len(kept))
        ids, offsets = rows.take()
        positions = np.flatnonzero((ids := new_ids[ids]) >= 0)
        corpus, random = Sequences(ids[positions], positions.searchsorted(offsets)), job.random(3)
        if corpus.lengths.max() < 2:
            return None
        if analyzer.ngrams != (1, 1):  # A text's bigrams follow its words, but belong in their windows.
            order = np.argsort(row_of_each(corpus.lengths) + random.random(len(positions)), kind="stable")
            corpus = Sequences(corpus.values[order], corpus.offsets)
        epochs = int(np.clip(_TOKENS_TO_TRAIN // len(positions), 1, _MAX_EPOCHS))
        settings = _DIM, _WINDOW, epochs, _LEARNING_RATE, random, job.threads
        training = Job(
            corpus, [], counts.occurrences[kept], *settings, lambda done, _: job.report(done, "word vectors")
        )
        matrix = word2vec.train(training, "skipgram", _NEGATIVE, _SAMPLE, (0, 0), None)[0]
        idf = 1 + np.log((len(texts) + 1) / (counts.text_counts[kept] + 1))
        table = ((matrix - matrix.mean(axis=0)) * idf[:, np.newaxis]).astype(np.float16)
        vocabulary = append_tokens(Vocabulary(), counts.table, kept, job.threads)
        return cls(with_counted_stems(analyzer, counts), vocabulary, table)

    @property
    def dim(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def _lookup(self) -> tuple[passes.Pipeline, Ids, Floats]:
        """An unknown token gets the last id, which has no row."""
        size = len(self.vocabulary)
        rows = np.append(np.arange(size), -1).astype(np.int32)
        return passes.Pipeline(scheme_of(self.analyzer), self.vocabulary, size), rows, np.ones(size + 1, np.float32)

    def embed(self, texts: Texts, threads: int) -> Floats:
        pipeline, rows, weights = self._lookup
        ids = passes.encode(texts, [pipeline], threads)[0].take()
        means = _core.mean_table_rows(ids, MAX_ID, rows, weights, self.table.view(np.uint8), 2, threads)
        return means.reshape(-1, self.dim)

    def state(self) -> State:
        state = State({}, {"table": self.table})
        state.put("analyzer", self.analyzer)
        state.put("vocabulary", self.vocabulary)
        return state

    @classmethod
    def restore(cls, state: State) -> Self:
        vocabulary = state.restore("vocabulary", Vocabulary)
        if not (table := state.array("table", np.float16, len(vocabulary), None)).size:
            raise InputError("its word vectors are empty")
        return cls(state.restore("analyzer", Analyzer), vocabulary, table)
