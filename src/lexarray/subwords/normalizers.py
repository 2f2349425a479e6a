"""A tokenizer's normalizer, as steps for the core."""

import base64
import enum
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.subwords.characters import CharSet, mapping, named, tables
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.regex_compiler import compiled, edge
from lexarray.subwords.regex_parser import ANY, UNBOUNDED, Alternation, Concat, Node, RegexParser, Repeat, Run

LONGEST_CONTENT = 64
_SPACE = CharSet.of(" ")
_SYLLABLES = CharSet((0xAC00, 0xD7A4))
# What SentencePiece's rules for machine translation drop, and what they make a space.
_NMT_DROPPED = CharSet((0x01, 0x09, 0x0B, 0x0C, 0x0E, 0x20)) | CharSet.of("\x7f\x8f\x9f")
_NMT_SPACES = CharSet((0x200B, 0x2010)) | CharSet.of("\t\n\f\r\u1680\u2028\u2029\u2581\ufeff\ufffd")


class Position(enum.IntEnum):
    """Where a stretch of text begins. Mirrored in core/subwords/rewriting.hpp."""

    INSIDE = 0  # at a space, where only lexarray cut the text
    AFTER_TOKEN = 1  # after an added token
    START = 2


class Step(NamedTuple):
    """The core's step, and what `chunking` must know of it."""

    rewrite: _core.Rewrite
    touched: CharSet = ANY  # it leaves a text without these as it is
    replaces: tuple[Node, str] | None = None
    marks_start: bool = False


def rewriting(steps: list[Step]) -> _core.Rewriting:
    return _core.Rewriting([step.rewrite for step in steps], CharSet.union(step.touched for step in steps).bounds)


def parse_normalizer(fields: Any, parser: RegexParser) -> list[Step]:
    steps: list[Step] = []
    for part in flatten_sequence("normalizer", fields, "normalizers"):
        with part:
            steps += _steps_of(part, parser)
    return steps


def _steps_of(part: JsonObject, parser: RegexParser) -> Iterator[Step]:
    match part.kind:
        case "BertNormalizer":
            yield from _bert_steps(part)
        case "NFC" | "NFD" | "NFKC" | "NFKD":
            yield _normal_form(part.kind)
        case "Lowercase":
            yield _lowering()
        case "StripAccents":
            yield _dropping("accent")
        case "Nmt":
            yield from (replacing(Run(_NMT_DROPPED), ""), replacing(Run(_NMT_SPACES), " "))
        case "Replace":
            yield replacing(parser.parse_pattern(part), content_of(part, "content"))
        case "Prepend":
            yield Step(_core.Prepend(content_of(part, "prepend"), False, Position.AFTER_TOKEN), marks_start=True)
        case "Strip":
            left, right = (
                named("space").bounds if part.get(key, bool) else () for key in ("strip_left", "strip_right")
            )
            yield Step(_core.Strip(left, right, Position.AFTER_TOKEN), marks_start=bool(left))
        case "Precompiled":
            if packed := base64.b64decode(part.get("precompiled_charsmap", str, ""), validate=True):
                yield Step(_core.CharacterMap(packed, _grapheme(), (clinging() | leading() | CharSet.of("\r")).bounds))
        case _:
            raise part.unsupported()


def content_of(part: JsonObject, key: str) -> str:
    if len(content := part.get(key, str)) > LONGEST_CONTENT:
        raise part.unsupported(f"a {key} of over {LONGEST_CONTENT} characters")
    return content


def replacing(pattern: Node, content: str) -> Step:
    return Step(_core.Replace(compiled(pattern), content, False), edge(pattern), (pattern, content))


def _bert_steps(part: JsonObject) -> Iterator[Step]:
    lowers = part.get("lowercase", bool, True)
    if part.get("clean_text", bool, True):
        yield from (_dropping("bert control"), replacing(Run(named("space") - _SPACE), " "))
    if part.get("handle_chinese_chars", bool, True):
        yield Step(_core.Replace(compiled(Run(named("bert chinese"))), " ", True), named("bert chinese"))
    if part.get("strip_accents", bool, lowers):
        yield from (_normal_form("NFD"), _dropping("bert accent"))
    if lowers:
        yield _lowering()


@functools.cache
def _dropping(name: str) -> Step:
    return replacing(Run(named(name)), "")


def _entries(table: dict[str, str]) -> bytes:
    return _core.pack([char + new for char, new in table.items()])


@functools.cache
def _lowering() -> Step:
    capitals = CharSet.of(table := mapping("Lowercase"))
    return Step(_core.Respell(capitals.bounds, _entries(table)), capitals)


@functools.cache
def _normal_form(form: str) -> Step:
    table, ranks = mapping(form[:-1] + "D"), tables()["ranks"]
    compositions = tables()["compositions"][: None if form.endswith("C") else 0]
    decomposed, marks = (
        CharSet.of(table),
        CharSet.of(map(chr, np.concatenate([ranks[:, 0], compositions[:, 1]]).tolist())),
    )
    hangul = CharSet((0x1161, 0x11C3)) if form.endswith("C") else _SYLLABLES
    touched = decomposed | marks | hangul
    return Step(
        _core.NormalForm(touched.bounds, decomposed.bounds, _entries(table), ranks.ravel(), compositions.ravel()),
        touched,
    )


def clinging() -> CharSet:
    """The characters that belong to the grapheme before them."""
    return named("break Extend", "break ZWJ", "break SpacingMark")


def leading() -> CharSet:
    """The characters that belong to the grapheme after them."""
    return named("break Prepend")


@functools.cache
def _grapheme() -> _core.Pattern:
    """An extended grapheme cluster, as Unicode's annex 29 defines it."""

    def run(names: str, least: int = 1, most: int = 1) -> Run:
        return Run(named(*(name if " " in name else f"break {name}" for name in names.split("|"))), least, most)

    def chain(*items: Node) -> Concat:
        return Concat(items)

    control = named("break Control") | CharSet.of("\r\n")
    vowels = Alternation((run("V", 1, UNBOUNDED), chain(run("LV"), run("V", 0, UNBOUNDED)), run("LVT")))
    linking = run("conjunct Extend|conjunct Linker", 0, UNBOUNDED)
    linked = chain(run("conjunct Extend", 0, UNBOUNDED), run("conjunct Linker"), linking, run("conjunct Consonant"))
    cores = (
        chain(run("L", 0, UNBOUNDED), vowels, run("T", 0, UNBOUNDED)),
        run("L", 1, UNBOUNDED),
        run("T", 1, UNBOUNDED),
        run("Regional_Indicator", 2, 2),
        chain(
            run("Pictographic"), Repeat(chain(run("Extend", 0, UNBOUNDED), run("ZWJ"), run("Pictographic")), True, True)
        ),
        chain(run("conjunct Consonant"), Repeat(linked, False, True)),
        Run(ANY - control),
    )
    usual = chain(Run(leading(), 0, UNBOUNDED), Alternation(cores), Run(clinging(), 0, UNBOUNDED))
    return compiled(Alternation((chain(Run(CharSet.of("\r")), Run(CharSet.of("\n"))), Run(control), usual)))
