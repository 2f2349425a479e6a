"""The public face of the token rules."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any, Self, TypeVar

from lexarray.analysis.registry import Unit, is_unit, restored_unit, scheme_for
from lexarray.base import options
from lexarray.base.errors import InputTypeError, LexarrayError
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.state import Saved, State
from lexarray.base.types import Texts
from lexarray.words import passes, stemming, unifying
from lexarray.words.columns import is_missing
from lexarray.words.scheme import MAX_NGRAM, Scheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stop_lists import STOP_LISTS
from lexarray.words.token_counts import TokenCounts

_Kind = TypeVar("_Kind", bound="Analyzer")
REMOVABLE = ("punctuation", "digits", "html", "accents")
_OPTIONS = ("lower", "symbols", "remove", "unify", "stop_words", "min_length", "stem", "ngrams")


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Analyzer(Saved):
    """Cuts texts into tokens. Text is always NFC-normalised first.

    Args:
        unit: "word", "space" (as `str.split`), "char", "korean", a `Korean`, or a function from
            a cleaned text to its tokens.
        lower: make everything lower case.
        symbols: make each punctuation mark and emoji a token.
        remove: any of "punctuation", "digits", "html" and "accents".
        unify: which spellings count as one: by default "apostrophes", "dotted-i", "invisibles", "keycaps",
            "ligatures", "spaces" and "widths".
        stop_words: tokens to leave out, before n-grams are formed; or "english" or "korean", for a short list.
        min_length: leave out words of fewer characters, too.
        stem: one of Snowball's languages, such as "english". The words that are left become their stems.
        ngrams: the shortest and the longest run of tokens.

    >>> Analyzer(ngrams=(1, 2)).tokens(["The cat sat"])
    [['the', 'cat', 'sat', 'the cat', 'cat sat']]
    """

    _in_state = "unit", *_OPTIONS

    unit: Unit
    lower: bool
    symbols: bool
    remove: tuple[str, ...]
    unify: tuple[str, ...]
    stop_words: tuple[str, ...]
    min_length: int
    stem: str | None
    ngrams: tuple[int, int]

    def __init__(
        self,
        unit: Unit = "word",
        *,
        lower: bool = True,
        symbols: bool = False,
        remove: Iterable[str] = (),
        unify: Iterable[str] = unifying.RULES,
        stop_words: Iterable[str] = (),
        min_length: int = 1,
        stem: str | None = None,
        ngrams: tuple[int, int] = (1, 1),
    ) -> None:
        if isinstance(stop_words, str):
            if stop_words not in STOP_LISTS:
                raise InputTypeError(
                    f'stop_words must be a list of words, "english" or "korean", not {options.short_repr(stop_words)}.'
                )
            stop_words = STOP_LISTS[stop_words]
        vars(self).update(
            unit=str(unit) if isinstance(unit, str) else unit,
            lower=options.check_bool("lower", lower),
            symbols=options.check_bool("symbols", symbols),
            remove=_subset("remove", remove, REMOVABLE),
            unify=_subset("unify", unify, unifying.RULES),
            stop_words=tuple(
                sorted(set(options.check_strings("stop_words", () if stop_words is None else stop_words)))
            ),
            min_length=options.check_int("min_length", min_length),
            stem=None if stem is None else options.check_choice("stem", stem, stemming.languages()),
            ngrams=options.check_ngram_range("ngrams", ngrams, MAX_NGRAM),
        )
        vars(self)["_scheme"] = scheme_for(self.unit, self._options())

    def tokens(self, texts: Texts, *, threads: int | None = None) -> list[list[str]]:
        """The tokens of each text. N-grams follow the single tokens, shortest first."""
        return passes.tokens(texts, self._scheme, thread_count(threads))

    def __call__(self, text: str) -> list[str]:
        """The tokens of one text, as another library's `tokenizer=` or `analyzer=` needs them."""
        if not (isinstance(text, str) or is_missing(text)):
            raise InputTypeError(
                f"An analyzer is called with one text, not {options.short_repr(text)}. For many, use .tokens."
            )
        return passes.tokens([text], self._scheme, 1)[0]

    @cached_property
    def _scheme(self) -> Scheme:
        return self.replace()._scheme  # only an unchecked analyzer lacks it, and this checks

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OPTIONS}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        changed = type(self)(**self.get_params() | changes)
        is_checked = "_scheme" in vars(self)
        return with_stems(changed, self._scheme.stem_table) if is_checked and changed.stem == self.stem else changed

    def __repr__(self) -> str:
        default = Analyzer().get_params()
        changed = [
            f"{name}={options.short_repr(value)}"
            for name, value in self.get_params().items()
            if name != "unit" and value != default[name]
        ]
        return f"Analyzer({', '.join([repr(self.unit), *changed])})"

    def __sklearn_clone__(self) -> Self:
        return self

    def _state(self) -> State:
        state = State({"options": self._options()})
        state.put("unit", self._scheme.state())
        if self.stem is not None:
            state.put("stems", stem_table_of(self).state())
        return state

    def _restore(self, state: State) -> None:
        saved = state.part("options").pick(_OPTIONS)
        table = None if saved["stem"] is None else stemming.restored_table(state.part("stems"), saved["stem"])
        Analyzer.__init__(self, restored_unit(state.part("unit")), **saved)
        vars(self)["_scheme"] = with_stems(self, table)._scheme


def _subset(name: str, chosen: Iterable[str], allowed: tuple[str, ...]) -> tuple[str, ...]:
    items = options.check_strings(name, [chosen] if isinstance(chosen, str) else chosen)
    return tuple(sorted({options.check_choice(f"Each item of {name}", item, allowed) for item in items}))


def as_analyzer(value: Any, check: bool = True) -> Analyzer:
    """An `analyzer=` argument: None, an Analyzer, or anything that is a unit."""
    if value is None:
        return _DEFAULT
    if isinstance(value, Analyzer):
        return value if "_scheme" in vars(value) or not check else value.replace()
    if is_unit(value):
        return Analyzer(value)
    raise InputTypeError(f'analyzer must be an Analyzer, such as lx.Analyzer("char"), not {options.short_repr(value)}.')


def scheme_of(analyzer: Analyzer) -> Scheme:
    return analyzer._scheme


def stem_table_of(analyzer: Analyzer) -> StemTable:
    return analyzer._scheme.stem_table or stemming.unrecorded()


def with_stems(analyzer: _Kind, table: StemTable | None) -> _Kind:
    """A copy for a fitted model. It gives the words of `table` their stems, whichever PyStemmer is installed."""
    if table is None:
        return analyzer
    copied = copy.copy(analyzer)
    vars(copied)["_scheme"] = dataclasses.replace(analyzer._scheme, stem_table=table)
    return copied


def with_counted_stems(analyzer: Analyzer, counts: TokenCounts) -> Analyzer:
    return with_stems(analyzer, counts.stems) if counts.n_texts else analyzer


def with_more_stems(analyzer: Analyzer, table: StemTable | None) -> Analyzer:
    """For a model that continues to learn."""
    return with_stems(analyzer, table and StemTable.merged([stem_table_of(analyzer), table]))


def preserving(analyzer: Analyzer, tokens: Iterable[str]) -> Analyzer:
    """For a vocabulary that was made elsewhere: a copy without the `unify` rules that would alter one of its tokens."""
    rules = unifying.sparing(analyzer.unify, tokens) if analyzer.unify else ()
    return analyzer if rules == analyzer.unify else analyzer.replace(unify=rules)


def replace_unchecked(analyzer: Analyzer, changes: dict[str, Any]) -> Analyzer:
    """As `replace`, but a wrong value raises only on use, so that it fails one candidate of a grid search alone."""
    settings = analyzer.get_params()
    for name in changes:
        options.check_choice("An option of Analyzer", name, settings)
    try:
        return analyzer.replace(**changes)
    except LexarrayError:
        unchecked = type(analyzer).__new__(type(analyzer))
        vars(unchecked).update(settings | changes)
        return unchecked


def as_option(value: Any) -> Any:
    """An `analyzer=` argument, to pickle beside a fitted model. The model has the stems, so this warns of none."""
    if isinstance(value, list | tuple):
        return type(value)(map(as_option, value))
    has_stems = isinstance(value, Analyzer) and value.stem is not None
    return with_stems(value, StemTable(frozenset([stemming.version()]))) if has_stems else value


_DEFAULT = Analyzer()
