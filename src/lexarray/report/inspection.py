"""lx.inspect: the statistics from which to choose a vocabulary size and a padding length."""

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
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_int, short_repr
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Array, Longs, Texts
from lexarray.classify.learner import Learner
from lexarray.files.cells import unify_labels
from lexarray.files.corpus import Corpus, reader_of, texts_collecting_labels
from lexarray.korean.tagger import Korean
from lexarray.report import page
from lexarray.report.charts import Axis, bar_chart, line_chart, word_chart
from lexarray.report.tables import Table, shorten, show_spaces, to_text
from lexarray.subwords.scheme import SubwordScheme
from lexarray.vectors.word_vectors import WordVectors, row_of, split_unspaced
from lexarray.words import packing, passes
from lexarray.words.columns import is_missing, iter_chunks, open_texts, read_row
from lexarray.words.compatible_schemes import KerasScheme
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of

PERCENTS = (90, 95, 99)
_MAX_LABELS = 100  # the most labels whose keywords are charted
_PASS_THROUGH = Analyzer(KerasScheme(), lower=False, unify=())  # leaves the tokens of a token list as they are
_UNIT_NAMES = {"word": "words", "space": "space-separated words", "char": "characters", "korean": "morphemes"}


@dataclasses.dataclass(frozen=True, repr=False)
class Inspection:
    """The report of `lx.inspect`. It prints as tables, and a notebook also shows its charts.

    Attributes:
        rows: the number of texts.
        empty: the number of texts that are missing, empty or only white space.
        duplicates: the number of non-empty texts that repeat an earlier one exactly.
        labels: the number of texts with each label, most frequent first.
        tokens: the total number of tokens.
        distinct_tokens: the number of different tokens.
        commonest: the most frequent tokens, with their counts.
        vocabulary_for: the vocabulary sizes that cover 90, 95 and 99 percent of the tokens, by percent.
        length_for: the lengths that 90, 95 and 99 percent of the texts do not exceed, by percent.
        longest: the length of the longest text.
        unknown_share: the fraction of the tokens that the model does not know, or None without a model.
        commonest_unknown: the most frequent of those tokens, with their counts.
        coverage_curve: pairs of a vocabulary size and the fraction of the tokens that it covers.
        length_histogram: bins of (start, exclusive end, number of texts). The longest 1% of texts may be omitted.
        unit: what the figures above count as a token, such as "words", "morphemes" or "subwords".
        auto_length_for: like `length_for`, but with `Analyzer("auto")`, which the neural models use. It splits Korean
            into morphemes, which about doubles the lengths. None if it gives the same lengths, or if an analyzer or a
            model was passed.
    """

    rows: int
    empty: int
    duplicates: int
    labels: dict[str, int]
    tokens: int
    distinct_tokens: int
    commonest: list[tuple[str, int]]
    vocabulary_for: dict[int, int]
    length_for: dict[int, int]
    longest: int
    unknown_share: float | None
    commonest_unknown: list[tuple[str, int]]
    coverage_curve: list[tuple[int, float]]
    length_histogram: list[tuple[int, int, int]]
    # Pickles of 0.2.0 and earlier lack these two, and so read the defaults.
    unit: str | None = None
    auto_length_for: dict[int, int] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Converts the report for `json.dumps`.

        Returns:
            A copy of the attributes, by name.
        """
        return {name: value for name, value in dataclasses.asdict(self).items() if name in vars(self)}

    def tables(self) -> list[Table]:
        """Arranges the report as it is printed.

        Returns:
            The tables that have any rows. A Rich console can print them.
        """
        summary = [
            ("rows", self.rows),
            ("empty texts", self.empty),
            ("duplicate texts", self.duplicates),
            ("unit of tokens", self.unit),
            ("tokens", self.tokens),
            ("distinct tokens", self.distinct_tokens),
            ("longest text, in tokens", self.longest),
            ("tokens unknown to the model", None if self.unknown_share is None else f"{self.unknown_share:.2%}"),
        ]
        columns = {"of tokens: vocabulary": self.vocabulary_for, "of texts: length": self.length_for}
        if self.auto_length_for:
            columns['length with unit "auto" (neural models)'] = self.auto_length_for
        sizes = [(f"{percent}%", *(column[percent] for column in columns.values())) for percent in PERCENTS]
        labels = [(label, count, f"{count / self.rows:.1%}") for label, count in list(self.labels.items())[:20]]
        tables = [
            Table("Corpus", ("", ""), [(name, value) for name, value in summary if value is not None]),
            Table("Sizes to choose" + (f", in {self.unit}" if self.unit else ""), ("to cover", *columns), sizes),
            Table(f"Labels ({len(self.labels):,})", ("label", "texts", "share"), labels),
        ]
        for title, counts in ("Commonest tokens", self.commonest), ("Commonest unknown tokens", self.commonest_unknown):
            tables.append(Table(title, ("token", "count"), [(show_spaces(token), count) for token, count in counts]))
        return [table for table in tables if table.rows]

    def __repr__(self) -> str:
        return to_text(self.tables())

    def _repr_html_(self, title: str = "Corpus", keywords: Mapping[Any, list[tuple[str, float]]] | None = None) -> str:
        charts = []
        if self.tokens:
            sizes = Axis("vocabulary size", self.distinct_tokens, logarithmic=True)
            coverage = Axis("fraction of tokens", 1, format=".0%")
            charts.append(line_chart("Coverage", sizes, coverage, {"": self.coverage_curve}))
            lengths = Axis(f"length in {self.unit or 'tokens'}", self.length_histogram[-1][1])
            texts = Axis("number of texts", max(count for *_, count in self.length_histogram))
            charts.append(bar_chart("Lengths", lengths, texts, self.length_histogram))
        cards = [table.to_html() for table in self.tables()]
        n_above_charts = 3 if self.labels else 2
        largest = sorted((keywords or {}).items(), key=lambda item: -self.labels.get(str(item[0]), 0))[:_MAX_LABELS]
        words = [word_chart(f"Keywords of {shorten(label)}", weights) for label, weights in largest if weights]
        return page.fragment(title, cards[:n_above_charts], charts, cards[n_above_charts:], words)

    def to_html(self, title: str = "Corpus", keywords: Mapping[Any, list[tuple[str, float]]] | None = None) -> str:
        """Renders the report with its charts.

        Args:
            title: the title of the page.
            keywords: each label's keywords, from `lx.keywords(texts, labels)`, to add as bar charts.

        Returns:
            A complete HTML page that needs no other file.
        """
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
    """Reads the texts once, and reports their statistics and the vocabulary size and padding length that they need.

    Args:
        texts: the texts, or token lists.
        analyzer: how to tokenize. The default is words, and a dict changes options of that default. With None or a
            dict, the report also has the lengths with `Analyzer("auto")` if they differ, as they do for Korean.
        labels: a label, or a list of labels, for each text. By default those of `texts`, if it is a Corpus.
        model: a fitted model. Its analyzer tokenizes the texts, and the report lists the tokens that it does not know.
        top: the number of most frequent tokens to list.
        threads: the number of threads. By default, one for each core.

    Returns:
        The report.

    Raises:
        InputError: if there are no texts, the numbers of texts and labels differ, both `analyzer` and `model` are
            given, or the model hashes its tokens.
    """
    if model is not None and analyzer is not None:
        raise InputError("model cannot be combined with analyzer, since a model has its own. Remove one of them.")
    is_default = model is None and isinstance(analyzer, Mapping | None)
    analyzer, look_up = (as_analyzer(analyzer), None) if model is None else _analyzer_and_lookup(model)
    threads = thread_count(threads)
    top = check_int("top", top)
    pre_tokenize: Callable[[Any], Any] | None = None
    if isinstance(encoder := getattr(model, "front_", model), Encoder) and model_of(encoder).bpe is not None:
        analyzer = _PASS_THROUGH
        pre_tokenize = functools.partial(model_of(encoder).pieces, threads=threads)
    elif isinstance(model, WordVectors):
        pre_tokenize = functools.partial(split_unspaced, model, analyzer=analyzer)
    schemes = [scheme_of(analyzer)]
    if is_default and analyzer.unit == "word":
        schemes.append(scheme_of(analyzer.replace(unit="auto")))
    if isinstance(texts, Corpus) and labels is None:
        labels = []
        texts = texts_collecting_labels(reader_of(texts).batches(labels=True), labels)

    hashes = array.array("q")
    partial_counts: list[TokenCounts] = []
    chunk_lengths = []  # for each chunk, a row of its texts' lengths under each scheme
    for _, chunk in iter_chunks(_recording_hashes(open_texts(texts), hashes)):
        results = passes.count(pre_tokenize(chunk) if pre_tokenize else chunk, schemes, threads, keep=True)
        partial_counts = append_tiered(partial_counts, results[0][0], len, TokenCounts.__add__)
        chunk_lengths.append([np.diff(ids.take()[1]) for _, ids in results])
    if not chunk_lengths:
        raise InputError("There are no texts to inspect: the corpus is empty.")
    counts = TokenCounts.merge(partial_counts)
    all_lengths = np.sort(np.hstack(chunk_lengths))
    lengths = all_lengths[0]
    length_for, auto_length_for = _length_percentiles(lengths), _length_percentiles(all_lengths[-1])
    total = int(lengths.sum())
    covered = np.cumsum(np.sort(counts.occurrences)[::-1])
    is_unknown = np.zeros(len(counts), bool) if look_up is None else look_up(counts, threads) < 0
    sizes = np.unique(np.geomspace(1, len(counts), 100).round().astype(int)).tolist() if total else []

    def most_frequent(mask: Array) -> list[tuple[str, int]]:
        return counts.items(counts.most_frequent(counts.ids[mask], top, threads))

    return Inspection(
        rows=len(lengths),
        empty=len(lengths) - len(hashes),
        duplicates=len(hashes) - len(np.unique(hashes)),
        labels={} if labels is None else _count_labels(labels, len(lengths)),
        tokens=total,
        distinct_tokens=len(counts),
        commonest=most_frequent(counts.occurrences > 0),
        vocabulary_for={p: int(np.searchsorted(covered * 100, total * p)) + 1 if total else 0 for p in PERCENTS},
        length_for=length_for,
        longest=int(lengths[-1]),
        unknown_share=None if look_up is None else int(counts.occurrences[is_unknown].sum()) / max(total, 1),
        commonest_unknown=most_frequent(is_unknown),
        coverage_curve=[(size, float(covered[size - 1] / total)) for size in sizes],
        length_histogram=_histogram(lengths, min(int(lengths[-1]), length_for[99] * 5 // 4)),
        unit=_describe_unit(analyzer),
        auto_length_for=None if auto_length_for == length_for else auto_length_for,
    )


def _length_percentiles(sorted_lengths: Longs) -> dict[int, int]:
    return {percent: int(sorted_lengths[math.ceil(len(sorted_lengths) * percent / 100) - 1]) for percent in PERCENTS}


def _describe_unit(analyzer: Analyzer) -> str:
    if analyzer is _PASS_THROUGH or isinstance(analyzer.unit, SubwordScheme):
        return "subwords"
    unit = "korean" if isinstance(analyzer.unit, Korean) else str(analyzer.unit)
    name = "words, morphemes or characters" if unit == "auto" else _UNIT_NAMES.get(unit, "custom tokens")
    return name if analyzer.ngrams == (1, 1) else "n-grams ({}-{}) of {}".format(*analyzer.ngrams, name)


def _count_labels(labels: Iterable[Any], n_texts: int) -> dict[str, int]:
    """The number of texts with each label, or nothing if all are missing. A text may have a list of labels."""
    labels = [None if is_missing(label) else label for label in labels]
    if len(labels) != n_texts:
        raise InputError(f"There are {n_texts:,} texts and {len(labels):,} labels. Pass one label for each text.")
    flat = (
        label for entry in unify_labels(labels) for label in (entry or [None] if isinstance(entry, list) else [entry])
    )
    counts = Counter(label if isinstance(label, int | float | None) else str(label) or None for label in flat)
    named = {"(missing)" if label is None else str(label): count for label, count in counts.most_common()}
    return {} if set(named) == {"(missing)"} else named


def _recording_hashes(rows: Iterable[Any], hashes: "array.array[int]") -> Iterator[Any]:
    """Yields the texts, and appends a 64-bit hash of each that is not empty. That is enough to count duplicates."""
    for row, item in enumerate(rows):
        text = read_row(item, row)
        if text and not (isinstance(text, str) and text.isspace()):
            hashes.append(hash(text if isinstance(text, str) else tuple(text)))
        yield text


def _histogram(lengths: Longs, max_length: int) -> list[tuple[int, int, int]]:
    width = max_length // 50 + 1
    n_bins = max_length // width + 1
    counts = np.bincount(lengths // width, minlength=n_bins)[:n_bins]
    return [(index * width, (index + 1) * width, count) for index, count in enumerate(counts.tolist())]


def _analyzer_and_lookup(model: Any) -> tuple[Analyzer, Callable[[TokenCounts, int], Array]]:
    """A model's first analyzer, and a function that gives the model's id of each counted token, or -1."""
    if isinstance(model, Learner) and (lookup := model_of(model).predictor.token_lookup()):
        return lookup
    model = model.front_ if isinstance(model, Learner) else model
    if isinstance(model, WordVectors):
        find = functools.partial(row_of, model)
        return model.analyzer, lambda counts, _: np.fromiter(map(find, packing.all_tokens(counts.table)), np.int32)
    if isinstance(model, Encoder):
        analyzer, vocabulary = model_of(model).params.analyzer, model.vocabulary_
    elif isinstance(model, Vectorizer):
        analyzer, vocabulary = model_of(model).blocks[0].analyzer, model_of(model).blocks[0].columns
    else:
        expected = "an Encoder, Vectorizer, WordVectors, Classifier or Regressor"
        raise InputTypeError(f"model must be {expected}, not {short_repr(model)}.")
    if not isinstance(vocabulary, Vocabulary):
        raise InputError("This model hashes its tokens, so none is unknown to it. Inspect the texts without it.")
    return analyzer, lambda counts, threads: table_of(vocabulary).find_all(counts.table, threads)
