"""The life cycle of an estimator that is learned from token counts."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from lexarray.analysis.analyzer import Analyzer, as_option, scheme_of
from lexarray.analysis.counts import Counts, token_counts_of
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.estimator import Estimator
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.state import State
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Texts
from lexarray.words import passes
from lexarray.words.columns import is_rereadable, open_texts, to_list
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets


class CountingPlan(Protocol):
    """An estimator's options, checked and frozen. Its fields have the options' names."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self: ...

    @property
    def analyzers(self) -> list[Analyzer]: ...

    @property
    def learns(self) -> bool:
        """Whether a model needs texts, or follows from the options alone."""

    @property
    def needs_order(self) -> bool:
        """Whether a model depends on the order in which tokens were first seen."""

    def count(self, texts: Texts, threads: int) -> list[TokenCounts]:
        """One for each analyzer."""

    def counts_as(self, other: Self) -> bool:
        """Whether the two plans' counts can be added up."""


class CountingModel(Protocol):
    """All that a fitted estimator answers from."""

    @property
    def plan(self) -> Any: ...

    @classmethod
    def learned(cls, plan: Any, counts: Sequence[TokenCounts], threads: int) -> Self:
        """A plan that learns nothing needs no counts."""

    def omits(self, counts: Sequence[TokenCounts]) -> bool:
        """Whether it pruned some of the tokens that it was learned from."""

    def state(self) -> State: ...

    @classmethod
    def restore(cls, state: State) -> Self: ...


PlanType = TypeVar("PlanType", bound=CountingPlan)
ModelType = TypeVar("ModelType", bound=CountingModel)


@dataclasses.dataclass(frozen=True)
class _Counted(Generic[PlanType]):
    """The counts of every text seen, one pile for each analyzer, which `partial_fit` adds to."""

    plan: PlanType
    piles: list[list[TokenCounts]]
    is_private: bool = False  # it holds tokens that a finished fit pruned
    is_ordered: bool = True  # its tokens are in the order in which they were first seen

    def plus(self, plan: PlanType, counts: Sequence[TokenCounts], is_private: bool = False) -> "_Counted[PlanType]":
        piles = [
            append_tiered(pile, part, len, TokenCounts.__add__) for pile, part in zip(self.piles, counts, strict=True)
        ]
        return _Counted(plan, piles, is_private, self.is_ordered)


class CountingEstimator(Estimator, Generic[PlanType, ModelType]):
    """Its options make a plan, and the plan and the counts make a model."""

    _plan_type: type[PlanType]
    _model_type: type[ModelType]
    _in_state = "_model", "_counted", "_ready_made"

    threads: int | None
    _model: ModelType | None = None  # None after `partial_fit`, until it is asked for
    _counted: _Counted[PlanType] | None = None
    _ready_made: ModelType | None = None  # for use without a fit, if the options leave nothing to learn

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._plan_type.__dataclass_fields__:
            vars(self).pop("_ready_made", None)
        super().__setattr__(name, value)

    def _plan(self) -> PlanType:
        return self._plan_type.checked({name: getattr(self, name) for name in self._plan_type.__dataclass_fields__})

    def _check(self) -> None:
        thread_count(self.threads)
        self._plan()

    def count(self, texts: Texts) -> list[Counts]:
        """The counts that `fit` would learn from, one for each analyzer. Counts of shards can be added up."""
        return list(map(Counts, self._count(self._plan(), texts)))

    def _count(self, plan: PlanType, texts: Texts) -> list[TokenCounts]:
        if plan.learns:
            return plan.count(texts, thread_count(self.threads))
        rows, schemes = open_texts(texts), [scheme_of(analyzer) for analyzer in plan.analyzers]
        # Only the stems are wanted, if there are any, so all tokens share one bucket.
        counted = passes.count(rows if _stems(plan) else [], schemes, thread_count(self.threads), buckets=Buckets(1))
        return [counts for counts, _ in counted]

    def _fit_without_learning(self, plan: PlanType, texts: Texts) -> Texts:
        """Fits a plan that learns no tokens, and returns the texts, still to be read."""
        if _stems(plan) and not is_rereadable(texts := open_texts(texts)):
            texts = to_list(texts)
        self._fit(plan, self._count(plan, texts))
        return texts

    @accepts_xy
    def fit(self, texts: Texts, y: object = None) -> Self:
        """Learns from `texts`, which are read once, and forgets earlier ones. `y` is ignored."""
        plan = self._plan()
        return self._fit(plan, self._count(plan, texts))

    def fit_counts(self, counts: Sequence[Counts]) -> Self:
        """Learns from what `count` returned, or from sums of it."""
        return self._fit(self._plan(), list(map(token_counts_of, counts)))

    def _fit(self, plan: PlanType, counts: Sequence[TokenCounts]) -> Self:
        return self._adopt(self._model_type.learned(plan, counts, thread_count(self.threads)), counts)

    def _adopt(self, model: ModelType, counts: Sequence[TokenCounts]) -> Self:
        counted = _Counted(model.plan, [[part] for part in counts], model.omits(counts))
        self._model, self._counted = model, counted if model.plan.learns else None
        self._note_fitted()
        return self

    @accepts_xy
    def partial_fit(self, texts: Texts, y: object = None) -> Self:
        """Adds `texts` to those seen. The result is that of one `fit` on them all, so ids may move."""
        plan, counted = self._plan(), self._counted
        if not plan.learns:
            open_texts(texts)  # for its errors
            return self.fit([])
        if counted is None and self._model is not None:
            raise InputError(
                f"This {type(self).__name__} was loaded or converted, and so lacks the counts that partial_fit adds "
                "to: they are not stored, since pruned tokens are often private. Fit it again on all the texts, or use "
                "Encoder.extend to append new tokens."
            )
        if counted is not None and not plan.counts_as(counted.plan):
            raise InputError("The analyzer or buckets changed since the texts were counted. Call fit to start again.")
        if counted is not None and plan.needs_order and not counted.is_ordered:
            raise InputError('A pickle keeps the order of the tokens only under order="first-seen". Call fit instead.')
        counts = self._count(plan, texts)
        self._model = self._ready_made = None
        self._counted = (counted or _Counted(plan, [[] for _ in counts])).plus(plan, counts)
        return self

    def _fitted(self) -> ModelType:
        if self._changed_since_load:
            raise self._needs_fit()
        if (model := self._model or self._ready_made) is not None:
            return model
        if (counted := self._counted) is not None:
            counts = list(map(TokenCounts.merge, counted.piles))
            self._model = model = self._model_type.learned(counted.plan, counts, thread_count(self.threads))
        elif not (plan := self._plan()).learns:
            self._ready_made = model = self._model_type.learned(plan, [], 1)
        else:
            raise self._not_fitted()
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None or self._counted is not None or not self._plan().learns

    def _without_counts(self) -> Self:
        """A fitted copy without the counts, which only `partial_fit` needs and which can be large."""
        light = copy.copy(self)
        light._model, light._counted = self._fitted(), None
        return light

    def _on(self, threads: int) -> Self:
        """A copy that runs on this many threads."""
        twin = copy.copy(self)
        twin.threads = threads
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return copy.copy(self)  # models and counts are replaced, never changed

    def _state(self) -> State:
        return self._fitted().state()

    def _restore(self, state: State) -> None:
        self._take(self._model_type.restore(state))

    def _take(self, model: ModelType) -> Self:
        """Makes a blank object the owner of a model, with that model's options."""
        vars(self).update(options_of(model.plan), threads=None, _model=model)
        return self

    def _pickled(self) -> dict[str, Any]:
        held: dict[str, Any] = {"model": self._model and self._model.state().pickled(), "counted": None}
        # Pipelines get pickled to disk, so tokens that `fit` pruned stay out, as they do of saved files.
        if (counted := self._counted) is not None and not counted.is_private:
            # In the order first seen, rare words would spell out their sentences.
            is_ordered = counted.plan.needs_order and counted.is_ordered
            piles = [[Counts(part if is_ordered else part.without_order()) for part in pile] for pile in counted.piles]
            options = options_of(counted.plan)
            options["analyzer"] = as_option(options["analyzer"])
            held["counted"] = {"options": options, "piles": piles, "is_ordered": is_ordered}
        return held

    def _unpickle(self, held: dict[str, Any]) -> None:
        self._model = held["model"] and self._model_type.restore(State.unpickled(held["model"]))
        if (counted := held["counted"]) is not None:
            plan = self._plan_type.checked(counted["options"])
            self._counted = _Counted(
                plan, [list(map(token_counts_of, pile)) for pile in counted["piles"]], is_ordered=counted["is_ordered"]
            )


def _stems(plan: CountingPlan) -> bool:
    return any(analyzer.stem for analyzer in plan.analyzers)


def options_of(plan: CountingPlan) -> dict[str, Any]:
    return {name: getattr(plan, name) for name in plan.__dataclass_fields__}


def refuse_empty(counts: TokenCounts) -> None:
    """Raises if there was nothing to learn from, whatever the pruning options."""
    if counts.n_texts == 0:
        raise InputError("There are no texts to fit on: the corpus is empty. If it is a generator, it may be used up.")
    if not counts.n_tokens:
        raise InputError(
            f"None of the {counts.n_texts:,} texts has a token. Check that this is the column of texts, and that "
            "the analyzer's stop_words, remove and ngrams leave something; symbols=True keeps punctuation and emoji."
        )
