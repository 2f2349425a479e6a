"""The fitting methods of the estimators that learn from token counts: Encoder and Vectorizer."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from lexarray import _core
from lexarray.analysis.analyzer import scheme_of, without_stems
from lexarray.analysis.counts import Counts, token_counts_of
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.estimator import Estimator, Model, Params
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Texts
from lexarray.words import columns, passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets


class CountingModel(Model, Protocol):
    """A model that is built from token counts. Its params also have `analyzers` (a list) and `needs_texts`."""

    @staticmethod
    def count(params: Params, texts: Texts, threads: int, keep: bool) -> list[tuple[TokenCounts, _core.IdRows]]:
        """The counts for each analyzer. With `keep`, also each text as indices into those counts."""

    @classmethod
    def from_counts(cls, params: Params, counts: Sequence[TokenCounts], threads: int) -> Self:
        """Builds the model. `counts` may be empty if no texts are needed."""

    @classmethod
    def fit_transform(cls, params: Params, texts: Texts, threads: int) -> tuple[Self, Sequence[TokenCounts], Any]:
        """The model, the counts and the transformed texts, from a single pass over the texts."""

    def transform(self, texts: Texts, threads: int) -> Any: ...

    def has_pruned(self, counts: Sequence[TokenCounts]) -> bool:
        """Whether some of the counted tokens are not in the model."""


ModelType = TypeVar("ModelType", bound=CountingModel)


class _Counted(NamedTuple):
    """The counts of all texts so far, which `partial_fit` adds to."""

    params: Params
    tiers: list[list[TokenCounts]]  # for each analyzer, the partial counts that have not been merged yet
    is_private: bool = False  # they include tokens that a finished fit pruned, so they must not be pickled
    is_ordered: bool = True  # they still record the order in which the tokens were first seen

    def plus(self, params: Params, counts: Sequence[TokenCounts], is_private: bool = False) -> "_Counted":
        tiers = [append_tiered(old, new, len, TokenCounts.__add__) for old, new in zip(self.tiers, counts, strict=True)]
        return _Counted(params, tiers, is_private, self.is_ordered)


class CountingEstimator(Estimator[ModelType]):
    """After `partial_fit`, the model is built from the counts lazily, when it is first used."""

    _in_state = *Estimator._in_state, "_counted"
    _counted: _Counted | None = None

    def _needs_texts(self, params: Params) -> bool:
        return bool(params.needs_texts)

    def count(self, texts: Texts) -> list[Counts]:
        """Counts the tokens that `fit` would learn from, without changing the estimator.

        Args:
            texts: strings or token lists.

        Returns:
            One `Counts` for each analyzer. The counts of several shards can be added up and passed to `fit_counts`.
        """
        return list(map(Counts, self._count(self._params(), texts)))

    def _count(self, params: Params, texts: Texts) -> list[TokenCounts]:
        threads = thread_count(self.threads)
        if params.needs_texts:
            counted = self._model_type.count(params, texts, threads, keep=False)
        else:  # no counts are needed, only any stems, so hash all tokens into one bucket
            rows, schemes = columns.open_texts(texts), list(map(scheme_of, params.analyzers))
            counted = passes.count(rows if _has_stems(params) else [], schemes, threads, buckets=Buckets(1))
        return [counts for counts, _ in counted]

    @accepts_xy
    def fit(self, texts: Texts, y: object = None) -> Self:
        """Learns from the texts, and forgets any earlier ones.

        Args:
            texts: strings or token lists. They are read once, so a generator works too.
            y: ignored. It exists for scikit-learn's pipelines.

        Returns:
            This estimator.

        Raises:
            InputError: an option is invalid, the texts have no tokens, or pruning leaves none.
        """
        params = self._params()
        return self._fit(params, self._count(params, texts))

    def fit_counts(self, counts: Sequence[Counts]) -> Self:
        """Learns from token counts instead of texts.

        Args:
            counts: what `count` returned, or the sum of such results for each analyzer.

        Returns:
            This estimator.

        Raises:
            InputError: an option is invalid, the counts have no tokens, or pruning leaves none.
        """
        return self._fit(self._params(), list(map(token_counts_of, counts)))

    def _fit(self, params: Params, counts: Sequence[TokenCounts]) -> Self:
        return self._adopt_with_counts(self._model_type.from_counts(params, counts, thread_count(self.threads)), counts)

    def _adopt_with_counts(self, model: ModelType, counts: Sequence[TokenCounts]) -> Self:
        counted = _Counted(model.params, [[tier] for tier in counts], model.has_pruned(counts))
        self._counted = counted if model.params.needs_texts else None
        return self._adopt(model)

    def _fit_transform(self, texts: Texts) -> Any:
        params, threads = self._params(), thread_count(self.threads)
        if params.needs_texts:
            model, counts, transformed = self._model_type.fit_transform(params, texts, threads)
            self._adopt_with_counts(model, counts)
            return transformed
        texts = columns.as_rereadable(texts) if _has_stems(params) else texts
        self._fit(params, self._count(params, texts))
        return self._fitted().transform(texts, threads)

    @accepts_xy
    def partial_fit(self, texts: Texts, y: object = None) -> Self:
        """Adds texts to those seen so far. The result equals one `fit` on all of them, so ids may change.

        Args:
            texts: strings or token lists.
            y: ignored. It exists for scikit-learn's pipelines.

        Returns:
            This estimator.

        Raises:
            InputError: the earlier counts are missing, as after loading, or were made with other options.
        """
        params, counted = self._params(), self._counted
        if not params.needs_texts:
            columns.open_texts(texts)  # validates the argument
            return self.fit([])
        if counted is None and self._source != "options":
            raise InputError(
                f"This {type(self).__name__} was loaded or converted, and so lacks the counts that partial_fit adds "
                "to: they are not stored, since pruned tokens are often private. Fit it again on all the texts, or use "
                "Encoder.extend to append new tokens."
            )
        if counted and (params.analyzers, params.buckets) != (counted.params.analyzers, counted.params.buckets):
            raise InputError("The analyzer or buckets changed since the texts were counted. Call fit to start again.")
        if counted and _needs_order(params) and not counted.is_ordered:
            raise InputError('A pickle keeps the order of the tokens only with order="first-seen". Call fit instead.')
        counts = self._count(params, texts)
        return self._defer_model((counted or _Counted(params, [[] for _ in counts])).plus(params, counts))

    def _defer_model(self, counted: _Counted) -> Self:
        """Stores the counts, from which `_updated_model` builds the model on first use."""
        self._counted, self._model = counted, None
        self._source, self._has_changed = "fit", True
        return self

    def _updated_model(self) -> ModelType:
        if self._model is None and (counted := self._counted) is not None:
            counts = list(map(TokenCounts.merge, counted.tiers))
            return self._model_type.from_counts(counted.params, counts, thread_count(self.threads))
        if self._source == "options" and not (params := self._params()).needs_texts:
            return self._model_type.from_counts(params, [], 1)
        return super()._updated_model()

    def _pickled(self) -> dict[str, Any]:
        contents = {"model": None, "counted": None} | (super()._pickled() if self._model is not None else {})
        # Pipelines are pickled to disk, so tokens that `fit` pruned are left out, as they are from saved files.
        if (counted := self._counted) is not None and not counted.is_private:
            # Rare words in first-seen order would reveal their sentences, so that order is kept only if needed.
            is_ordered = _needs_order(counted.params) and counted.is_ordered
            tiers = [[Counts(tier if is_ordered else tier.without_order()) for tier in own] for own in counted.tiers]
            options = {name: getattr(counted.params, name) for name in self._options()}
            options["analyzer"] = without_stems(options["analyzer"])
            contents["counted"] = {"options": options, "piles": tiers, "is_ordered": is_ordered}
        return contents

    def _unpickle(self, contents: dict[str, Any]) -> None:
        if (counted := contents["counted"]) is not None:
            tiers = [list(map(token_counts_of, own)) for own in counted["piles"]]
            self._defer_model(_Counted(self._params(**counted["options"]), tiers, is_ordered=counted["is_ordered"]))
        super()._unpickle(contents)


def fit_transform_unwrapped(estimator: CountingEstimator[Any], texts: Texts) -> Any:
    """Like `fit_transform`, but a Vectorizer returns SparseRows, which avoids importing SciPy."""
    return estimator._fit_transform(texts)


def _has_stems(params: Params) -> bool:
    return any(analyzer.stem for analyzer in params.analyzers)


def _needs_order(params: Params) -> bool:
    return getattr(params, "order", None) == "first-seen"


def reject_empty(counts: TokenCounts) -> None:
    """Raises if there is nothing to learn from, even before pruning."""
    if counts.n_texts == 0:
        raise InputError("There are no texts to fit on: the corpus is empty. If it is a generator, it may be used up.")
    if not counts.n_tokens:
        raise InputError(
            f"None of the {counts.n_texts:,} texts has a token. Check that this is the column of texts, and that "
            "the analyzer's stop_words, remove and ngrams leave something; symbols=True keeps punctuation and emoji."
        )
