"""lx.Analyzer: the public interface to the tokenization rules."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias, TypeVar

import Stemmer

from lexarray.analysis.auto_scheme import AutoScheme
from lexarray.base.errors import InputError, InputTypeError, LexarrayError
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.options import check_bool, check_choice, check_int, check_ngram_range, check_strings, short_repr
from lexarray.base.state import Saved, State, from_state, to_state
from lexarray.base.types import Texts
from lexarray.korean import options as korean_options
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tagger import ENGINE_SCHEMES, Korean
from lexarray.subwords.scheme import SubwordScheme
from lexarray.words import folding, passes, stemming
from lexarray.words.columns import is_missing
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme
from lexarray.words.scheme import MAX_NGRAM, Scheme, TokenizeFunction
from lexarray.words.standard_scheme import StandardScheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stop_lists import STOP_LISTS
from lexarray.words.token_counts import TokenCounts

_AnalyzerType = TypeVar("_AnalyzerType", bound="Analyzer")
Unit: TypeAlias = str | Korean | TokenizeFunction | Scheme

UNITS = ("word", "space", "char", "korean", "auto")
_SCHEME_TYPES = StandardScheme, AutoScheme, KoreanScheme, KerasScheme, SklearnScheme, SubwordScheme
_SCHEMES = {scheme.name: scheme for scheme in _SCHEME_TYPES}
DEFAULT_KOREAN = Korean()
REMOVABLE = ("punctuation", "digits", "html", "accents")
_OPTIONS = ("lower", "symbols", "remove", "unify", "stop_words", "min_length", "stem", "ngrams")


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Analyzer(Saved):
    """Tokenizes texts. Text is always normalized to NFC first.

    Args:
        unit: What a token is: "word", "space" (like `str.split`), "char", "korean", a `Korean`, or a function from a
            normalized text to its tokens. "auto" decides for each word by its script: Hangul gives morphemes, scripts
            without spaces (such as Han, kana and Thai) give characters, and all others give words.
        lower: Whether to lowercase the text.
        symbols: Whether each punctuation mark and emoji is a token.
        remove: What to remove from the text: any of "punctuation", "digits", "html" and "accents".
        unify: Which look-alike characters are folded to one form. By default all of "apostrophes", "dotted-i",
            "invisibles", "keycaps", "ligatures", "spaces" and "widths".
        stop_words: Tokens to drop before n-grams are formed; or "english" or "korean", for a short built-in list.
        min_length: Words with fewer characters are dropped, like stop words.
        stem: A Snowball language, such as "english". The remaining words are replaced with their stems.
        ngrams: The minimum and maximum number of tokens in an n-gram.
        korean: For "auto", the options for Hangul words. By default `Korean()`.
        char_bigrams: For "auto", whether scripts without spaces also give each pair of adjacent characters.
            Alphabetic ones, such as Thai, then give only the pairs.

    Raises:
        InputError: If an option has an invalid value, or does not apply to the unit.
        InputTypeError: If an option has the wrong type.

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
        unify: Iterable[str] = folding.RULES,
        stop_words: Iterable[str] = (),
        min_length: int = 1,
        stem: str | None = None,
        ngrams: tuple[int, int] = (1, 1),
        korean: Korean | None = None,
        char_bigrams: bool = False,
    ) -> None:
        if korean is not None and not (isinstance(korean, Korean) and korean.engine == "native"):
            raise InputTypeError(f'korean must be an lx.Korean with engine="native", not {short_repr(korean)}.')
        if isinstance(stop_words, str) and stop_words not in STOP_LISTS:
            given = short_repr(stop_words)
            raise InputTypeError(f'stop_words must be a list of words, "english" or "korean", not {given}.')
        stop_words = STOP_LISTS[stop_words] if isinstance(stop_words, str) else stop_words
        vars(self).update(
            unit=str(unit) if isinstance(unit, str) else unit,
            lower=check_bool("lower", lower),
            symbols=check_bool("symbols", symbols),
            remove=_subset("remove", remove, REMOVABLE),
            unify=_subset("unify", unify, folding.RULES),
            stop_words=tuple(sorted(set(check_strings("stop_words", () if stop_words is None else stop_words)))),
            min_length=check_int("min_length", min_length),
            stem=None if stem is None else check_choice("stem", stem, Stemmer.algorithms()),
            ngrams=check_ngram_range("ngrams", ngrams, MAX_NGRAM),
            korean=None if korean == DEFAULT_KOREAN else korean,
            char_bigrams=check_bool("char_bigrams", char_bigrams),
        )
        vars(self)["_scheme"] = _scheme_for(self.unit, korean, self.char_bigrams, **self._options())

    def tokens(self, texts: Texts, *, threads: int | None = None) -> list[list[str]]:
        """Tokenizes many texts.

        Args:
            texts: An iterable or a column of strings or of token lists. A missing value counts as an empty text.
            threads: How many threads to use. By default, one for each available core.

        Returns:
            The tokens of each text. N-grams follow the single tokens, shortest first.
        """
        return passes.tokens(texts, self._scheme, thread_count(threads))

    def __call__(self, text: str) -> list[str]:
        """Tokenizes one text, so that an Analyzer can be another library's `tokenizer=` or `analyzer=`.

        Args:
            text: The text. A missing value counts as an empty text.

        Returns:
            Its tokens.

        Raises:
            InputTypeError: If `text` is not a string.
        """
        if not (isinstance(text, str) or is_missing(text)):
            raise InputTypeError(f"An analyzer is called with one text, not {short_repr(text)}. For many, use .tokens.")
        return passes.tokens([text], self._scheme, 1)[0]

    @cached_property
    def _scheme(self) -> Scheme:
        return self.replace()._scheme  # reached only after `replace_unchecked`; `replace` checks the options

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OPTIONS}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the options, as a scikit-learn estimator does.

        Args:
            deep: Ignored. It is accepted for scikit-learn.

        Returns:
            The value of each option, by name.
        """
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        """Makes a copy with some options changed.

        Args:
            **changes: New values for any of the constructor's options.

        Returns:
            The new Analyzer.
        """
        changed = type(self)(**self.get_params() | changes)
        is_checked = "_scheme" in vars(self)
        return with_stems(changed, self._scheme.stem_table) if is_checked and changed.stem == self.stem else changed

    def __repr__(self) -> str:
        changed = [
            name for name in self.get_params() if name != "unit" and getattr(self, name) != getattr(WORD_ANALYZER, name)
        ]
        arguments = [repr(self.unit), *(f"{name}={short_repr(getattr(self, name))}" for name in changed)]
        return f"Analyzer({', '.join(arguments)})"

    def __sklearn_clone__(self) -> Self:
        return self

    def _state(self) -> State:
        state = State({"options": self._options()})
        state.put("unit", self._scheme.state())
        if isinstance(self._scheme, AutoScheme):  # save even the default Korean, which records its model's version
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
        Analyzer.__init__(self, _restore_unit(state.part("unit")), **saved)
        vars(self)["_scheme"] = with_stems(self, table)._scheme


def _scheme_for(unit: Any, korean: Korean | None, char_bigrams: bool, **shared: Any) -> Scheme:
    """Builds the scheme for a unit. `shared` has the Analyzer's options that every scheme takes."""
    if isinstance(unit, str) and unit == "auto":
        return AutoScheme(unit=unit, korean=korean or DEFAULT_KOREAN, char_bigrams=char_bigrams, **shared)
    if korean is not None or char_bigrams:
        raise InputError('korean and char_bigrams apply only to the unit "auto". Remove them, or use that unit.')
    if isinstance(unit, Scheme):
        return dataclasses.replace(unit, **shared)
    if callable(unit):
        return StandardScheme(unit=unit, function=unit, **shared)
    if isinstance(unit, Korean) or check_choice("unit (unless it is a function)", unit, UNITS) == "korean":
        korean = unit if isinstance(unit, Korean) else Korean()
        return ENGINE_SCHEMES[korean.engine](unit=unit, korean=korean, **shared)
    return StandardScheme(unit=unit, **shared)


def _restore_unit(state: State) -> Any:
    """Returns the unit whose scheme saved this state."""
    if (name := check_choice("scheme", state.get("scheme"), _SCHEMES)) != KoreanScheme.name:
        return _SCHEMES[name].restore_unit(state)
    korean = from_state(Korean, state)
    return "korean" if state.get("unit") == "korean" and korean == Korean() else korean


def _subset(name: str, chosen: Iterable[str], allowed: tuple[str, ...]) -> tuple[str, ...]:
    items = check_strings(name, [chosen] if isinstance(chosen, str) else chosen)
    return tuple(sorted({check_choice(f"Each item of {name}", item, allowed) for item in items}))


def as_analyzer(value: Any, default: Analyzer | None = None, check: bool = True) -> Analyzer:
    """Resolves an `analyzer=` argument: an Analyzer, a unit, None for `default`, or a dict of changes to it."""
    default = default or WORD_ANALYZER
    if value is None:
        return default
    if isinstance(value, Mapping):
        changes = {check_choice("An option of Analyzer", name, default.get_params()): value[name] for name in value}
        if isinstance(changes.get("korean"), Mapping):
            korean = to_state(default.korean or DEFAULT_KOREAN).pick(korean_options.OPTIONS)
            changes["korean"] = Korean(**korean | changes["korean"])
        return default.replace(**changes)
    if isinstance(value, Analyzer):
        return value if "_scheme" in vars(value) or not check else value.replace()
    if isinstance(value, str | Korean | Scheme) or callable(value):
        return Analyzer(value)
    raise InputTypeError(f'analyzer must be an Analyzer, such as lx.Analyzer("char"), not {short_repr(value)}.')


def scheme_of(analyzer: Analyzer) -> Scheme:
    return analyzer._scheme


def stem_table_of(analyzer: Analyzer) -> StemTable:
    return analyzer._scheme.stem_table or stemming.incomplete_table()


def with_stems(analyzer: _AnalyzerType, table: StemTable | None) -> _AnalyzerType:
    """Returns a copy for a fitted model. Words in `table` keep their stems, whichever PyStemmer is installed."""
    if table is None:
        return analyzer
    copied = copy.copy(analyzer)
    vars(copied)["_scheme"] = dataclasses.replace(analyzer._scheme, stem_table=table)
    return copied


def with_counted_stems(analyzer: Analyzer, counts: TokenCounts) -> Analyzer:
    return with_stems(analyzer, counts.stems) if counts.n_texts else analyzer


def with_more_stems(analyzer: Analyzer, table: StemTable | None) -> Analyzer:
    """Returns a copy with the stems of `table` added, for a model that continues training."""
    return with_stems(analyzer, table and StemTable.merged([stem_table_of(analyzer), table]))


def preserving_tokens(analyzer: Analyzer, tokens: Iterable[str]) -> Analyzer:
    """Returns a copy without the `unify` rules that would change a token of an externally built vocabulary."""
    rules = folding.rules_preserving(analyzer.unify, tokens) if analyzer.unify else ()
    return analyzer if rules == analyzer.unify else analyzer.replace(unify=rules)


def replace_unchecked(analyzer: Analyzer, changes: dict[str, Any]) -> Analyzer:
    """Like `replace`, but an invalid value raises on first use, so that it fails just one grid-search candidate."""
    for name in changes:
        check_choice("An option of Analyzer", name, analyzer.get_params())
    try:
        return analyzer.replace(**changes)
    except LexarrayError:
        unchecked = type(analyzer).__new__(type(analyzer))
        vars(unchecked).update(analyzer.get_params() | changes)
        return unchecked


def without_stems(value: Any) -> Any:
    """Strips the stems from an `analyzer=` option for a pickle. The model has them, and warns about their version."""
    if isinstance(value, list | tuple):
        return type(value)(map(without_stems, value))
    has_stems = isinstance(value, Analyzer) and value.stem is not None
    return with_stems(value, StemTable(frozenset([stemming.version()]))) if has_stems else value


WORD_ANALYZER, AUTO_ANALYZER = Analyzer(), Analyzer("auto")
