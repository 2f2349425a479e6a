"""A tokenizer's pre-tokenizer: how it marks the starts of words, and the patterns that it cuts by."""

import dataclasses
from typing import Any, NamedTuple

from lexarray import _core
from lexarray.base.options import short_repr
from lexarray.subwords.characters import CharSet, named
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.normalizers import Position, Step, replacing
from lexarray.subwords.regex_parser import UNBOUNDED, Alternation, Concat, Node, RegexParser, Run, literal

BEHAVIORS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")  # as in the core
_GPT2 = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_PREPENDS = {"always": Position.INSIDE, "first": Position.START, "never": None}


class Split(NamedTuple):
    """The behavior is that of the matches or, if it is inverted, of what lies between them."""

    pattern: Node
    behavior: str = "Isolated"
    is_inverted: bool = False


@dataclasses.dataclass
class PreTokenizer:
    marking: list[Step] = dataclasses.field(default_factory=list)
    marker: str = " "  # what a space is after that
    splits: list[Split] = dataclasses.field(default_factory=list)
    is_bytewise: bool = False

    def mark(self, part: JsonObject, prepend: str, any_space: bool) -> None:
        self.marker, spaces = part.letter("replacement"), named("space")
        if prepend not in _PREPENDS or (any_space and prepend != "always") or self.marker in spaces:
            raise part.unsupported(f"the replacement {short_repr(self.marker)} with the scheme {short_repr(prepend)}")
        if any_space:
            self.marking.append(Step(_core.Strip(spaces.bounds, spaces.bounds, Position.INSIDE)))
        gap = Concat((Run(spaces, 1, UNBOUNDED), Run(CharSet.of(self.marker), 0))) if any_space else literal(" ")
        self.marking.append(replacing(gap, self.marker))
        if (place := _PREPENDS[prepend]) is not None:
            self.marking.append(Step(_core.Prepend(self.marker, True, place)))


def parse_pre_tokenizer(pre_tokenizer: Any, piece_normalizer: Any, parser: RegexParser) -> PreTokenizer:
    """Version 2.0 of the format has the marking in `piece_normalizer`, and 1.0 among the pre-tokenizers."""
    cutting = PreTokenizer()
    if piece_normalizer is not None:
        with JsonObject("piece_normalizer", piece_normalizer) as part:
            _add_piece_normalizer(part, cutting)
    before: list[str] = ["piece_normalizer"] * (piece_normalizer is not None)
    for part in flatten_sequence("pre_tokenizer", pre_tokenizer, "pretokenizers"):
        with part:
            if cutting.is_bytewise:
                raise part.unsupported("a place after ByteLevel")
            if part.kind == "Metaspace":
                _add_metaspace(part, cutting, before)
            elif part.kind == "ByteLevel":
                _add_byte_level(part, cutting, before, parser)
            else:
                cutting.splits.append(_split_of(part, parser))
        before.append(part.kind)
    return cutting


def _add_piece_normalizer(part: JsonObject, cutting: PreTokenizer) -> None:
    if part.kind == "PrefixSpace":
        cutting.marking.append(Step(_core.Prepend(" ", True, Position.INSIDE)))
    elif part.kind != "Metaspace":
        raise part.unsupported()
    elif (spaces := part.get("whitespace_match", str)) in ("only_space", "any_unicode"):
        cutting.mark(part, part.get("prepend", str), spaces == "any_unicode")
    else:
        raise part.unsupported(f"the whitespace_match {short_repr(spaces)}")


def prepend_scheme(part: JsonObject) -> str:
    """Of a Metaspace, which older files give as a flag."""
    part.ignore("str_rep")
    adds = part.get("add_prefix_space", bool, True)
    scheme = part.get("prepend_scheme", str, "always" if adds else "never")
    return scheme if adds else "never"


def _add_metaspace(part: JsonObject, cutting: PreTokenizer, before: list[str]) -> None:
    splits = part.get("split", bool, True)
    if before and (before != ["WhitespaceSplit"] or not splits):
        raise part.unsupported(f"a place after {before[-1]}")
    cutting.mark(part, prepend_scheme(part), bool(before))
    cutting.splits = [Split(literal(cutting.marker), "MergedWithNext")] * splits


def _add_byte_level(part: JsonObject, cutting: PreTokenizer, before: list[str], parser: RegexParser) -> None:
    part.ignore("trim_offsets")
    if part.get("add_prefix_space", bool, False):
        if before:
            raise part.unsupported(f"add_prefix_space after {before[-1]}")
        cutting.marking.append(Step(_core.Prepend(" ", True, Position.INSIDE)))
    if part.get("use_regex", bool, True):
        cutting.splits.append(Split(parser.parse(_GPT2)))
    cutting.is_bytewise = True


def _split_of(part: JsonObject, parser: RegexParser) -> Split:
    def words(*options: Run) -> Split:
        return Split(Alternation(options), "Removed", True)

    spaces = named("space")
    match part.kind:
        case "Split":
            return Split(parser.parse_pattern(part), _behavior(part), part.get("invert", bool, False))
        case "BertPreTokenizer":
            return words(Run(~named("space", "punctuation"), 1, UNBOUNDED), Run(named("punctuation")))
        case "Whitespace":
            return words(Run(named("word"), 1, UNBOUNDED), Run(~named("space", "word"), 1, UNBOUNDED))
        case "WhitespaceSplit":
            return words(Run(~spaces, 1, UNBOUNDED))
        case "CharDelimiterSplit":
            return Split(literal(part.letter("delimiter")), "Removed")
        case "Digits":
            return Split(Run(named("numeric"), 1, 1 if part.get("individual_digits", bool, False) else UNBOUNDED))
        case "Punctuation":
            behavior = _behavior(part)
            return Split(Run(named("punctuation" if behavior in BEHAVIORS[:2] else "old punctuation")), behavior)
    raise part.unsupported()


def _behavior(part: JsonObject) -> str:
    if (behavior := part.get("behavior", str, "Isolated")) not in BEHAVIORS:
        raise part.unsupported(f"the behavior {short_repr(behavior)}")
    return behavior
