"""Decides where a tokenizer's texts can be split into chunks, so that each distinct chunk is encoded once.

One kind of boundary lies between a character that is not blank, before or after normalization, and a space that follows
it. The other lies between a letter and punctuation. Splitting at a boundary leaves the ids unchanged if no step can
match across it and some step ends a word at it. If that cannot be proved, texts are not split there.
"""

import enum
import itertools
import re
from typing import NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.types import Array
from lexarray.subwords import normalizers, regex_compiler
from lexarray.subwords.added_tokens import AddedToken, Flag
from lexarray.subwords.characters import CharSet, char_class
from lexarray.subwords.models import Model
from lexarray.subwords.pre_tokenizers import PreTokenizer, Split
from lexarray.subwords.regex_parser import Run

_NO_CHUNKS: Array = np.zeros(0, np.uint8)
# As in core/simd/kernels.hpp. It lacks <, = and >, which compose with a combining slash into other characters.
_PUNCTUATION = '\n!"#$%&()*+,-./:;?'


class ChunkEnds(NamedTuple):
    """The scanner's tables of the characters that may end a chunk. One is empty if texts must not be split there."""

    before_space: Array
    before_punctuation: Array


NO_CHUNKS = ChunkEnds(_NO_CHUNKS, _NO_CHUNKS)


class Words(enum.Enum):
    """How the chunks of a text relate to the pre-tokenizer's words."""

    SEPARATE = enum.auto()  # each chunk starts a word
    ONE = enum.auto()  # the whole text is one word
    UNKNOWN = enum.auto()


def words_of_chunks(steps: list[normalizers.Step], pre: PreTokenizer, added: list[AddedToken]) -> Words:
    blank = char_class("space") | CharSet.of(pre.space_marker)
    space = _normalized_space(steps, blank) or " "
    if _splits_before({pre.space_marker if space == " " else space}, blank | CharSet.of(space), pre.splits):
        return Words.SEPARATE
    has_splits = pre.splits or pre.byte_splits or any(not token.flags & Flag.IS_TEXT for token in added)
    return Words.UNKNOWN if has_splits else Words.ONE


def chunk_ends(
    native: _core.Tokenizer, steps: list[normalizers.Step], pre: PreTokenizer, model: Model, added: list[AddedToken]
) -> ChunkEnds:
    before_space = _ends_before_space(native, steps, pre, model, added)
    letters = char_class("Lu", "Ll", "Lt", "Lm", "Lo")
    if len(before_space) and _punctuation_ends_words(letters, steps, pre, added):
        return ChunkEnds(before_space, native.chunk_ends((~letters).bounds, ()))
    return ChunkEnds(before_space, _NO_CHUNKS)


def _punctuation_ends_words(
    letters: CharSet, steps: list[normalizers.Step], pre: PreTokenizer, added: list[AddedToken]
) -> bool:
    if pre.marking or not all(step.maps_each_char for step in steps):
        return False
    marks = list(map(normalizers.build_normalizer(steps).apply, _PUNCTUATION))
    if not all(len(mark) == 1 and mark in f" {_PUNCTUATION}" for mark in marks):
        return False
    if any(not token.flags & Flag.IS_TEXT for token in added):
        for token in added:
            pairs = itertools.pairwise(token.content)
            if token.flags & Flag.SINGLE_WORD or any(a in letters and b in (*_PUNCTUATION, *marks) for a, b in pairs):
                return False
    return bool(_splits_before(set(marks), ~letters, pre.splits))


def _ends_before_space(
    native: _core.Tokenizer, steps: list[normalizers.Step], pre: PreTokenizer, model: Model, added: list[AddedToken]
) -> Array:
    matches_added = any(not token.flags & Flag.IS_TEXT for token in added)
    blank = char_class("space") | CharSet.of(pre.space_marker)
    space = _normalized_space(steps, blank)
    if space is None or (matches_added and any(step.changes_start for step in steps)):
        return _NO_CHUNKS
    blank |= CharSet.of(space)
    if matches_added and any(_can_span_boundary(token, space, blank) for token in added):
        return _NO_CHUNKS
    if not _space_ends_words(pre.space_marker if space == " " else space, blank, pre.splits, model):
        return _NO_CHUNKS
    return native.chunk_ends((blank | normalizers.grapheme_prefixes()).bounds, normalizers.grapheme_suffixes().bounds)


def _can_span_boundary(token: AddedToken, space: str, blank: CharSet) -> bool:
    if token.flags & Flag.RSTRIP or (token.flags & Flag.SINGLE_WORD and token.content[:1] in (" ", space)):
        return True
    return any(char in (" ", space) and before not in blank for before, char in itertools.pairwise(token.content))


def _normalized_space(steps: list[normalizers.Step], blank: CharSet) -> str | None:
    """The character that the normalizer turns a space into, or None if it could join a space to the text before it."""
    space, space_and_prefixes = " ", [" ", *normalizers.grapheme_prefixes()]
    normalizer = normalizers.build_normalizer([step for step in steps if not step.changes_start])
    for step in steps:
        if space != " ":
            return None
        if isinstance(step.native, _core.CharacterMap) and any(map(step.native.begins_key, space_and_prefixes)):
            return None
        if step.replacement is None:
            continue
        pattern, content = step.replacement
        chars = regex_compiler.alphabet(pattern)
        matches_one_char = isinstance(pattern, Run) and pattern.max_count == 1
        can_match_words = not matches_one_char and bool(chars - blank)
        if " " in chars:
            if len(content) != 1 or (content != " " and not matches_one_char) or can_match_words:
                return None
            space = content
        elif can_match_words and (normalizer.apply(content)[-1:] or " ") in blank | CharSet.of("▁"):
            return None
    return space


def _splits_before(chars: set[str], blank: CharSet, splits: list[Split]) -> bool | None:
    """Whether the splits end a word before each of `chars` if it follows a character that is not blank.

    The result is None if they do not, but never look across that position either.
    """
    for pattern, behavior, invert in splits:
        if regex_compiler.can_span_boundary(pattern, chars, blank):
            return False
        if behavior in ("Removed", "Isolated") or (behavior == "MergedWithNext" and not invert):
            chars = {char for char in chars if not regex_compiler.always_matches(pattern, char)}
        if behavior == "Removed" and invert:
            first_chars = regex_compiler.edge_chars(pattern)
            chars = {char for char in chars if char in first_chars}
        if not chars:
            return True
    return None


def _space_ends_words(space: str, blank: CharSet, splits: list[Split], model: Model) -> bool:
    if (is_split := _splits_before({space}, blank, splits)) is not None:
        return is_split
    # BPE also ends a word there, in effect, if no merge joins a space to the character before it.
    has_inner_space = re.compile(f"[^{re.escape(space)}]{re.escape(space)}").search
    return model.ignores_word_boundaries and space in model.ids and not any(map(has_inner_space, model.ids))
