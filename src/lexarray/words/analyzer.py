"""The public face of the token rules."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

from lexarray.base import options
from lexarray.base.machine import thread_count
from lexarray.base.types import Texts
from lexarray.words.korean import Korean, KoreanScheme
from lexarray.words.native_scheme import NativeScheme
from lexarray.words.peer_schemes import KerasScheme, SklearnScheme
from lexarray.words.scanner import MAX_NGRAM, Scanner
from lexarray.words.scheme import Cut, Scheme, Split
from lexarray.words.storage import CannotLoadError, State

Unit: TypeAlias = str | Korean | Split | KerasScheme | SklearnScheme

UNITS = ("word", "space", "char", "korean")
REMOVABLE = ("punctuation", "digits", "html", "accents")
_PEERS: dict[str, type[KerasScheme | SklearnScheme]] = {"keras": KerasScheme, "sklearn": SklearnScheme}


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Analyzer:
    """Cuts texts into tokens. Text is always NFC-normalised first.

    Args:
        unit: "word", "space" (as `str.split`), "char", "korean", a `Korean`, or a function from
            a cleaned text to its tokens.
        lower: make everything lower case.
        symbols: make each punctuation mark and emoji a token.
        remove: any of "punctuation", "digits", "html" and "accents".
        stop_words: tokens to leave out, before n-grams are formed.
        ngrams: the shortest and the longest run of tokens.

    >>> Analyzer(ngrams=(1, 2)).tokens(["The cat sat"])
    [['the', 'cat', 'sat', 'the cat', 'cat sat']]
    """

    unit: Unit
    lower: bool
    symbols: bool
    remove: tuple[str, ...]
    stop_words: tuple[str, ...]
    ngrams: tuple[int, int]

    def __init__(
        self,
        unit: Unit = "word",
        *,
        lower: bool = True,
        symbols: bool = False,
        remove: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        ngrams: tuple[int, int] = (1, 1),
    ) -> None:
        if not (isinstance(unit, Korean | KerasScheme | SklearnScheme) or callable(unit)):
            unit = options.choice("unit (unless it is a function)", unit, UNITS)
        removed = options.strings("remove", [remove] if isinstance(remove, str) else remove)
        if isinstance(stop_words, str):
            raise TypeError(
                f"stop_words must be a list of words, not {options.shown(stop_words)}. No lists are built in; "
                "one for English is sklearn.feature_extraction.text.ENGLISH_STOP_WORDS."
            )
        vars(self).update(
            unit=unit,
            lower=options.flag("lower", lower),
            symbols=options.flag("symbols", symbols),
            remove=tuple(sorted({options.choice("Each item of remove", item, REMOVABLE) for item in removed})),
            stop_words=tuple(sorted(set(options.strings("stop_words", () if stop_words is None else stop_words)))),
            ngrams=options.order_range("ngrams", ngrams, MAX_NGRAM),
        )
        if isinstance(unit, Scheme) and (self.symbols or self.remove):
            raise ValueError("Keras's and scikit-learn's token rules take neither symbols nor remove.")

    def tokens(self, texts: Texts, *, threads: int | None = None) -> list[list[str]]:
        """The tokens of each text. N-grams follow the single tokens, shortest first."""
        return self.scanner.tokens(texts, thread_count(threads))

    @functools.cached_property
    def scanner(self) -> Scanner:
        return Scanner(self._scheme(), self.ngrams, self.stop_words)

    @property
    def separator(self) -> str:
        """What stands between tokens when they are written out as a text."""
        return "" if self.scanner.scheme.cut in (Cut.CHARS, Cut.CHARS_IN_WORDS) else " "

    def _scheme(self) -> Scheme:
        unit = Korean() if self.unit == "korean" else self.unit
        if isinstance(unit, Scheme):
            return dataclasses.replace(unit, lower=self.lower)
        shared: dict[str, Any] = {"lower": self.lower, "symbols": self.symbols, "remove": frozenset(self.remove)}
        if isinstance(unit, Korean):
            return KoreanScheme(korean=unit, **shared)
        if isinstance(unit, str):
            return NativeScheme(unit=unit, **shared)
        return NativeScheme(unit="function", function=unit, **shared)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        return type(self)(**self.get_params() | changes)

    def __repr__(self) -> str:
        default = Analyzer().get_params()
        changed = [
            f"{name}={options.shown(value)}"
            for name, value in self.get_params().items()
            if name != "unit" and value != default[name]
        ]
        return f"Analyzer({', '.join([repr(self.unit), *changed])})"

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A Korean carries Kiwi's version along, which the word "korean" cannot.
        return self.get_params() | ({"kiwi_check": Korean()} if self.unit == "korean" else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in state.items() if name != "kiwi_check"})

    def state(self) -> State:
        scheme = self.scanner.scheme
        settings = self.get_params()
        if scheme.function is not None:
            settings["function"] = getattr(scheme.function, "__qualname__", type(scheme.function).__name__)
        if isinstance(scheme, KoreanScheme):
            settings["korean"] = scheme.korean.settings()
        for name, peer in _PEERS.items():
            if isinstance(scheme, peer):
                settings[name] = {key: value for key, value in vars(scheme).items() if key != "function"}
        return State(settings | {"unit": self.unit if isinstance(self.unit, str) else None})

    @classmethod
    def restore(cls, state: State) -> Self:
        settings = dict(state.settings)
        unit, function = settings.pop("unit"), None
        if (name := settings.pop("function", None)) is not None and (function := next(state.functions, None)) is None:
            raise CannotLoadError(
                f"This model cuts its texts with the function {options.shown(name)}, and a saved file holds no code. "
                "Pass the same function again: lx.load(path, unit=function)."
            )
        if "korean" in settings:
            korean = Korean.from_settings(settings.pop("korean"), state.any_kiwi)
            unit = unit or korean
        for name in _PEERS.keys() & settings.keys():
            unit = _PEERS[name](**settings.pop(name), function=function)
        return cls(unit if unit or function is None else function, **settings)


def as_analyzer(value: object) -> Analyzer:
    """An `analyzer=` argument: None, an Analyzer, or anything that is a unit."""
    if value is None:
        return _DEFAULT
    if isinstance(value, Analyzer):
        return value
    if isinstance(value, str | Korean) or callable(value):
        return Analyzer(value)
    raise TypeError(f'analyzer must be an Analyzer, such as lx.Analyzer("char"), not {options.shown(value)}.')


_DEFAULT = Analyzer()
