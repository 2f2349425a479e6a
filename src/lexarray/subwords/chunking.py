"""Decides whether a tokenizer's texts can be cut before their spaces, so that each distinct chunk is encoded once.

A text is cut only between a space and a character that is, and is normalized to, something other than a blank. That
keeps the ids if no step reaches over such a place, and one ends a word there. Any doubt leaves texts whole.
"""

import itertools
import re

import numpy as np

from lexarray import _core
from lexarray.base.types import Array
from lexarray.subwords.added_tokens import AddedToken, Flag
from lexarray.subwords.characters import CharSet, named
from lexarray.subwords.models import Model
from lexarray.subwords.normalizers import Step, clinging, leading, rewriting
from lexarray.subwords.pre_tokenizers import PreTokenizer, Split
from lexarray.subwords.regex_compiler import alphabet, always_matches, can_span_boundary, edge
from lexarray.subwords.regex_parser import Run

NOWHERE: Array = np.zeros(0, np.uint8)


def endings(
    native: _core.Tokenizer, steps: list[Step], cutting: PreTokenizer, model: Model, added: list[AddedToken]
) -> Array:
    """After which characters the scanner may cut."""
    spaces, found = named("space"), [token for token in added if not token.flags & Flag.IS_TEXT]
    if (space := _normalized_space(steps, spaces | CharSet.of(cutting.marker))) is None or (
        found and any(step.marks_start for step in steps)
    ):
        return NOWHERE
    blank = spaces | CharSet.of(space + cutting.marker)
    if found and any(_reaches_over(token, space, blank) for token in added):
        return NOWHERE
    if not _ends_words(cutting.marker if space == " " else space, blank, cutting.splits, model):
        return NOWHERE
    return native.endings((blank | leading()).bounds, clinging().bounds)


def _reaches_over(token: AddedToken, space: str, blank: CharSet) -> bool:
    if token.flags & Flag.STRIPS_RIGHT or (token.flags & Flag.SINGLE_WORD and token.content[:1] in (" ", space)):
        return True
    return any(char in (" ", space) and before not in blank for before, char in itertools.pairwise(token.content))


def _normalized_space(steps: list[Step], blank: CharSet) -> str | None:
    """What the steps make of a space, or None if they could join it to what stands before it."""
    space, normalizer = " ", rewriting([step for step in steps if not step.marks_start])
    for step in steps:
        if space != " ":
            return None
        if isinstance(step.rewrite, _core.CharacterMap) and any(map(step.rewrite.begins_key, [" ", *leading()])):
            return None
        if step.replaces is None:
            continue
        pattern, content = step.replaces
        chars, is_one_letter = alphabet(pattern), isinstance(pattern, Run) and pattern.most == 1
        if " " in chars:
            if len(content) != 1 or (content != " " and not is_one_letter) or (chars - blank and not is_one_letter):
                return None
            space = content
        elif not is_one_letter and chars - blank and (normalizer.apply(content)[-1:] or " ") in blank | CharSet.of("▁"):
            return None
    return space


def _ends_words(space: str, blank: CharSet, splits: list[Split], model: Model) -> bool:
    for pattern, behavior, is_inverted in splits:
        if can_span_boundary(pattern, space, blank):
            return False
        if behavior in ("Removed", "Isolated") and always_matches(pattern, space):
            return True
        if behavior == "MergedWithNext" and not is_inverted and always_matches(pattern, space):
            return True
        if behavior == "Removed" and is_inverted and space not in edge(pattern):
            return True
    # Merges that never join a space to what stands before it end a word there too.
    reaching = re.compile(f"[^{re.escape(space)}]{re.escape(space)}").search
    return model.merges_freely and space in model.ids and not any(map(reaching, model.ids))
