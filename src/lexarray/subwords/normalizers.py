"""A tokenizer's normalizer, as a list of steps for the core."""

import base64
import enum
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.subwords.characters import CharSet, char_class, char_mapping, tables
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.regex_compiler import compile_pattern, edge_chars
from lexarray.subwords.regex_parser import ANY, UNBOUNDED, Alternation, Concat, Node, RegexParser, Repeat, Run, literal

MAX_CONTENT_CHARS = 64
_HANGUL_SYLLABLES, _HANGUL_VOWELS_AND_FINALS = CharSet((0xAC00, 0xD7A4)), CharSet((0x1161, 0x11C3))
# What SentencePiece's rules for machine translation (Nmt) remove, and what they replace with a space.
_NMT_REMOVED = CharSet((0x01, 0x09, 0x0B, 0x0C, 0x0E, 0x20)) | CharSet.of("\x7f\x8f\x9f")
_NMT_SPACES = CharSet((0x200B, 0x2010)) | CharSet.of("\t\n\f\r\u1680\u2028\u2029\u2581\ufeff\ufffd")


class Origin(enum.IntEnum):
    """Where a segment of text starts. A step applies at its origin and at higher ones. Mirrored in the core."""

    INSIDE = 0  # at a chunk boundary, where only lexarray splits the text
    AFTER_TOKEN = 1  # after an added token
    START = 2


class ReplaceMode(enum.IntEnum):
    """Mirrored and explained in core/subwords/normalizer.hpp."""

    REPLACE = 0
    SURROUND = 1
    MARK_NEXT = 2


class Step(NamedTuple):
    """One step of the core's normalizer, with the facts about it that `chunking` needs."""

    native: _core.NormalizerStep
    affected: CharSet = ANY  # a text without these characters is left unchanged
    replacement: tuple[Node, str] | None = None  # the pattern and content of a Replace
    changes_start: bool = False
    maps_each_char: bool = False  # no character's result depends on ASCII punctuation after it, or the reverse


def build_normalizer(steps: list[Step]) -> _core.Normalizer:
    return _core.Normalizer([step.native for step in steps], CharSet.union(step.affected for step in steps).bounds)


def parse_normalizer(fields: Any, parser: RegexParser) -> list[Step]:
    return [step for config in flatten_sequence("normalizer", fields, "normalizers") for step in _steps(config, parser)]


def _steps(config: JsonObject, parser: RegexParser) -> Iterator[Step]:
    match config.kind:
        case "BertNormalizer":
            yield from _bert_steps(config)
        case "NFC" | "NFD" | "NFKC" | "NFKD":
            yield _normal_form(config.kind)
        case "Lowercase":
            yield _lowercase()
        case "StripAccents":
            yield _remove_class("accent")
        case "Nmt":
            yield from (replace_step(Run(_NMT_REMOVED), ""), replace_step(Run(_NMT_SPACES), " "))
        case "Replace":
            yield parse_replace(config, parser)
        case "Prepend":
            yield Step(_core.Prepend(_get_content(config, "prepend"), False, Origin.AFTER_TOKEN), changes_start=True)
        case "Strip":
            left = char_class("space").bounds if config.get("strip_left", bool) else ()
            right = char_class("space").bounds if config.get("strip_right", bool) else ()
            yield Step(_core.Strip(left, right, Origin.AFTER_TOKEN), changes_start=bool(left))
        case "Precompiled":
            if charsmap := _decode_charsmap(config.get("precompiled_charsmap", str, "")):
                joining = grapheme_suffixes() | grapheme_prefixes() | CharSet.of("\r")
                yield Step(_core.CharacterMap(charsmap, _grapheme_pattern(), joining.bounds))
        case _:
            raise config.unsupported()


def _decode_charsmap(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise InputError("its precompiled_charsmap is not base64") from None


def _get_content(config: JsonObject, key: str) -> str:
    if len(content := config.get(key, str)) > MAX_CONTENT_CHARS:
        raise config.unsupported(f"a {key} of over {MAX_CONTENT_CHARS} characters")
    return content


def parse_replace(config: JsonObject, parser: RegexParser) -> Step:
    return replace_step(parser.parse_pattern(config), _get_content(config, "content"))


def replace_step(pattern: Node, content: str, mode: ReplaceMode = ReplaceMode.REPLACE) -> Step:
    native = _core.Replace(compile_pattern(pattern), content, mode)
    matches_one_char = isinstance(pattern, Run) and pattern.max_count == 1
    return Step(native, edge_chars(pattern), (pattern, content), maps_each_char=matches_one_char)


def _bert_steps(config: JsonObject) -> Iterator[Step]:
    lowercase = config.get("lowercase", bool, True)
    if config.get("clean_text", bool, True):
        yield from (_remove_class("bert control"), replace_step(Run(char_class("space") - CharSet.of(" ")), " "))
    if config.get("handle_chinese_chars", bool, True):  # puts spaces around each
        chinese = char_class("bert chinese")
        yield Step(
            _core.Replace(compile_pattern(Run(chinese)), " ", ReplaceMode.SURROUND), chinese, maps_each_char=True
        )
    if config.get("strip_accents", bool, lowercase):
        yield from (_normal_form("NFD"), _remove_class("bert accent"))
    if lowercase:
        yield _lowercase()


@functools.cache
def _remove_class(name: str) -> Step:
    return replace_step(Run(char_class(name)), "")


def _pack_mapping(name: str) -> bytes:
    return _core.pack([char + replacement for char, replacement in char_mapping(name).items()])


@functools.cache
def _lowercase() -> Step:
    capitals = CharSet.of(char_mapping("Lowercase"))
    return Step(_core.ReplaceChars(capitals.bounds, _pack_mapping("Lowercase")), capitals, maps_each_char=True)


@functools.cache
def _normal_form(form: str) -> Step:
    composes, decomposition = form.endswith("C"), form[:-1] + "D"
    ranks = tables()["ranks"]  # rows of a mark and its canonical combining class
    compositions = tables()["compositions"][: None if composes else 0]
    decomposable = CharSet.of(char_mapping(decomposition))
    marks = CharSet.of(map(chr, ranks[:, 0].tolist() + compositions[:, 1].tolist()))
    affected = decomposable | marks | (_HANGUL_VOWELS_AND_FINALS if composes else _HANGUL_SYLLABLES)
    mapping = _pack_mapping(decomposition)
    native = _core.NormalForm(affected.bounds, decomposable.bounds, mapping, ranks.ravel(), compositions.ravel())
    return Step(native, affected, maps_each_char=True)


def grapheme_suffixes() -> CharSet:
    """The characters that belong to the grapheme before them."""
    return char_class("break Extend", "break ZWJ", "break SpacingMark")


def grapheme_prefixes() -> CharSet:
    """The characters that belong to the grapheme after them."""
    return char_class("break Prepend")


@functools.cache
def _grapheme_pattern() -> _core.Pattern:
    """Matches an extended grapheme cluster, as Unicode Standard Annex #29 defines it."""

    def run(name: str, min_count: int = 1, max_count: int = 1) -> Run:
        return Run(char_class(name if name.startswith("conjunct") else f"break {name}"), min_count, max_count)

    def star(name: str) -> Run:
        return run(name, 0, UNBOUNDED)

    def concat(*items: Node) -> Concat:
        return Concat(items)

    control = char_class("break Control") | CharSet.of("\r\n")
    vowels = Alternation((run("V", 1, UNBOUNDED), concat(run("LV"), star("V")), run("LVT")))
    linking = Run(char_class("conjunct Extend", "conjunct Linker"), 0, UNBOUNDED)
    linked = concat(star("conjunct Extend"), run("conjunct Linker"), linking, run("conjunct Consonant"))
    hangul = concat(star("L"), vowels, star("T")), run("L", 1, UNBOUNDED), run("T", 1, UNBOUNDED)
    emoji = concat(run("Pictographic"), Repeat(concat(star("Extend"), run("ZWJ"), run("Pictographic")), True, True))
    conjunct = concat(run("conjunct Consonant"), Repeat(linked, False, True))
    core = Alternation((*hangul, run("Regional_Indicator", 2, 2), emoji, conjunct, Run(ANY - control)))
    cluster = concat(star("Prepend"), core, Run(grapheme_suffixes(), 0, UNBOUNDED))
    return compile_pattern(Alternation((literal("\r\n"), Run(control), cluster)))
