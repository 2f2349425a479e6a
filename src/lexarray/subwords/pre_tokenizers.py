"""A tokenizer's pre-tokenizer, which marks the starts of words and splits the text into words."""

from typing import Any, NamedTuple

from lexarray import _core
from lexarray.base.options import short_repr
from lexarray.subwords.characters import CharSet, char_class
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.normalizers import Origin, ReplaceMode, Step, replace_step
from lexarray.subwords.regex_parser import UNBOUNDED, Alternation, Concat, Node, RegexParser, Run, literal

BEHAVIORS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")  # in the core's order
_GPT2_PATTERN = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_PREPEND_ORIGINS = {"always": Origin.INSIDE, "first": Origin.START, "never": None}


class Split(NamedTuple):
    """The behavior applies to the matches or, with `invert`, to the text between them."""

    pattern: Node
    behavior: str = "Isolated"
    invert: bool = False


class PreTokenizer:
    """The parsed "pre_tokenizer". Version 2.0 of the format moves the marking of spaces to a "piece_normalizer".

    Attributes:
        marking: the steps that replace spaces and prepend one. They run before the splits.
        space_marker: the character that stands for a space after those steps.
        splits: the splits, in order.
        byte_splits: those after ByteLevel, which see a character for each byte.
    """

    space_marker = " "
    is_byte_level = False

    def __init__(self, fields: Any, piece_normalizer: Any, parser: RegexParser) -> None:
        self.marking: list[Step] = []
        self.splits: list[Split] = []
        self.byte_splits: list[Split] = []
        earlier: list[str] = []
        if piece_normalizer is not None:
            with JsonObject("piece_normalizer", piece_normalizer) as config:
                self._add_piece_normalizer(config)
            earlier.append("piece_normalizer")
        for config in flatten_sequence("pre_tokenizer", fields, "pretokenizers"):
            if self.is_byte_level:
                if config.kind in ("Metaspace", "ByteLevel"):
                    raise config.unsupported("the position after ByteLevel")
                self.byte_splits.append(_parse_split(config, parser))
            elif config.kind == "Metaspace":
                self._add_metaspace(config, earlier)
            elif config.kind == "ByteLevel":
                self._add_byte_level(config, earlier, parser)
            else:
                self.splits.append(_parse_split(config, parser))
            earlier.append(config.kind)

    def _add_piece_normalizer(self, config: JsonObject) -> None:
        if config.kind == "PrefixSpace":
            self.marking.append(Step(_core.Prepend(" ", True, Origin.INSIDE)))
        elif config.kind != "Metaspace":
            raise config.unsupported()
        elif (whitespace := config.get("whitespace_match", str)) in ("only_space", "any_unicode"):
            self._mark_spaces(config, config.get("prepend", str), any_whitespace=whitespace == "any_unicode")
        else:
            raise config.unsupported(f"the whitespace_match {short_repr(whitespace)}")

    def _add_metaspace(self, config: JsonObject, earlier: list[str]) -> None:
        split = config.get("split", bool, True)
        if earlier and (earlier != ["WhitespaceSplit"] or not split):
            raise config.unsupported(f"the position after {earlier[-1]}")
        self._mark_spaces(config, prepend_scheme(config), any_whitespace=bool(earlier))
        self.splits = [Split(literal(self.space_marker), "MergedWithNext")] if split else []

    def _mark_spaces(self, config: JsonObject, scheme: str, any_whitespace: bool) -> None:
        self.space_marker = marker = config.get_char("replacement")
        spaces = char_class("space")
        if scheme not in _PREPEND_ORIGINS or (any_whitespace and scheme != "always") or marker in spaces:
            raise config.unsupported(f"the replacement {short_repr(marker)} with the scheme {short_repr(scheme)}")
        if any_whitespace:
            self.marking.append(Step(_core.Strip(spaces.bounds, spaces.bounds, Origin.INSIDE)))
        gap = Concat((Run(spaces, 1, UNBOUNDED), Run(CharSet.of(marker), 0))) if any_whitespace else literal(" ")
        self.marking.append(replace_step(gap, marker, ReplaceMode.MARK_NEXT if any_whitespace else ReplaceMode.REPLACE))
        if (origin := _PREPEND_ORIGINS[scheme]) is not None:
            self.marking.append(Step(_core.Prepend(marker, True, origin)))

    def _add_byte_level(self, config: JsonObject, earlier: list[str], parser: RegexParser) -> None:
        config.ignore("trim_offsets")
        if config.get("add_prefix_space", bool, False):
            if earlier:
                raise config.unsupported(f"add_prefix_space after {earlier[-1]}")
            self.marking.append(Step(_core.Prepend(" ", True, Origin.INSIDE)))
        if config.get("use_regex", bool, True):
            self.splits.append(Split(parser.parse(_GPT2_PATTERN)))
        self.is_byte_level = True


def prepend_scheme(config: JsonObject) -> str:
    """The prepend scheme of a Metaspace. Older files have the flag add_prefix_space instead."""
    config.ignore("str_rep")
    scheme = config.get("prepend_scheme", str, "always")
    return scheme if config.get("add_prefix_space", bool, True) else "never"


def _parse_split(config: JsonObject, parser: RegexParser) -> Split:
    def keep_only(*runs: Run) -> Split:
        return Split(Alternation(runs), "Removed", invert=True)

    match config.kind:
        case "Split":
            return Split(parser.parse_pattern(config), _get_behavior(config), config.get("invert", bool, False))
        case "BertPreTokenizer":
            return keep_only(Run(~char_class("space", "punctuation"), 1, UNBOUNDED), Run(char_class("punctuation")))
        case "Whitespace":
            return keep_only(Run(char_class("word"), 1, UNBOUNDED), Run(~char_class("space", "word"), 1, UNBOUNDED))
        case "WhitespaceSplit":
            return keep_only(Run(~char_class("space"), 1, UNBOUNDED))
        case "CharDelimiterSplit":
            return Split(literal(config.get_char("delimiter")), "Removed")
        case "Digits":
            max_count = 1 if config.get("individual_digits", bool, False) else UNBOUNDED
            return Split(Run(char_class("numeric"), 1, max_count))
        case "Punctuation":
            behavior = _get_behavior(config)
            name = "punctuation" if behavior in ("Removed", "Isolated") else "old punctuation"
            return Split(Run(char_class(name)), behavior)
    raise config.unsupported()


def _get_behavior(config: JsonObject) -> str:
    if (behavior := config.get("behavior", str, "Isolated")) not in BEHAVIORS:
        raise config.unsupported(f"the behavior {short_repr(behavior)}")
    return behavior
