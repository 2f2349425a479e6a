"""lx.inspect: the figures from which to choose a vocabulary size and a padding length."""

import array
import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, as_analyzer, scheme_of
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Array, Longs, Texts
from lexarray.classify.explaining import Evidence
from lexarray.classify.learner import Learner
from lexarray.classify.linear.model import LinearModel
from lexarray.files.cells import alike
from lexarray.files.corpus import Corpus, reader_of, texts_beside
from lexarray.report import page
from lexarray.report.charts import Axis, bar_chart, line_chart, word_chart
from lexarray.report.tables import Table, rendered, shortened, visible
from lexarray.vectors.word_vectors import WordVectors, row_of, split_unspaced
from lexarray.words import passes
from lexarray.words.columns import is_missing, iter_chunks, open_texts, read_row
from lexarray.words.compatible_schemes import KerasScheme
from lexarray.words.packing import all_tokens
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of

PERCENTS = (90, 95, 99)
_CHARTED_LABELS = 100

_AS_GIVEN = Analyzer(KerasScheme(), lower=False, unify=())  # leaves the tokens of a list as they are


@dataclasses.dataclass(frozen=True, repr=False)
class Inspection:
    """A report on a corpus. It prints as tables, and shows with charts in a notebook."""

    rows: int
    empty: int  # texts of white space at most
    duplicates: int  # other texts that repeat an earlier one exactly
    labels: dict[str, int]
    tokens: int
    distinct_tokens: int
    commonest: list[tuple[str, int]]
    vocabulary_for: dict[int, int]  # percent of tokens -> the distinct tokens that cover it
    length_for: dict[int, int]  # percent of texts -> the length that holds them
    longest: int
    unknown_share: float | None
    commonest_unknown: list[tuple[str, int]]
    coverage_curve: list[tuple[int, float]]
    length_histogram: list[tuple[int, int, int]]  # from, below, texts; the longest hundredth may be left out

    def to_dict(self) -> dict[str, Any]:
        """The figures, as JSON can hold them."""
        return dataclasses.asdict(self)

    def tables(self) -> list[Table]:
        """The tables that it prints as."""
        facts: list[tuple[str, object]] = [
            ("rows", self.rows),
            ("empty texts", self.empty),
            ("duplicate texts", self.duplicates),
            ("tokens", self.tokens),
            ("distinct tokens", self.distinct_tokens),
            ("longest text, in tokens", self.longest),
        ]
        if self.unknown_share is not None:
            facts.append(("tokens unknown to the model", f"{self.unknown_share:.2%}"))
        sizes = [(f"{percent}%", self.vocabulary_for[percent], self.length_for[percent]) for percent in PERCENTS]
        labels = [(label, count, f"{count / self.rows:.1%}") for label, count in list(self.labels.items())[:20]]
        tables = [
            Table("Corpus", ("", ""), facts),
            Table("Sizes to choose", ("to cover", "of tokens: vocabulary", "of texts: length"), sizes),
            Table(f"Labels ({len(self.labels):,})", ("label", "texts", "share"), labels),
            Table("Commonest tokens", ("token", "count"), [(visible(token), count) for token, count in self.commonest]),
            Table(
                "Commonest unknown tokens",
                ("token", "count"),
                [(visible(token), count) for token, count in self.commonest_unknown],
            ),
        ]
        return [table for table in tables if table.rows]

    def __repr__(self) -> str:
        return rendered(self.tables())

    def _repr_html_(self, title: str = "Corpus", keywords: Mapping[Any, Evidence] | None = None) -> str:
        charts = []
        if self.tokens:
            sizes = Axis("vocabulary size", self.distinct_tokens, logarithmic=True)
            charts.append(
                line_chart("Coverage", sizes, Axis("share of tokens", 1, format=".0%"), {"": self.coverage_curve})
            )
            lengths = Axis("length in tokens", self.length_histogram[-1][1])
            texts = Axis("number of texts", max(count for *_, count in self.length_histogram))
            charts.append(bar_chart("Lengths", lengths, texts, self.length_histogram))
        cards = [table.to_html() for table in self.tables()]
        split = 3 if self.labels else 2
        largest = sorted((keywords or {}).items(), key=lambda pair: -self.labels.get(str(pair[0]), 0))[:_CHARTED_LABELS]
        words = [word_chart(f"Keywords of {shortened(label)}", found) for label, found in largest if found]
        return page.fragment(title, cards[:split], charts, cards[split:], words)

    def to_html(self, title: str = "Corpus", keywords: Mapping[Any, Evidence] | None = None) -> str:
        """A whole page that needs no other file. It charts `keywords`, as `lx.keywords` gives them for labels."""
        return page.page(title, self._repr_html_(title, keywords))


def inspect(
    texts: Texts,
    analyzer: Analyzer | None = None,
    *,
    labels: Iterable[Any] | None = None,
    model: Encoder | Vectorizer | WordVectors | Learner | None = None,
    top: int = 15,
    threads: int | None = None,
) -> Inspection:
    """Reads the texts once and reports on them. A Corpus brings its own labels.

    With a fitted `model`, texts are cut as it cuts them, and the report says which tokens it does not know.
    """
    if model is not None and analyzer is not None:
        raise InputError("A model brings its own analyzer. Pass only one of analyzer and model.")
    analyzer, known = (as_analyzer(analyzer), None) if model is None else _reader_of(model)
    threads, top = thread_count(threads), options.check_int("top", top)
    cut: Callable[[Any], Any] = iter
    if isinstance(front := getattr(model, "front_", model), Encoder) and model_of(front).bpe is not None:
        analyzer, cut = _AS_GIVEN, functools.partial(model_of(front).pieces, threads=threads)
    elif isinstance(model, WordVectors):
        cut = functools.partial(split_unspaced, model, analyzer=analyzer)
    rows: Iterable[Any]
    if isinstance(texts, Corpus) and labels is None:
        rows = texts_beside(reader_of(texts).batches(labels=True), labels := [])
    else:
        rows = open_texts(texts)
    fingerprints = array.array("q")
    pile: list[TokenCounts] = []
    parts = [np.zeros(0, np.int64)]
    for _, portion in iter_chunks(_fingerprinted(rows, fingerprints)):
        ((counts, ids),) = passes.count(cut(portion), [scheme_of(analyzer)], threads, keep=True)
        pile = append_tiered(pile, counts, len, TokenCounts.__add__)
        parts.append(np.diff(ids.take()[1]))
    counts, lengths = TokenCounts.merge(pile), np.sort(np.concatenate(parts))
    if not len(lengths):
        raise InputError("There are no texts to inspect: the corpus is empty.")
    listed = [] if labels is None else [None if is_missing(label) else label for label in labels]
    if labels is not None and len(listed) != len(lengths):
        raise InputError(f"There are {len(lengths):,} texts and {len(listed):,} labels. Pass one label for each text.")
    label_counts = _label_counts(listed)

    total, covered = int(lengths.sum()), np.cumsum(np.sort(counts.occurrences)[::-1])
    unknown = np.zeros(len(counts), bool) if known is None else known(counts, threads) < 0
    sizes = np.unique(np.geomspace(1, len(counts), 100).round().astype(int)).tolist() if total else []

    def commonest(eligible: Array) -> list[tuple[str, int]]:
        return counts.items(counts.most_frequent(counts.ids[eligible], top, threads))

    length_for = {percent: int(lengths[math.ceil(len(lengths) * percent / 100) - 1]) for percent in PERCENTS}
    return Inspection(
        rows=len(lengths),
        empty=len(lengths) - len(fingerprints),
        duplicates=len(fingerprints) - len(np.unique(fingerprints)),
        labels={} if set(label_counts) == {"(missing)"} else dict(label_counts.most_common()),
        tokens=total,
        distinct_tokens=len(counts),
        commonest=commonest(counts.occurrences > 0),
        vocabulary_for={
            percent: int(np.searchsorted(covered * 100, total * percent)) + (total > 0) for percent in PERCENTS
        },
        length_for=length_for,
        longest=int(lengths[-1]),
        unknown_share=None if known is None else int(counts.occurrences[unknown].sum()) / max(total, 1),
        commonest_unknown=commonest(unknown),
        coverage_curve=[(size, float(covered[size - 1] / total)) for size in sizes],
        length_histogram=_histogram(lengths, min(int(lengths[-1]), length_for[99] * 5 // 4)),
    )


def _label_counts(labels: list[Any]) -> Counter[str]:
    """Each label of a list counts."""
    flat = (one for label in alike(labels) for one in (label or [None] if isinstance(label, list) else [label]))
    counts = Counter(label if isinstance(label, int | float | None) else str(label) or None for label in flat)
    return Counter({"(missing)" if label is None else str(label): count for label, count in counts.items()})


def _fingerprinted(rows: Iterable[Any], fingerprints: "array.array[int]") -> Iterator[Any]:
    """Keeps a 64-bit hash of each text that is not empty, which is enough to count duplicates."""
    for row, item in enumerate(rows):
        text = read_row(item, row)
        if text and not (isinstance(text, str) and text.isspace()):
            fingerprints.append(hash(text if isinstance(text, str) else tuple(text)))
        yield text


def _histogram(lengths: Longs, reach: int) -> list[tuple[int, int, int]]:
    step = reach // 50 + 1
    counts = np.bincount(lengths // step, minlength=reach // step + 1)[: reach // step + 1]
    return [(at * step, (at + 1) * step, count) for at, count in enumerate(counts.tolist())]


def _reader_of(model: Any) -> tuple[Analyzer, Callable[[TokenCounts, int], Array]]:
    """How a model cuts texts, and its ids for counted tokens, or -1. Of several analyzers, the first."""
    if isinstance(model, Learner) and isinstance(fitted := model_of(model).predictor, LinearModel):
        return fitted.features.analyzers[0], fitted.features.ids_of
    model = model.front_ if isinstance(model, Learner) else model
    if isinstance(model, WordVectors):
        return model.analyzer, lambda counts, threads: np.fromiter(
            (row_of(model, token) for token in all_tokens(counts.table)), np.int32
        )
    if not isinstance(model, Encoder | Vectorizer):
        raise InputTypeError(
            "model must be an Encoder, Vectorizer, WordVectors, Classifier or Regressor, not "
            f"{options.short_repr(model)}."
        )
    if isinstance(model, Encoder):
        analyzer, known = model_of(model).params.analyzer, model.vocabulary_
    else:
        analyzer, known = model_of(model).blocks[0].analyzer, model_of(model).blocks[0].columns
    if not isinstance(known, Vocabulary):
        raise InputError("This model hashes its tokens, so none is unknown to it. Inspect without it.")
    return analyzer, lambda counts, threads: table_of(known).find_all(counts.table, threads)
