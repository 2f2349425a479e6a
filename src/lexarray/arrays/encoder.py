"""Texts to sequences of ids, and back."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.arrays.counting import CountingEstimator, refuse_empty
from lexarray.arrays.estimator import plain
from lexarray.arrays.sequences import Sequences
from lexarray.base import options
from lexarray.base.machine import thread_count
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.words import passes
from lexarray.words.analyzer import Analyzer, as_analyzer
from lexarray.words.columns import open_texts
from lexarray.words.counts import Counts
from lexarray.words.lexicon import Buckets, Lexicon
from lexarray.words.packing import SKIP
from lexarray.words.vocabulary import Vocabulary, tokens_by_id

PAD, UNKNOWN = "<pad>", "<unk>"


@dataclass(frozen=True)
class _Model:
    analyzer: Analyzer
    vocabulary: Lexicon


class Encoder(CountingEstimator[_Model]):
    """Turns each text into the ids of its tokens.

    Args:
        analyzer: how texts are cut; by default into lower-case words.
        max_tokens: the most ids there may be, the reserved ones included. The commonest tokens get them.
        min_count: a token needs this many occurrences to get an id.
        order: ids go by falling "frequency", ties by spelling, or as "first-seen".
        reserved: tokens that get the first ids and that no text produces.
        vocabulary: the tokens, in id order, instead of learning them. Reserved tokens that it lacks go first.
        buckets: hash tokens into this many ids, the reserved ones included, instead of learning them.
        padding: the reserved token whose id pads short rows.
        unknown: the reserved token that stands for tokens without an id. If it is not reserved, they raise
            an error. None leaves them out, as Keras does, so that positions shift.
        threads: by default, all cores.

    >>> encoder = Encoder().fit(["red fox", "red hen"])
    >>> encoder.transform(["red shy fox"]).tolist()
    [[2, 1, 3]]
    """

    _kind = "Encoder"

    def __init__(
        self,
        analyzer: Analyzer | None = None,
        *,
        max_tokens: int | None = None,
        min_count: int = 1,
        order: str = "frequency",
        reserved: Sequence[str] = (PAD, UNKNOWN),
        vocabulary: Iterable[str] | None = None,
        buckets: int | None = None,
        padding: str = PAD,
        unknown: str | None = UNKNOWN,
        threads: int | None = None,
    ) -> None:
        self.analyzer = analyzer
        self.max_tokens = max_tokens
        self.min_count = min_count
        self.order = order
        self.reserved = reserved
        one_shot = isinstance(vocabulary, Iterable) and iter(vocabulary) is vocabulary
        self.vocabulary = list(vocabulary or ()) if one_shot else vocabulary
        self.buckets = buckets
        self.padding = padding
        self.unknown = unknown
        self.threads = threads
        self._check()
        self._unlearned()

    def _check(self) -> None:
        as_analyzer(self.analyzer)
        reserved = options.strings("reserved", self.reserved)
        options.whole_or_none(
            f"max_tokens, which counts the {len(reserved)} reserved,", self.max_tokens, len(reserved) + 1
        )
        options.whole_or_none(f"buckets, which counts the {len(reserved)} reserved,", self.buckets, len(reserved) + 1)
        options.whole("min_count", self.min_count)
        options.choice("order", self.order, ("frequency", "first-seen"))
        thread_count(self.threads)
        for name, token, usual in ("padding", self.padding, (PAD,)), ("unknown", self.unknown, (UNKNOWN, None)):
            if token not in (*reserved, *usual):
                raise ValueError(f"{name}={options.shown(token)} must be a reserved token. Add it to reserved=.")
        if self.buckets is not None and self.vocabulary is not None:
            raise ValueError("buckets and vocabulary each decide the ids. Pass only one of them.")
        if self.buckets is not None and (self.max_tokens is not None or self.min_count != 1):
            raise ValueError(
                "Hashing keeps no tokens, so max_tokens and min_count cannot apply. Leave them out, or buckets."
            )

    @property
    def vocabulary_(self) -> Lexicon:
        """The tokens and their ids. Its length is the number of rows that an embedding needs."""
        return self._fitted().vocabulary

    def _analyzers(self) -> list[Analyzer]:
        return [as_analyzer(self.analyzer)]

    def count(self, texts: Texts) -> list[Counts]:
        if self.buckets is not None or self.vocabulary is not None:
            open_texts(texts)
            texts = []
        return [Counts.of(texts, self.analyzer, threads=self.threads)]

    def _unlearned(self) -> _Model | None:
        analyzer = as_analyzer(self.analyzer)
        if self.buckets is not None:
            return _Model(analyzer, Buckets(int(self.buckets), self.reserved))
        if (given := self.vocabulary) is None:
            return None
        if isinstance(given, str) and analyzer._scheme.glue == "":
            given = list(given)
        tokens = options.strings("vocabulary", tokens_by_id(given) if isinstance(given, Mapping) else given)
        vocabulary = Vocabulary(tokens, self.reserved)
        if not tokens:
            raise ValueError("The vocabulary is empty. List its tokens, or pass vocabulary=None to learn them.")
        if len(vocabulary) > (self.max_tokens or options.MAX_ID):
            raise ValueError(
                f"The vocabulary has {len(vocabulary):,} ids, more than max_tokens. Shorten it, "
                "or leave max_tokens out."
            )
        return _Model(analyzer, vocabulary)

    def _learn(self, counts: Sequence[Counts]) -> _Model:
        vocabulary = self._grown(Vocabulary(reserved=self.reserved), counts[0])[0]
        if len(vocabulary) == len(self.reserved):
            refuse_empty(counts[0])
            raise ValueError(
                f"No token is left: the commonest occurs {counts[0].occurrences.max():,} times, and min_count is "
                f"{self.min_count:,}. Lower min_count, or fit on more texts."
            )
        return _Model(as_analyzer(self.analyzer), vocabulary)

    def _grown(self, vocabulary: Vocabulary, counts: Counts) -> tuple[Vocabulary, int]:
        """The vocabulary with the new tokens of `counts` appended, and how many found no room."""
        threads = thread_count(self.threads)
        eligible = (counts._occurrences >= self.min_count) & vocabulary._lacks(counts._table, threads)
        room = None if self.max_tokens is None else max(self.max_tokens - len(vocabulary), 0)
        ids = counts._ranked(np.flatnonzero(eligible).astype(np.int32), room, threads)
        ids = counts._as_first_seen(ids) if self.order == "first-seen" else ids
        return vocabulary._plus(counts._table, ids, threads), int(eligible.sum()) - len(ids)

    def _omits_tokens(self, model: _Model, counts: Sequence[Counts]) -> bool:
        return len(counts[0]) > len(model.vocabulary) - len(model.vocabulary.reserved)

    def extend(self, texts: Texts) -> Self:
        """Appends the new tokens that occur `min_count` times in `texts`. No existing id moves."""
        if not self.__sklearn_is_fitted__():
            return self.fit(texts)
        model = self._fitted()
        if not isinstance(model.vocabulary, Vocabulary):
            raise ValueError("Hashing gives every token an id already, so there is nothing to extend. Call transform.")
        counts = [Counts.of(texts, model.analyzer, threads=self.threads)]
        vocabulary, left_out = self._grown(model.vocabulary, counts[0])
        if left_out:
            warnings.warn(
                f"{left_out:,} new tokens stay unknown: the vocabulary is full at max_tokens={self.max_tokens:,}. "
                "Raise it with .set_params(max_tokens=...) and extend again.",
                stacklevel=2,
            )
        if self.vocabulary is not None:
            self.vocabulary = vocabulary
        elif self._piles is not None:
            self._add_counts(counts)
            self._pruned |= bool((vocabulary._ids_of(counts[0]._table, 1) < 0).any())
        self._model = replace(model, vocabulary=vocabulary)
        return self

    def transform(self, texts: Texts) -> Sequences:
        model, threads = self._fitted(), thread_count(self.threads)
        scheme, vocabulary = model.analyzer._scheme, model.vocabulary
        unknown = self._unknown_id(vocabulary)
        if unknown < 0 and self.unknown is not None and isinstance(vocabulary, Vocabulary):
            # The error names the token, so this needs the spelling of those without an id.
            return self._renumbered(vocabulary, *passes.count(texts, [scheme], threads, keep=True)[0])
        (rows,) = passes.number(texts, [passes.Route(scheme, vocabulary, unknown)], threads)
        return self._sequences(vocabulary, *rows.take())

    def fit_transform(self, texts: Texts, y: object = None) -> Sequences:
        """As `fit` and then `transform`, but each text is read and analysed once."""
        self._check()
        if self.buckets is not None or self.vocabulary is not None:
            return self.fit([]).transform(texts)
        ((counts, rows),) = passes.count(texts, [self._analyzers()[0]._scheme], thread_count(self.threads), keep=True)
        model = self._learn([counts])
        assert isinstance(model.vocabulary, Vocabulary)
        sequences = self._renumbered(model.vocabulary, counts, rows)
        self._adopt(model, [counts])
        return sequences

    def _unknown_id(self, vocabulary: Lexicon) -> int:
        return -1 if self.unknown is None else vocabulary.reserved.get(self.unknown, -1)

    def _renumbered(self, vocabulary: Vocabulary, counts: Counts, rows: _core.IdRows) -> Sequences:
        """Sequences from ids into `counts`."""
        threads = thread_count(self.threads)
        ids, unknown = vocabulary._ids_of(counts._table, threads), self._unknown_id(vocabulary)
        lacking = np.flatnonzero(ids < 0).astype(np.int32)
        if len(lacking) and unknown < 0 and self.unknown is not None:
            first = counts._as_first_seen(lacking)[:1]
            row = np.searchsorted(rows.take()[1], counts._firsts[first[0]], side="right") - 1
            raise ValueError(
                f"The token {options.shown(counts._table.tokens(first)[0])} in row {row} is not in the vocabulary, "
                'and no id is reserved for unknown tokens. Add "<unk>" to reserved=, or add the token with '
                ".extend(texts)."
            )
        ids[lacking] = unknown
        rows.renumber(ids, threads)
        return self._sequences(vocabulary, *rows.take())

    def _sequences(self, vocabulary: Lexicon, values: Ids, offsets: Longs) -> Sequences:
        sequences = Sequences._trusted(values, offsets, len(vocabulary), vocabulary.reserved.get(self.padding))
        return sequences.keep(values >= 0) if self.unknown is None else sequences

    def decode(self, ids: Sequences | Array | Iterable[Sequence[int]]) -> list[str]:
        """A text for each row of ids, from Sequences, a padded array or lists. Padding is skipped."""
        model = self._fitted()
        tokens: list[Any] = list(model.vocabulary.tokens)
        if (pad := model.vocabulary.reserved.get(self.padding)) is not None:
            tokens[pad] = SKIP
        if not isinstance(ids, Sequences):
            rows = list(ids.tolist() if hasattr(ids, "tolist") else ids)
            if rows and not isinstance(rows[0], Iterable):
                raise TypeError(
                    "decode takes one row of ids for each text. Wrap a single row in a list: decode([ids])."
                )
            ids = Sequences.from_lists(rows, len(tokens))
        checked = Sequences(ids.values, ids.offsets, len(tokens))
        texts = _core.rows_of_objects(checked.values, checked.offsets, tuple(tokens), SKIP)
        return list(map(model.analyzer._scheme.glue.join, texts))

    def _state(self) -> State:
        model = self._fitted()
        names = "max_tokens", "min_count", "order", "padding", "unknown"
        settings = {name: plain(getattr(self, name)) for name in names} | {"reserved": list(model.vocabulary.reserved)}
        settings["buckets"] = len(model.vocabulary) if isinstance(model.vocabulary, Buckets) else None
        state = State({"options": settings, "fixed": self.vocabulary is not None})
        state.put("analyzer", model.analyzer._state())
        listed = (
            model.vocabulary if isinstance(model.vocabulary, Vocabulary) else Vocabulary((), model.vocabulary.reserved)
        )
        state.put("vocabulary", listed._state())
        return state

    @classmethod
    def _restored(cls, state: State) -> Self:
        analyzer, vocabulary = (
            Analyzer._restored(state.part("analyzer")),
            Vocabulary._restored(state.part("vocabulary")),
        )
        encoder = cls(analyzer, vocabulary=vocabulary if state.settings["fixed"] else None, **state.settings["options"])
        encoder._model = encoder._unlearned() or _Model(analyzer, vocabulary)
        return encoder
