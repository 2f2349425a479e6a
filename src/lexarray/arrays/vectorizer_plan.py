"""A Vectorizer's options, checked and frozen."""

import dataclasses
import numbers
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, as_analyzer, preserving, scheme_of
from lexarray.arrays.fixed_vocabulary import listed_tokens
from lexarray.arrays.weighting import WEIGHTINGS, Weighting, is_learned
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.types import Texts
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Vocabulary

# Learning a weight for each bucket takes memory for each bucket.
MAX_WEIGHTED_BUCKETS = 2**26


@dataclasses.dataclass(frozen=True, eq=False)
class VectorizerPlan:
    analyzer: Analyzer | list[Analyzer]
    weighting: str | Weighting
    max_tokens: int | None
    min_df: float
    max_df: float
    sublinear_tf: bool
    buckets: int | None
    dtype: str
    vocabulary: Vocabulary | None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        several = isinstance(given["analyzer"], list | tuple)
        analyzers = list(map(as_analyzer, given["analyzer"] if several else [given["analyzer"]]))
        if not analyzers:
            raise InputError("The list of analyzers is empty. Pass at least one, or None for words.")
        if (vocabulary := given["vocabulary"]) is not None:
            if len(analyzers) > 1:
                raise InputError("A vocabulary lists the columns of one analyzer. Use a Vectorizer for each.")
            if not (isinstance(vocabulary, Vocabulary) and len(vocabulary)):
                vocabulary = Vocabulary(listed_tokens(vocabulary, analyzers[0]))
            analyzers = [preserving(analyzers[0], vocabulary)]
        weighting, dtype = given["weighting"], given["dtype"]
        plan = cls(
            analyzers if len(analyzers) > 1 else analyzers[0],
            weighting if isinstance(weighting, Weighting) else options.check_choice("weighting", weighting, WEIGHTINGS),
            options.check_optional_int("max_tokens", given["max_tokens"]),
            _text_limit("min_df", given["min_df"]),
            _text_limit("max_df", given["max_df"]),
            options.check_bool("sublinear_tf", given["sublinear_tf"]),
            options.check_optional_int("buckets", given["buckets"]),
            np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype,
            vocabulary,
        )
        plan._refuse_conflicts()
        return plan

    def _refuse_conflicts(self) -> None:
        cells = self.cells
        if is_learned(cells):
            options.check_optional_int("buckets", self.buckets, 1, MAX_WEIGHTED_BUCKETS)
        are_whole = cells.term in ("count", "binary", "signed") and not (cells.idf or cells.norm)
        options.check_choice("dtype", self.dtype, ("float32", "float64", "int32", "int64")[: 4 if are_whole else 2])
        if self.buckets is not None and self._prunes:
            raise InputError(
                "Hashing keeps no tokens, so max_tokens, min_df and max_df cannot apply. Leave them out, or buckets."
            )
        if self.vocabulary is not None and (self._prunes or self.buckets is not None):
            raise InputError(
                "A vocabulary decides the columns. Leave it out, or buckets, max_tokens, min_df and max_df."
            )
        if self.buckets is None and cells.term == "signed":
            raise InputError('term="signed" takes its signs from the hash. Pass buckets= too.')

    @property
    def _prunes(self) -> bool:
        return self.max_tokens is not None or self.min_df != 1 or self.max_df != 1 or isinstance(self.max_df, int)

    @property
    def analyzers(self) -> list[Analyzer]:
        return self.analyzer if isinstance(self.analyzer, list) else [self.analyzer]

    @cached_property
    def cells(self) -> Weighting:
        """The weighting, with `sublinear_tf` worked in."""
        weighting = self.weighting if isinstance(self.weighting, Weighting) else WEIGHTINGS[self.weighting]
        if not self.sublinear_tf or weighting.term == "binary":
            return weighting
        if weighting.term != "count":
            raise InputError(f"sublinear_tf applies to plain counts, not to {weighting.term}. Leave it out.")
        return dataclasses.replace(weighting, term="log")

    def text_limits(self, n_texts: int) -> tuple[float, float]:
        """The fewest and the most texts that may hold a column's token."""
        least, most = (limit * (1 if isinstance(limit, int) else n_texts) for limit in (self.min_df, self.max_df))
        return least, most

    @property
    def learns(self) -> bool:
        return is_learned(self.cells) or (self.buckets is None and self.vocabulary is None)

    @property
    def needs_order(self) -> bool:
        return False

    def count(self, texts: Texts, threads: int) -> list[TokenCounts]:
        return [counts for counts, _ in self.count_keeping(texts, threads, keep=False)]

    def count_keeping(self, texts: Texts, threads: int, keep: bool = True) -> list[tuple[TokenCounts, _core.IdRows]]:
        schemes = [scheme_of(one) for one in self.analyzers]
        buckets = Buckets(self.buckets) if self.buckets and self.learns else None  # each bucket's count takes memory
        return passes.count(texts, schemes, threads, buckets=buckets, keep=keep)

    def counts_as(self, other: Self) -> bool:
        return (self.analyzers, self.buckets) == (other.analyzers, other.buckets)


def _text_limit(name: str, value: Any) -> float:
    """An int is a number of texts, and a float a share of them."""
    if isinstance(value, numbers.Integral):
        return options.check_int(name, value, int(name == "max_df"), 2**63 - 1)
    return options.check_number(f"{name}, unless it is a whole number of texts,", value, 0, 1)
