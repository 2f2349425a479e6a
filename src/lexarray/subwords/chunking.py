"""Decides whether a tokenizer's texts can be split into chunks at spaces, so that each distinct chunk is encoded once.

A chunk boundary lies between a character that is not blank, before or after normalization, and a space that follows
it. Splitting there leaves the ids unchanged if no step can match across the boundary and some step ends a word at it.
If that cannot be proved, texts are not split.
"""

import itertools
import re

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


def chunk_end_table(
    native: _core.Tokenizer, steps: list[normalizers.Step], pre: PreTokenizer, model: Model, added: list[AddedToken]
) -> Array:
    """The scanner's table of the characters that may end a chunk. It is empty if texts must not be split."""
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


def _space_ends_words(space: str, blank: CharSet, splits: list[Split], model: Model) -> bool:
    for pattern, behavior, invert in splits:
        if regex_compiler.can_span_boundary(pattern, space, blank):
            return False
        splits_before_match = behavior in ("Removed", "Isolated") or (behavior == "MergedWithNext" and not invert)
        if splits_before_match and regex_compiler.always_matches(pattern, space):
            return True
        if behavior == "Removed" and invert and space not in regex_compiler.edge_chars(pattern):
            return True
    # BPE also ends a word there, in effect, if no merge joins a space to the character before it.
    has_inner_space = re.compile(f"[^{re.escape(space)}]{re.escape(space)}").search
    return model.ignores_word_boundaries and space in model.ids and not any(map(has_inner_space, model.ids))
