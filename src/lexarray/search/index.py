"""lx.Index"""

import copy
import dataclasses
from typing import Any, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.estimator import MayEmbed
from lexarray.arrays.weighting import Weighting
from lexarray.base import options
from lexarray.base.locks import ForkSafeLock
from lexarray.base.machine import require_memory, thread_count, zeros
from lexarray.base.progress import progress_bar
from lexarray.base.state import State
from lexarray.base.types import Floats, Longs, Texts
from lexarray.embed.embedder import Embedder, as_embedder, check_model
from lexarray.search.analyzers import description_of
from lexarray.search.index_model import IndexModel
from lexarray.words.columns import to_list

_LARGE_K = "Lower k, or search fewer queries at a time."


@dataclasses.dataclass(eq=False, repr=False)
class Index(MayEmbed):
    """Finds the texts that best match a query, by Lucene's BM25. A text's row is its place in the order of adding.

    Args:
        analyzer: how texts and queries are cut. By default it suits the first texts' language; see `analyzer_`.
        embedder: an Embedder, or what one takes, such as a hub name. Texts are then found by their meaning too.
        mix: the vectors' share of a score, from 0 to 1, if there is an embedder.
        k1, b: how soon repeats of a word stop counting, and how much a long text is held back.
        keep_texts: hold the texts, in `texts_` and in what is saved.
        progress: whether to show a bar; by default on a terminal.

    Changes to `mix`, `k1` and `b` apply to the next search, and `keep_texts=False` drops the texts.

    >>> index = Index().fit(["The cat sat on the mat.", "A dog was barking."]).add(["Dogs and cats"])
    >>> index.search("barking dogs", k=3)[0].tolist()
    [[1, 2, -1]]
    """

    _kind = "Index"
    _in_state = "_model", "_lock"
    _used_without_fit = "threads", "progress", "mix", "k1", "b", "keep_texts"

    analyzer: Analyzer | None = None
    _: dataclasses.KW_ONLY
    embedder: Any = None
    mix: float = 0.5
    k1: float = 1.2
    b: float = 0.75
    keep_texts: bool = False
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._model: IndexModel | None = None
        self._lock = ForkSafeLock()  # so that no add is lost to another thread's
        self._check()

    def _check(self) -> None:
        self._empty(None)
        thread_count(self.threads)
        if not isinstance(self.embedder, Embedder | None):
            check_model(self.embedder)

    def _weighting(self) -> Weighting:
        return Weighting("bm25", "bm25", k1=options.check_number("k1", self.k1, 0, 1000), b=self.b)

    def _empty(self, embedder: Embedder | None) -> IndexModel:
        return IndexModel.empty(
            None if self.analyzer is None else as_analyzer(self.analyzer),
            self._weighting(),
            embedder,
            options.check_number("mix", self.mix, 0, 1),
            options.check_bool("keep_texts", self.keep_texts),
        )

    def fit(self, texts: Texts) -> Self:
        """Indexes the texts, in place of any earlier ones. They are read once."""
        with self._lock.held():
            self._grow(self._empty(None if self.embedder is None else as_embedder(self.embedder)), texts)
            self._note_fitted()
            return self

    def add(self, texts: Texts) -> Self:
        """Indexes more texts, as the next rows. Results are then those of one `fit` of them all."""
        with self._lock.held():
            return self.fit(texts) if self._model is None else self._grow(self._fitted(), texts)

    def _grow(self, model: IndexModel, texts: Texts) -> Self:
        total = len(texts) if isinstance(texts, list | tuple) else None
        # A list is cut so fast that only embedding it is worth a bar.
        is_quick = total is not None and model.embedder is None and self.progress is None
        with progress_bar("Indexing", total, False if is_quick else self.progress) as update:
            self._model = model.plus(
                texts, thread_count(self.threads), lambda done: update(done, f"{int(done):,} texts")
            )
        return self

    def search(self, queries: str | Texts, k: int = 10) -> tuple[Longs, Floats]:
        """The rows and the scores of each query's `k` best texts, each of shape (queries, k). A string is one query.

        Of equal scores the lower row comes first. Where fewer texts match, the row is -1 and the score 0.
        """
        model, k, threads = self._fitted(), options.check_int("k", k), thread_count(self.threads)
        queries = [queries] if isinstance(queries, str) else to_list(queries)
        require_memory((len(queries), k), np.int64, _LARGE_K)
        rows, scores = np.full((len(queries), k), -1, np.int64), zeros((len(queries), k), np.float32, _LARGE_K)
        model.search(queries, rows, scores, threads)
        return rows, scores

    def _fitted(self) -> IndexModel:
        """With the current values of the options that need no new fit."""
        if (model := self._model) is None:
            raise self._not_fitted()
        if self._changed_since_load:
            raise self._needs_fit()
        if (self.mix, self.k1, self.b) != (model.mix, model.weighting.k1, model.weighting.b):
            model = dataclasses.replace(
                model, weighting=self._weighting(), mix=options.check_number("mix", self.mix, 0, 1)
            )
        return model.without_texts() if model.keep_texts and not self.keep_texts else model

    @property
    def analyzer_(self) -> Analyzer:
        """The analyzer that was given or picked."""
        return self._fitted().analyzer

    @property
    def texts_(self) -> tuple[str, ...]:
        """Each row's text, with `keep_texts`."""
        if not self._fitted().keep_texts or self._model is None:
            raise AttributeError(
                "This index holds no texts. Look the rows up in your own, or fit with keep_texts=True."
            )
        return self._model.texts

    def __len__(self) -> int:
        return 0 if self._model is None else len(self._model)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        if self._model is None:
            return super().__repr__()
        embedder = "" if self._model.embedder is None else f", and {self._model.embedder!r}"
        return f"<Index of {len(self):,} texts, by {description_of(self.analyzer_)}{embedder}>"

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def _state(self) -> State:
        return self._fitted().state()

    def _restore(self, state: State) -> None:
        model = IndexModel.restore(state)
        analyzer = model.analyzer if model.opening is None else None
        Index.__init__(self, analyzer, embedder=copy.copy(model.embedder), **state.get("options"))
        self._model = model

    def _pickled(self) -> dict[str, Any]:
        return {"model": None if self._model is None else self._state().pickled()}

    def _unpickle(self, held: dict[str, Any]) -> None:
        self._lock = ForkSafeLock()
        self._model = held["model"] and IndexModel.restore(State.unpickled(held["model"]))
