"""A scheme's rules as the normalizer and pre-tokenizer of a tokenizer.json, which cut every text alike."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from lexarray.korean.scheme import KoreanScheme
from lexarray.subwords.characters import END, CharSet, mapping, tables
from lexarray.words import cleaning, unifying
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme
from lexarray.words.scheme import CharClass, Scheme, SplitMode
from lexarray.words.standard_scheme import StandardScheme

Json: TypeAlias = dict[str, Any]
_ESCAPE, _FIRST_CODE = "\ufdd0", 0xE000  # a noncharacter, and the characters for private use


def obstacle(scheme: Scheme) -> str | None:
    """The option that the format cannot express, if there is one."""
    peer = scheme if isinstance(scheme, SklearnScheme) else None
    causes = {
        "a function as unit": scheme.function is not None,
        f"unit={scheme.name!r}": isinstance(scheme, KoreanScheme),
        f"stem={scheme.stem!r}": scheme.stem is not None,
        f"ngrams={scheme.ngrams}": scheme.ngrams != (1, 1),
        'remove="html"': "html" in scheme.remove,
        "a split of several characters": isinstance(scheme, KerasScheme) and scheme.splits_in_python,
        "scikit-learn's character analyzers": peer and peer.analyzer != "word",
        "strip_accents": peer and peer.strip_accents,
        "this token_pattern": peer and peer.splits_in_python,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def normalizer(scheme: Scheme) -> Json | None:
    is_native = isinstance(scheme, StandardScheme)
    steps = list(_native_steps(scheme) if is_native else _lowering() if scheme.lower else ())
    return {"type": "Sequence", "normalizers": _shielded(steps, scheme, is_native)} if steps else None


def pre_tokenizer(scheme: Scheme) -> Json:
    steps = [_split(_token_pattern(scheme), True)]
    if (least := max(scheme.min_length, 2 * (scheme.cut is SplitMode.LONG_WORDS))) > 1:
        steps.append(_split(rf"\A[\s\S]{{1,{least - 1}}}\z", False))
    if stop_words := sorted(filter(is_writable, set(scheme.clean_stop_words(list(scheme.stop_words))) - {""})):
        steps.append(_split(rf"\A(?:{'|'.join(map(_escaped, stop_words))})\z", False))
    return {"type": "Sequence", "pretokenizers": steps}


def is_writable(token: str) -> bool:
    """UTF-8 cannot hold a lone surrogate, so no text that tokenizers is given has one either."""
    return token.isascii() or not re.search("[\ud800-\udfff]", token)


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() else f"\\x{{{ord(char):X}}}" for char in text)


def _split(pattern: str, keeps_matches: bool) -> Json:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": keeps_matches}


def _replacing(pattern: str | CharSet, content: str) -> Json:
    return {"type": "Replace", "pattern": {"Regex": str(pattern)}, "content": content}


def _respelling(old: str, new: str) -> Json:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def _sorted_by(kind_of: Callable[[str], Any]) -> defaultdict[Any, CharSet]:
    """Every character, by what this Python says of it."""
    ranges, point = defaultdict(list), 0
    for kind, run in itertools.groupby(map(kind_of, map(chr, range(END)))):
        ranges[kind].append((point, point := point + len(list(run))))
    return defaultdict(CharSet, {kind: CharSet.spanning(spans) for kind, spans in ranges.items()})


@functools.lru_cache(16)
def _where(test: Callable[[str], object]) -> CharSet:
    return _sorted_by(lambda char: bool(test(char)))[True]


def _token_pattern(scheme: Scheme) -> str:
    """What core/words/cleaner.hpp does with each kind of character."""
    if scheme.cut is SplitMode.CHARS:
        return r"[\s\S]"
    kinds = _sorted_by(scheme.kind)
    part, inner = (
        kinds[CharClass.PART] | kinds[CharClass.MARK],
        kinds[CharClass.INNER] | kinds[CharClass.JOINER] | kinds[CharClass.QUOTE],
    )
    attached, rest = kinds[CharClass.MARK] | kinds[CharClass.TRAIL], part | kinds[CharClass.TRAIL]
    patterns = [f"{part}{rest}*(?:{inner}{part}{rest}*)*" if inner else f"{part}+"]
    if alone := kinds[CharClass.SOLO] | kinds[CharClass.QUOTE]:
        patterns.append(f"{alone}{attached}*")
    if symbol := kinds[CharClass.SYMBOL]:
        patterns += (
            f"{kinds[CharClass.FLAG]}{{1,2}}{attached}*",
            f"{symbol}(?:{attached}|{kinds[CharClass.JOINER]}{symbol})*",
        )
    return "|".join(patterns)


def _native_steps(scheme: Any) -> Iterator[Json]:
    """NativeScheme.clean, step by step."""
    by_word = scheme.unit == "word"
    yield {"type": "NFC"}
    spellings = defaultdict(list)
    for char, spelling in unifying.replacements(scheme.unify).items():
        spellings[spelling].append(char)
    yield from (_replacing(CharSet.of(chars), spelling) for spelling, chars in spellings.items())
    if "keycaps" in scheme.unify and (by_word or (scheme.unit == "space" and scheme.symbols)):
        yield from (_respelling(keycap, f" {keycap} " if scheme.symbols else " ") for keycap in unifying.KEYCAPS)
    if scheme.lower:
        yield from _lowering()
        yield from [_respelling(unifying.DOTTED_I, "i")] * ("dotted-i" in scheme.unify)
    if "accents" in scheme.remove:
        yield from ({"type": "NFD"}, _replacing(_where(cleaning.ACCENTS.match), ""))
    if (digits := "digits" in scheme.remove) | (punctuation := "punctuation" in scheme.remove):
        removed = cleaning.removal_table(digits, punctuation, by_word)
        for spelling, chars in _sorted_by(lambda char: (new := removed[ord(char)]) == char or new).items():
            yield from [_replacing(chars, spelling or "")] * (spelling is not True)
    if "invisibles" in scheme.unify:
        unspaced, joiners = (
            _where(unifying.is_unspaced) | CharSet.of(unifying.ZERO_WIDTH_SPACE),
            CharSet.of(unifying.JOINERS),
        )
        yield _replacing(rf"\x{{200B}}(?<!{unspaced}[\s\S])\x{{200B}}*(?!{unspaced})", "")
        in_keycap = r"(?<=[\x{FE0E}\x{FE0F}])\x{20E3}"
        yield _replacing(rf"{joiners}(?<={_where(unifying.is_plain)}[\s\S])(?!{in_keycap}){joiners}*", "")
    yield {"type": "NFC"}


@functools.cache
def _lowering() -> list[Json]:
    """Python gives a sigma at the end of a word its own form. Probing it tells which characters count as letters."""

    def role(char: str) -> str:
        return "cased" if f" {char}Σ".lower()[-1] == "ς" else "passed" if f"a{char}Σ".lower()[-1] == "ς" else ""

    cased, passed = map(_sorted_by(role).__getitem__, ("cased", "passed"))
    return [_replacing(f"Σ(?<={cased}{passed}*Σ)(?!{passed}*{cased})", "ς"), {"type": "Lowercase"}]


def _shielded(steps: list[Json], scheme: Scheme, normalizes: bool) -> list[Json]:
    """tokenizers knows characters that this Python does not, and would change them. They are hidden from it."""
    known = {*mapping("Lowercase")} if scheme.lower else set()
    if normalizes:
        known |= {*mapping("NFD"), *map(chr, [*tables()["ranks"][:, 0], *tables()["compositions"][:, 1]])}
    newer = sorted(char for char in known if unicodedata.category(char) == "Cn")
    if all(scheme.kind(char) is CharClass.GAP for char in [_ESCAPE, *newer]):
        return [_replacing(CharSet.of(newer), _ESCAPE)] * bool(newer) + steps
    codes = [(char, _ESCAPE + chr(code)) for code, char in enumerate([_ESCAPE, *newer], _FIRST_CODE)]
    return [*itertools.starmap(_respelling, codes), *steps, *(_respelling(code, char) for char, code in codes[::-1])]
