"""The public face of the token rules."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from lexarray.analysis.auto_scheme import AutoScheme
from lexarray.analysis.registry import DEFAULT_KOREAN, Unit, is_unit, restore_unit, scheme_for
from lexarray.base import options
from lexarray.base.errors import InputTypeError, LexarrayError
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.state import Saved, State, to_state
from lexarray.base.types import Texts
from lexarray.korean import options as korean_options
from lexarray.korean.tagger import Korean
from lexarray.words import passes, stemming, unifying
from lexarray.words.columns import is_missing
from lexarray.words.scheme import MAX_NGRAM, Scheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stop_lists import STOP_LISTS
from lexarray.words.token_counts import TokenCounts

_AnalyzerType = TypeVar("_AnalyzerType", bound="Analyzer")
REMOVABLE = ("punctuation", "digits", "html", "accents")
_OPTIONS = ("lower", "symbols", "remove", "unify", "stop_words", "min_length", "stem", "ngrams")


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Analyzer(Saved):
    """Cuts texts into tokens. Text is always NFC-normalised first.

    Args:
        unit: "word", "space" (as `str.split`), "char", "korean", a `Korean`, or a function from a cleaned text to its
            tokens. "auto" decides word by word: Hangul gives morphemes, scripts without spaces (Han, kana, Thai and
            the like) give characters, and the rest gives words.
        lower: make everything lower case.
        symbols: make each punctuation mark and emoji a token.
        remove: any of "punctuation", "digits", "html" and "accents".
        unify: which spellings count as one: by default "apostrophes", "dotted-i", "invisibles", "keycaps",
            "ligatures", "spaces" and "widths".
        stop_words: tokens to leave out, before n-grams are formed; or "english" or "korean", for a short list.
        min_length: leave out words of fewer characters, too.
        stem: one of Snowball's languages, such as "english". The words that are left become their stems.
        ngrams: the shortest and the longest run of tokens.
        korean: for "auto", the options for Hangul words. By default `Korean(engine="native")`.
        char_bigrams: for "auto", whether scripts without spaces also give each pair of neighbouring characters. Those
            with an alphabet, such as Thai, then give only the pairs.

    >>> Analyzer(ngrams=(1, 2)).tokens(["The cat sat"])
    [['the', 'cat', 'sat', 'the cat', 'cat sat']]
    """

    _in_state = "unit", "korean", "char_bigrams", *_OPTIONS

    unit: Unit
    lower: bool
    symbols: bool
    remove: tuple[str, ...]
    unify: tuple[str, ...]
    stop_words: tuple[str, ...]
    min_length: int
    stem: str | None
    ngrams: tuple[int, int]
    korean: Korean | None
    char_bigrams: bool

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
        korean: Korean | None = None,
        char_bigrams: bool = False,
    ) -> None:
        if korean is not None and not (isinstance(korean, Korean) and korean.engine == "native"):
            raise InputTypeError(f'korean must be like lx.Korean(engine="native"), not {options.short_repr(korean)}.')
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
            korean=None if korean == DEFAULT_KOREAN else korean,
            char_bigrams=options.check_bool("char_bigrams", char_bigrams),
        )
        vars(self)["_scheme"] = scheme_for(
            self.unit, self._options() | {"korean": korean, "char_bigrams": self.char_bigrams}
        )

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
        if isinstance(self._scheme, AutoScheme):  # even the default one, which names the version of its model
            state.put("korean", self._scheme.korean)
            state.settings["char_bigrams"] = self.char_bigrams
        if self.stem is not None:
            state.put("stems", stem_table_of(self).state())
        return state

    def _restore(self, state: State) -> None:
        saved = state.part("options").pick(_OPTIONS)
        if "korean" in state:
            saved |= {"korean": state.restore("korean", Korean), "char_bigrams": state.get("char_bigrams")}
        table = None if saved["stem"] is None else stemming.restore_table(state.part("stems"), saved["stem"])
        Analyzer.__init__(self, restore_unit(state.part("unit")), **saved)
        vars(self)["_scheme"] = with_stems(self, table)._scheme


def _subset(name: str, chosen: Iterable[str], allowed: tuple[str, ...]) -> tuple[str, ...]:
    items = options.check_strings(name, [chosen] if isinstance(chosen, str) else chosen)
    return tuple(sorted({options.check_choice(f"Each item of {name}", item, allowed) for item in items}))


def as_analyzer(value: Any, default: Analyzer | None = None, check: bool = True) -> Analyzer:
    """An `analyzer=` argument: an Analyzer, a unit, None for the `default`, or a dict of changes to the default."""
    default = default or WORDS
    if value is None:
        return default
    if isinstance(value, Mapping):
        changes = {
            options.check_choice("An option of Analyzer", name, default.get_params()): value[name] for name in value
        }
        if isinstance(changes.get("korean"), Mapping):
            korean = to_state(default.korean or DEFAULT_KOREAN).pick(korean_options.OPTIONS)
            changes["korean"] = Korean(**korean | changes["korean"])
        return default.replace(**changes)
    if isinstance(value, Analyzer):
        return value if "_scheme" in vars(value) or not check else value.replace()
    if is_unit(value):
        return Analyzer(value)
    raise InputTypeError(f'analyzer must be an Analyzer, such as lx.Analyzer("char"), not {options.short_repr(value)}.')


def scheme_of(analyzer: Analyzer) -> Scheme:
    return analyzer._scheme


def stem_table_of(analyzer: Analyzer) -> StemTable:
    return analyzer._scheme.stem_table or stemming.incomplete_table()


def with_stems(analyzer: _AnalyzerType, table: StemTable | None) -> _AnalyzerType:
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
    rules = unifying.rules_preserving(analyzer.unify, tokens) if analyzer.unify else ()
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


WORDS, AUTO = Analyzer(), Analyzer("auto")
