"""The life cycle of an estimator that is learned from token counts."""

import copy
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from lexarray.arrays.estimator import Estimator
from lexarray.base.types import Texts
from lexarray.words.analyzer import Analyzer
from lexarray.words.counts import Counts, piled

Model = TypeVar("Model")


class CountingEstimator(Estimator, Generic[Model]):
    """Holds the counts of every text seen, one pile for each analyzer, and the model that follows from them."""

    threads: int | None
    buckets: int | None

    _model: Model | None = None
    _piles: list[list[Counts]] | None = None
    _counted_with: object = None
    _pruned = False

    def _analyzers(self) -> list[Analyzer]:
        raise NotImplementedError

    def count(self, texts: Texts) -> list[Counts]:
        """The counts that `fit` would learn from, one for each analyzer. Counts of shards can be added up."""
        raise NotImplementedError

    def _learn(self, counts: Sequence[Counts]) -> Model:
        raise NotImplementedError

    def _unlearned(self) -> Model | None:
        """The model, if the options leave nothing to learn."""
        raise NotImplementedError

    def _omits_tokens(self, model: Model, counts: Sequence[Counts]) -> bool:
        raise NotImplementedError

    def fit(self, texts: Texts, y: object = None) -> Self:
        """Learns from `texts`, which are read once, and forgets earlier ones. `y` is ignored."""
        self._check()
        return self.fit_counts(self.count(texts))

    def fit_counts(self, counts: Sequence[Counts]) -> Self:
        """Learns from what `count` returned, or from sums of it."""
        self._adopt(self._unlearned() or self._learn(counts), counts)
        return self

    def _adopt(self, model: Model, counts: Sequence[Counts]) -> None:
        self._model, self._piles = model, [[part] for part in counts]
        self._counted_with = self._analyzers(), self.buckets
        self._pruned = self._omits_tokens(model, counts)

    def partial_fit(self, texts: Texts, y: object = None) -> Self:
        """Adds `texts` to those seen. The result is that of one `fit` on them all, so ids may move."""
        self._check()
        if self._unlearned() is not None:
            return self.fit(texts)
        if self._piles is None and self._model is not None:
            raise ValueError(
                f"This {type(self).__name__} was loaded or converted, and so lacks the counts that partial_fit adds "
                "to: they are not stored, since pruned tokens are often private. Fit it again on all the texts, or use "
                "Encoder.extend to append new tokens."
            )
        self._require_same_tokens()
        self._add_counts(self.count(texts))
        self._model, self._pruned = None, False
        return self

    def _require_same_tokens(self) -> None:
        if self._piles is not None and self._counted_with != (self._analyzers(), self.buckets):
            raise ValueError("The analyzer or buckets changed since the texts were counted. Call fit to start again.")

    def _add_counts(self, counts: Sequence[Counts]) -> None:
        piles = self._piles or [[] for _ in counts]
        self._piles = [piled(pile, part) for pile, part in zip(piles, counts, strict=True)]
        self._counted_with = self._analyzers(), self.buckets

    def _fitted(self) -> Model:
        if (model := self._model) is None:
            self._require_same_tokens()
            model = self._learn([Counts.merge(pile) for pile in self._piles]) if self._piles else self._unlearned()
            if model is None:
                raise self._not_fitted()
            self._model = model
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None or self._piles is not None or self._unlearned() is not None

    def for_use(self) -> Self:
        """A fitted copy without the counts, which only `partial_fit` needs and which can be large."""
        light = copy.copy(self)
        light._model, light._piles = self._fitted(), None
        return light

    def on(self, threads: int) -> Self:
        """A copy that runs on this many threads."""
        twin = copy.copy(self)
        twin.threads = threads
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # Pipelines get pickled to disk, so tokens that `fit` pruned stay out, as they do of saved files.
        return vars(self) | {"_piles": None} if self._pruned else vars(self)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()  # models and counts are replaced, never changed


def refuse_empty(counts: Counts) -> None:
    """Raises if there was nothing to learn from, whatever the pruning options."""
    if counts.n_texts == 0:
        raise ValueError("There are no texts to fit on: the corpus is empty. If it is a generator, it may be used up.")
    if not counts._n_tokens:
        raise ValueError(
            f"None of the {counts.n_texts:,} texts has a token. Check that this is the column of texts, and that "
            "the analyzer's stop_words, remove and ngrams leave something; symbols=True keeps punctuation and emoji."
        )
