"""lx.Index: BM25 search, optionally combined with embeddings."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.estimator import Estimator, Params, Source, option, threads_option
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.locks import ForkSafeLock
from lexarray.base.machine import require_memory, thread_count, zeros
from lexarray.base.progress import progress_bar
from lexarray.base.types import Array, Floats, Longs, Texts
from lexarray.embed.embedder import check_embedder
from lexarray.search.fields import read_fields
from lexarray.search.hits import Hit, check_mask, check_rows
from lexarray.search.index_model import DEFAULT_ANALYZER, IndexModel
from lexarray.search.partial_scheme import has_words
from lexarray.search.segment import TOKEN_KINDS
from lexarray.words.columns import to_list

_MEMORY_REMEDY = "Lower k, or search fewer queries at a time."


@dataclasses.dataclass(eq=False, repr=False)
class Index(Estimator[IndexModel]):
    """Finds the texts that best match a query, by Lucene's BM25. Texts are numbered in the order they were added.

    Changes to `mix`, `k1` and `b` apply to the next search, and `keep_texts=False` to the next save.

    Args:
        analyzer: how texts and queries are tokenized. The default gives English stems, Korean content morphemes, and
            characters with their bigrams for scripts without spaces. A dict changes options of that default.
        embedder: an Embedder or the `model` of one, such as a hub name. Texts are then also found by their meaning.
        partial_matches: also match Korean across spaces and inside words, the parts and wholes of names such as
            RTX-4090, words with or without accents, and stop words, all with less weight. By default, it is on unless
            `analyzer` replaces the default analyzer.
        mix: the weight of the embeddings in a score, from 0 to 1, if there is an embedder.
        k1: BM25's term frequency saturation. With a higher value, repeats of a word count for more.
        b: BM25's length normalization, from 0 (none) to 1 (full).
        keep_texts: store the texts, in `texts_` and in saved files.
        threads: the number of threads; by default all cores.
        progress: whether to show a progress bar; by default only on a terminal.

    >>> index = Index().fit(["The cat sat on the mat.", "A dog was barking."]).add(["Dogs and cats"])
    >>> index.search("barking dogs", k=3)[0].tolist()
    [[1, 2, -1]]
    """

    _model_type, _default_analyzer = IndexModel, DEFAULT_ANALYZER
    _in_state = *Estimator._in_state, "_lock"

    analyzer: Analyzer | None = option(None, saved=False)
    _: dataclasses.KW_ONLY
    embedder: Any = option(None, check_embedder, saved=False)
    partial_matches: bool | None = option(None, options.check_bool)
    mix: float = option(0.5, options.check_number, 0, 1, live=True)
    k1: float = option(1.2, options.check_number, 0, 1000, live=True)
    b: float = option(0.75, options.check_number, 0, 1, live=True)
    keep_texts: bool = option(False, options.check_bool, live=True)
    threads: int | None = threads_option()
    progress: bool | None = option(None, saved=False, live=True)

    def _locked(self) -> contextlib.AbstractContextManager[bool]:
        """Serializes adds, so that none is lost. The lock is created on first use, because loading skips __init__."""
        lock: ForkSafeLock = vars(self).setdefault("_lock", ForkSafeLock())
        return lock.held()

    def _resolve(self, params: Params) -> None:
        is_default = isinstance(params.analyzer, Mapping | None) or params.analyzer == DEFAULT_ANALYZER
        params.analyzer = as_analyzer(params.analyzer, DEFAULT_ANALYZER)
        if params.partial_matches is None:
            params.partial_matches = is_default and has_words(params.analyzer)
        elif params.partial_matches and not has_words(params.analyzer):
            raise InputError(f"partial_matches needs words or morphemes, not {params.analyzer!r}. Leave it out.")

    def fit(self, texts: Texts, fields: Any = None) -> Self:
        """Indexes the texts, replacing any earlier ones.

        Args:
            texts: strings or token lists, which are read once.
            fields: other columns to store, such as an id: a dict of columns, or a data frame. Dates and times are
                stored as ISO strings, and missing values as None.

        Returns:
            The index itself.
        """
        with self._locked():
            return self._extend(IndexModel.empty(self._params()), texts, fields, "fit")

    def add(self, texts: Texts, fields: Any = None) -> Self:
        """Appends texts to the index. Results are the same as after one `fit` of all the texts.

        Args:
            texts: strings or token lists, which are read once.
            fields: as for `fit`. Rows that were added without a column have None in it.

        Returns:
            The index itself.
        """
        with self._locked():
            if self._model is None:
                return self.fit(texts, fields)
            return self._extend(self._fitted(), texts, fields, self._source)

    def remove(self, rows: Any) -> Self:
        """Deletes rows, with their texts, tokens, vectors and fields. The other rows keep their numbers.

        Results are then those of an index that never had these texts. Removing a row again has no effect.

        Args:
            rows: a row number, several, or True or False for each row.

        Returns:
            The index itself.
        """
        with self._locked():
            model = self._fitted()
            self._model = model.without(check_rows(rows, len(model)))
        return self

    def _extend(self, model: IndexModel, texts: Texts, fields: Any, source: Source) -> Self:
        columns = read_fields(fields)
        total = len(texts) if isinstance(texts, list | tuple) else None
        # A list is tokenized so fast that it needs a progress bar only if it is also embedded.
        is_quick = total is not None and model.embedder is None and self.progress is None
        with progress_bar("Indexing", total, False if is_quick else self.progress) as update:
            model = model.with_texts(
                texts, columns, thread_count(self.threads), lambda done: update(done, f"{int(done):,} texts")
            )
        self._model, self._source = model, source
        return self

    def search(self, queries: str | Texts, k: int = 10, *, where: Any = None) -> tuple[Longs, Floats]:
        """Finds the best texts for each query.

        Args:
            queries: one string, or many texts.
            k: the number of hits for each query.
            where: True for each row that may be a hit. It changes no score.

        Returns:
            The rows and the scores, each of shape (queries, k), best first. Ties go to the lower row. Where fewer than
            `k` texts match, the row is -1 and the score is 0.
        """
        model, k, threads = self._settled(), options.check_int("k", k), thread_count(self.threads)
        queries = [queries] if isinstance(queries, str) else to_list(queries)
        require_memory((len(queries), k), np.int64, _MEMORY_REMEDY)
        rows = np.full((len(queries), k), -1, np.int64)
        scores = zeros((len(queries), k), np.float32, _MEMORY_REMEDY)
        model.search(queries, rows, scores, None if where is None else check_mask("where", where, len(model)), threads)
        return rows, scores

    def hits(self, query: str, k: int = 10, *, where: Any = None) -> list[Hit]:
        """Finds the best texts for one query, with all that the index stores about them.

        Args:
            query: a string.
            k: the largest number of hits.
            where: True for each row that may be a hit. It changes no score.

        Returns:
            The texts that match, best first, as in `search` but without padding.

        Raises:
            InputTypeError: `query` is not a string.

        >>> index = Index(keep_texts=True).fit(["Green tea", "Black coffee"], fields={"id": ["a7", "b2"]})
        >>> [(hit.row, hit.text, hit.fields) for hit in index.hits("tea")]
        [(0, 'Green tea', {'id': 'a7'})]
        """
        if not isinstance(query, str):
            raise InputTypeError(f"hits takes one string, not {options.short_repr(query)}. For many, use search.")
        model, k = self._settled(), options.check_int("k", k)
        mask = None if where is None else check_mask("where", where, len(model))
        return model.hits(query, k, mask, thread_count(self.threads))

    def _settled(self) -> IndexModel:
        """The model, after any pending removals, so that the next ones start from there."""
        if not (model := self._fitted()).pending_removals:
            return model
        with self._locked():
            self._model = self._fitted().settled()
            return self._model

    def _fitted(self) -> IndexModel:
        if not self._has_changed:
            return super()._fitted()
        with self._locked():
            return super()._fitted()

    def _updated_model(self) -> IndexModel:
        model = super()._updated_model()
        kept = {name: getattr(model.params, name) for name, declared in self._options().items() if not declared.is_live}
        return dataclasses.replace(model, params=self._params(**kept))

    @property
    def analyzer_(self) -> Analyzer:
        """The analyzer that was given, or the default one."""
        return self._fitted().analyzer

    @property
    def texts_(self) -> tuple[str, ...]:
        """The text of each row, which is empty if it was removed. It needs `keep_texts=True`."""
        if not (model := self._settled()).has_texts:
            raise AttributeError("This index stores no texts. Look the rows up in yours, or fit with keep_texts=True.")
        return model.texts

    @property
    def fields_(self) -> dict[str, Array]:
        """Each stored column, as a read-only array of objects with a value for each row."""
        return dict(self._settled().fields)

    def __len__(self) -> int:
        """The number of rows, including removed ones."""
        return 0 if self._model is None else len(self._model)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        if self._model is None:
            return super().__repr__()
        embedder = "" if self._model.embedder is None else f", and {self._model.embedder!r}"
        n_texts = sum(np.count_nonzero(~segment.is_removed) for segment in self._model.segments)
        return f"<Index of {n_texts:,} texts, by {describe_tokens(self)}{embedder}>"


def describe_tokens(index: Index) -> str:
    """The analyzer or, since the default one depends on the script, the kinds of tokens that it gave."""
    model = index._model
    assert model is not None
    if model.analyzer != DEFAULT_ANALYZER:
        return repr(model.analyzer)
    found = {kind for segment in model.segments for kind in segment.token_kinds}
    return "; ".join(kind for kind in TOKEN_KINDS if kind in found) or "plain words"
