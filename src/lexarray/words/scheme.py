"""A scheme is a set of tokenization rules. It is compiled to the lookup tables that drive the core's scanner."""

import enum
import functools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from lexarray import _core
from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Ids, Longs
from lexarray.words.alignment import CharRewriter, Rewriter
from lexarray.words.finding import LocatedToken, find_tokens
from lexarray.words.packing import one_piece_each, unpack_table, utf8_of_each
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import PackedStemmer

MAX_NGRAM = 32
# The pages that have only CJK ideographs or only Hangul syllables, whose Unicode properties are all alike.
_UNIFORM_PAGES = range(0x4E, 0xA0), range(0xAC, 0xD7)

TokenizeFunction: TypeAlias = Callable[[str], Iterable[str]]


class CharClass(enum.IntEnum):
    """How the scanner treats a character. Mirrored in core/words/char_table.hpp."""

    GAP = 0  # separates tokens
    SOFT_GAP = 1  # separates tokens, but is kept in a word with Hangul, whose morphemes depend on it
    PART = 2  # part of a token
    DROP = 3  # ignored, as if it were not there
    MARK = 4  # a combining mark: part of a token, even of a single-character one
    TRAIL = 5  # attaches to the token before it, and is dropped if there is none
    INNER = 6  # part of a token if it is between two token characters; otherwise it separates tokens
    JOINER = 7  # like INNER, and also joins two symbols
    QUOTE = 8  # like INNER, but otherwise a token by itself
    SOLO = 9  # a token by itself
    SYMBOL = 10  # a token by itself, unless a JOINER joins it to another
    FLAG = 11  # a regional indicator: two make a token
    SPACE = 12  # a run of two or more becomes one space
    UNSPACED = 13  # a letter of a script without spaces: each is a token
    WITH_BIGRAMS = 14  # like UNSPACED, and each adjacent pair is a token too
    ONLY_BIGRAMS = 15  # like WITH_BIGRAMS, but a single letter is a token only if it stands alone


class SplitMode(enum.IntEnum):
    """What the scanner produces as tokens. Mirrored in core/words/scanner.hpp."""

    WORDS = 0
    LONG_WORDS = 1  # of two characters or more
    CHARS = 2
    CHARS_IN_WORDS = 3  # of each word, with a space on either side
    BY_SCRIPT = 4  # like WORDS, but those with Hangul are marked for the splitter
    CHUNKS = 5  # of the raw text, for a splitter
    PARTIAL = 6  # what a search matches besides words
    PARTIAL_QUERY = 7


class Context(enum.IntEnum):
    """Flags that say when a text that contains a character must be cleaned in Python, not by the lookup tables."""

    NEVER = 0
    ALWAYS = 1
    # These apply only if the previous character triggers the same flag.
    COMBINING = 2
    JOINER = 4
    SPACE = 8


class TokenBytes(NamedTuple):
    """What each token adds to a decoded text, as UTF-8."""

    first: list[bytes]  # as the first token of its row
    rest: list[bytes]
    irregular: Sequence[int] = ()  # the tokens whose text depends on their neighbors, and whose bytes are not used
    errors: str = "surrogatepass"  # how to handle a row's bytes that are not UTF-8
    finish: Callable[[str], str] | None = None  # applied to each row's text

    @staticmethod
    def of(first: Iterable[str], rest: Iterable[str], irregular: Sequence[int] = ()) -> "TokenBytes":
        return TokenBytes(utf8_of_each(first), utf8_of_each(rest), irregular)

    @staticmethod
    def all_irregular(count: int) -> "TokenBytes":
        return TokenBytes([b""] * count, [b""] * count, range(count))


class SubwordModel(Protocol):
    """Splits tokens into pieces that have ids: learned BPE, or a pretrained tokenizer."""

    @property
    def splitter(self) -> _core.SubwordSplitter: ...

    def decode(self, tokens: list[str], separator: str) -> str:
        """Joins pieces into a text. `separator` is the scheme's token separator."""

    def token_bytes(self, tokens: list[str], separator: str) -> TokenBytes:
        """What `decode` makes of each token."""


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """Tokenization rules. A text goes through `preprocessor` and `clean`, then through the scanner or `split`."""

    name: ClassVar[str]  # in saved files
    filters_words: ClassVar[bool] = True  # the scanner applies `stop_words` and `min_length`; if not, the splitter does
    splits_only_hangul: ClassVar[bool] = False  # apart from stemming, its splitter leaves all other words as they are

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
    stem_table: StemTable | None = field(default=None, repr=False, compare=False)  # a fitted model's stems
    subwords: SubwordModel | None = field(default=None, repr=False, compare=False)  # an Encoder's last step

    def __post_init__(self) -> None:
        if (self.min_length > 1 or self.stem) and not self.token_separator:
            raise InputError("min_length and stem apply to words, not characters. Leave them out, or use ngrams=.")

    def unit_state(self) -> State:
        """The state that `restore_unit` needs: by default, the fields that a subclass adds."""
        return State({name: getattr(self, name) for name in self._own_fields()})

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        """Returns the `unit` argument from which an Analyzer rebuilds this scheme."""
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
        return _core.Scheme(self.char_table(), self.split_mode, *self.ngrams, min_length, stop_words, None)

    def stop_table(self) -> _core.TokenTable:
        return unpack_table(_core.pack(self.clean_stop_words(list(self.stop_words))))

    def char_table(self) -> _core.CharTable:
        """The scanner's lookup tables. Schemes that treat every character the same way share them."""
        return _core.CharTable() if self.function else _shared_char_table(self.char_rules())

    def char_rules(self) -> "Scheme":
        """A copy without the options that apply to words, as a key for what schemes can share."""
        return replace(self, stop_words=(), min_length=1, stem=None, ngrams=(1, 1), stem_table=None, subwords=None)

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter | None:
        """The step that splits a word into pieces, if any. It runs after stop-word removal and before n-grams."""
        return (
            None
            if stemmer is None
            else _core.PythonSplitter(lambda words, threads: one_piece_each(stemmer(words, threads)))
        )

    @property
    def subword_splitter(self) -> _core.Splitter | None:
        """The step that gives each token's ids in place of the lexicon, if any."""
        return None if self.subwords is None else self.subwords.splitter

    @cached_property
    def tokens_per_word(self) -> int:
        """A rough estimate, which sets the size of batches."""
        return (self.ngrams[1] - self.ngrams[0] + 1) * (1 if self.token_separator else 3)

    @property
    def token_separator(self) -> str:
        """The separator between tokens when they are joined into a text."""
        return "" if self.split_mode in (SplitMode.CHARS, SplitMode.CHARS_IN_WORDS) else " "

    def detokenize(self, tokens: list[str]) -> str:
        separator = self.token_separator
        return separator.join(tokens) if self.subwords is None else self.subwords.decode(tokens, separator)

    def token_bytes(self, tokens: list[str]) -> TokenBytes:
        """What `detokenize` makes of each token."""
        separator = self.token_separator
        if self.subwords is not None:
            return self.subwords.token_bytes(tokens, separator)
        return TokenBytes.of(tokens, (separator + token for token in tokens))

    @property
    def split_mode(self) -> SplitMode:
        return SplitMode.WORDS

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        """A function that Python must apply to every text, if there is one."""
        return None

    @property
    def splits_in_python(self) -> bool:
        return self.function is not None

    @property
    def allows_phrases(self) -> bool:
        """Whether token lists may consist of phrases. A user's function may produce such tokens itself."""
        return self.function is not None

    def char_class(self, char: str) -> CharClass:
        """Classifies a character of a cleaned text."""
        raise NotImplementedError

    def clean(self, text: str) -> str:
        """Normalizes a text. The scanner does this itself, by character, unless `context_flags` rules that out."""
        return text.lower() if self.lower else text

    def context_flags(self, char: str, cleaned: str) -> tuple[int, int]:
        """Returns the character's flags, and those that it triggers in the next. `cleaned` is `clean(char)`."""
        # Σ is lowercased to ς at the end of a word, and to σ elsewhere.
        return (Context.ALWAYS if self.lower and char == "Σ" else Context.NEVER), Context.NEVER

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        """Normalizes a text that was given as a token list."""
        return list(map(self.clean, tokens)) if self.lower else tokens

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return words

    def split(self, texts: Iterator[str], threads: int) -> Iterator[list[str]]:
        """Tokenizes each text in Python. It is used instead of the scanner if `splits_in_python`."""
        return map(self.split_text, texts)

    def split_text(self, text: str) -> list[str]:
        assert self.function is not None
        tokens = self.function(text)
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            result = f"{short_repr(tokens)} for {short_repr(text)}"
            raise InputTypeError(f"The unit function must return a list of strings, but returned {result}.")
        return list(tokens)

    def split_with_spans(self, texts: list[str], threads: int) -> Iterator[list[LocatedToken]]:
        """Like `split`, with positions in what `aligned_clean` makes of each text."""
        return (find_tokens(text, self.clean, self.split_text) for text in texts)

    def splits_words(self, texts: list[str]) -> bool:
        """Whether the splitter may turn a word of these cleaned texts into anything but one piece."""
        return False

    def piece_spans(self, words: bytes, rows: tuple[Ids, Longs], threads: int) -> tuple[Ids, Ids, Ids]:
        """If `splits_words`: each piece's span in its word, each analysis's size, and each word's analysis."""
        raise NotImplementedError

    @property
    def aligned_preprocessor(self) -> list[Rewriter]:
        """The steps of `preprocessor`, which also align their results."""
        return []

    @cached_property
    def aligned_clean(self) -> Rewriter:
        """Like `clean`, and aligns. It leaves a text as it is if the scanner keeps all its positions."""
        return _rewriter(self.char_rules()) if self.function else _shared_rewriter(self.char_rules())

    def is_irregular(self, char: str) -> bool:
        """Whether `clean` may turn the character into anything but one character that is known in advance."""
        return len(cleaned := self.clean(char)) != 1 or bool(self.context_flags(char, cleaned)[0])

    def char_table_page(self, index: int) -> bytes:
        """Returns the scanner's lookup table for the 256 code points that start at `index * 256`."""
        chars = list(map(chr, range(index * 256, index * 256 + 256)))
        # A Korean corpus needs a hundred such pages, which would take longer to compute than the corpus to scan.
        if any(index in pages for pages in _UNIFORM_PAGES) and not self.singles_out(chars):
            entry = self._char_table_entry(chars[0])
            if entry[5] == CharClass.GAP:
                return entry * len(chars)
            if entry[:3] == chars[0].encode():  # it is kept as it is
                return b"".join([char.encode() + entry[3:] for char in chars])
        return b"".join(map(self._char_table_entry, chars))

    def scanned_form(self, cleaned: str) -> str:
        """What the scanner writes for a cleaned character, in at most four bytes."""
        return cleaned

    def singles_out(self, chars: list[str]) -> bool:
        """Whether an option names one of these characters."""
        return False

    def _char_table_entry(self, char: str) -> bytes:
        cleaned = self.clean(char)
        flags, triggers = self.context_flags(char, cleaned)
        if len(cleaned) > 1 or flags & Context.ALWAYS:
            cleaned, flags = char, flags | Context.ALWAYS
        elif flags & Context.SPACE:
            cleaned = char  # the table handles the case in which the character is kept
        char_class = self.char_class(cleaned) if cleaned else CharClass.DROP
        utf8 = self.scanned_form(cleaned).encode("utf-8", "surrogatepass")
        if char_class in (CharClass.GAP, CharClass.SOFT_GAP):
            return struct.pack("4sBBBB", b"\xff" + (utf8 if len(utf8) < 4 else b""), 1, char_class, flags, triggers)
        return struct.pack("4sBBBB", utf8, len(utf8), char_class, flags, triggers)


def restore_function(state: State) -> TokenizeFunction | None:
    if (name := state.get("function")) is None:
        return None
    if not state.functions:
        problem = f"This model tokenizes with the function {short_repr(name)}, but a saved file contains no code"
        raise LoadError(f"{problem}. Pass the same function again: lx.load(path, unit=function).")
    return state.functions.popleft()


@functools.lru_cache(maxsize=128)
def _shared_char_table(scheme: Scheme) -> _core.CharTable:
    return _core.CharTable()


def _rewriter(scheme: Scheme) -> Rewriter:
    return CharRewriter(scheme.clean, scheme.is_irregular, skips_regular=True)


_shared_rewriter = functools.lru_cache(maxsize=16)(_rewriter)
