"""A set of token rules, and its translation into tables for the one scanner."""

import dataclasses
import enum
import functools
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeAlias

from lexarray import _core
from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.words.packing import unpack_table
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import Stemming

MAX_NGRAM = 32

TokenizeFunction: TypeAlias = Callable[[str], Iterable[str]]


class CharClass(enum.IntEnum):
    """What a character is to the scanner. Mirrored in core/words/alphabet.hpp."""

    GAP = 0  # separates tokens
    SOFT_GAP = 1  # as GAP, but kept in a word with Hangul, whose morphemes depend on it
    PART = 2  # part of a token
    DROP = 3  # as if it were not there
    MARK = 4  # part of a token; also stays with a character that stands alone
    TRAIL = 5  # stays with the token before it, and is dropped if there is none
    INNER = 6  # part of a token between two parts, else a gap
    JOINER = 7  # as INNER, and also joins two symbols
    QUOTE = 8  # as INNER, but else a token by itself
    SOLO = 9  # a token by itself
    SYMBOL = 10  # as SOLO, but can be joined
    FLAG = 11  # two make a token
    SPACE = 12  # a run of two or more becomes one space
    # Those of a script without spaces:
    UNSPACED = 13  # each is a token
    WITH_BIGRAMS = 14  # and so is each pair of neighbours
    ONLY_BIGRAMS = 15  # only the pairs are, and a character that stands alone


class SplitMode(enum.IntEnum):
    """What the tokens are. Mirrored in core/words/scheme.hpp."""

    WORDS = 0
    LONG_WORDS = 1  # of two characters or more
    CHARS = 2
    CHARS_IN_WORDS = 3  # of each word, with a space on either side
    BY_SCRIPT = 4  # as WORDS, but those with Hangul are marked for the splitter
    CHUNKS = 5  # of the text as it is, for a splitter


class Context(enum.IntEnum):
    """Bits that say when a character's text must be cleaned by Python."""

    NEVER = 0
    ALWAYS = 1
    # These count only after a character that warns of the same.
    COMBINING = 2
    JOINER = 4
    SPACE = 8


class SubwordModel(Protocol):
    """Splits tokens into pieces that have ids: learned BPE, or a pretrained tokenizer."""

    @property
    def splitter(self) -> _core.SubwordSplitter: ...

    def decode(self, tokens: list[str], separator: str) -> str:
        """The text of some pieces. `separator` is the scheme's."""


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """Token rules. A text goes through `preprocessor`, then `clean`, and is then cut by `kind` or by `split`."""

    name: ClassVar[str]  # in saved files

    # An Analyzer's options, checked.
    lower: bool = field(default=True, repr=False)
    symbols: bool = field(default=False, repr=False)
    remove: tuple[str, ...] = field(default=(), repr=False)
    unify: tuple[str, ...] = field(default=(), repr=False)
    stop_words: tuple[str, ...] = field(default=(), repr=False)
    min_length: int = field(default=1, repr=False)
    stem: str | None = field(default=None, repr=False)
    ngrams: tuple[int, int] = field(default=(1, 1), repr=False)

    function: TokenizeFunction | None = field(default=None, hash=False)
    stem_table: StemTable | None = field(default=None, repr=False, compare=False)  # of the fit that this belongs to
    subwords: SubwordModel | None = field(default=None, repr=False, compare=False)  # an Encoder's last step

    def __post_init__(self) -> None:
        if (self.min_length > 1 or self.stem) and not self.glue:
            raise InputError("min_length and stem apply to words, not characters. Leave them out, or use ngrams=.")

    def unit_state(self) -> State:
        """All that `restore_unit` needs: by default, the fields that a subclass adds."""
        return State({name: getattr(self, name) for name in self._own_fields()})

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        """What an Analyzer takes as its unit to get this scheme again."""
        return cls(**state.pick(cls._own_fields()), function=restore_function(state))

    @classmethod
    def _own_fields(cls) -> list[str]:
        return [name for name in cls.__dataclass_fields__ if name not in (*Scheme.__dataclass_fields__, "name")]

    def state(self) -> State:
        state = self.unit_state()
        state.settings.update(scheme=self.name, function=None)
        if self.function is not None:
            state.settings["function"] = getattr(self.function, "__qualname__", type(self.function).__name__)
            state.functions.append(self.function)
        return state

    @cached_property
    def compiled(self) -> _core.Scheme:
        stop_words, min_length = (self.stop_table(), self.min_length) if self.filters_words else (_core.TokenTable(), 1)
        return _core.Scheme(self.alphabet(), self.cut, *self.ngrams, min_length, stop_words, None)

    def stop_table(self) -> _core.TokenTable:
        return unpack_table(_core.pack(self.clean_stop_words(list(self.stop_words))))

    @property
    def filters_words(self) -> bool:
        """Whether the scanner applies `stop_words` and `min_length`. If not, the splitter does."""
        return True

    def alphabet(self) -> _core.Alphabet:
        """Schemes that treat each character alike share their tables."""
        by_character = dataclasses.replace(
            self, stop_words=(), min_length=1, stem=None, ngrams=(1, 1), stem_table=None, subwords=None
        )
        return _core.Alphabet() if self.function else _shared_alphabet(by_character)

    def splitter(self, stemmer: Stemming | None, threads: int) -> _core.Splitter | None:
        """The step from a word to its pieces, if there is one. It comes after stop words and before n-grams."""
        return None if stemmer is None else _core.PythonSplitter(stemmer)

    @cached_property
    def tokens_per_word(self) -> int:
        """About how many tokens a text has for each of its words."""
        return (self.ngrams[1] - self.ngrams[0] + 1) * (1 if self.glue else 3)

    @property
    def glue(self) -> str:
        """What stands between tokens when they are written out as a text."""
        return "" if self.cut in (SplitMode.CHARS, SplitMode.CHARS_IN_WORDS) else " "

    def text_of(self, tokens: list[str]) -> str:
        return self.glue.join(tokens) if self.subwords is None else self.subwords.decode(tokens, self.glue)

    @property
    def cut(self) -> SplitMode:
        return SplitMode.WORDS

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        """A step that every text needs in Python, if there is one."""
        return None

    @property
    def splits_in_python(self) -> bool:
        return self.function is not None

    @property
    def allows_phrases(self) -> bool:
        """Whether token lists may be made of phrases: a user's function may produce such tokens itself."""
        return self.function is not None

    def kind(self, char: str) -> CharClass:
        """What a character of a cleaned text is."""
        raise NotImplementedError

    def clean(self, text: str) -> str:
        """The scanner does this itself, a character at a time, unless a character's `context` forbids it."""
        return text.lower() if self.lower else text

    def context(self, char: str, cleaned: str) -> tuple[int, int]:
        """The character's own bits, and those that it warns of. `cleaned` is what it becomes by itself."""
        return Context.ALWAYS * (self.lower and char == "Σ"), Context.NEVER  # Σ lowers to ς at the end of a word

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        """For texts that come as token lists."""
        return list(map(self.clean, tokens)) if self.lower else tokens

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return words

    def split(self, texts: Iterator[str], threads: int) -> Iterator[list[str]]:
        """The tokens of each text, where `splits_in_python`."""
        return map(self.split_text, texts)

    def split_text(self, text: str) -> list[str]:
        assert self.function is not None
        tokens = self.function(text)
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputTypeError(
                f"The unit function must return a list of strings, but gave {short_repr(tokens)} for "
                f"{short_repr(text)}."
            )
        return list(tokens)

    def alphabet_page(self, index: int) -> bytes:
        """The scanner's table for the code points from index * 256 on."""
        return b"".join(self._alphabet_entry(chr(point)) for point in range(index * 256, index * 256 + 256))

    def _alphabet_entry(self, char: str) -> bytes:
        cleaned = self.clean(char)
        flags, warns = self.context(char, cleaned)
        if len(cleaned) > 1 or flags & Context.ALWAYS:
            cleaned, flags = char, flags | Context.ALWAYS
        elif flags & Context.SPACE:
            cleaned = char  # the table is for where it stays
        kind = self.kind(cleaned) if cleaned else CharClass.DROP
        written = cleaned.encode("utf-8", "surrogatepass")
        if kind in (CharClass.GAP, CharClass.SOFT_GAP):
            return struct.pack("4sBBBB", b"\xff" + written * (len(written) < 4), 1, kind, flags, warns)
        return struct.pack("4sBBBB", written, len(written), kind, flags, warns)


def restore_function(state: State) -> TokenizeFunction | None:
    if (name := state.get("function")) is None:
        return None
    if not state.functions:
        raise LoadError(
            f"This model cuts its texts with the function {short_repr(name)}, and a saved file holds no code. "
            "Pass the same function again: lx.load(path, unit=function)."
        )
    return state.functions.popleft()


@functools.lru_cache(maxsize=128)
def _shared_alphabet(scheme: Scheme) -> _core.Alphabet:
    return _core.Alphabet()
