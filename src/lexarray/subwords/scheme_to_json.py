"""Expresses a scheme as the normalizer and pre-tokenizer of a tokenizer.json that tokenizes every text the same way."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from lexarray.korean.scheme import KoreanScheme
from lexarray.subwords.characters import NUM_CODE_POINTS, CharSet, char_mapping, tables
from lexarray.words import cleaning, folding
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme
from lexarray.words.scheme import CharClass, Scheme, SplitMode
from lexarray.words.standard_scheme import StandardScheme

Json: TypeAlias = dict[str, Any]
_ESCAPE, _PRIVATE_USE_START = "\ufdd0", 0xE000  # the escape is a noncharacter


def unsupported_option(scheme: Scheme) -> str | None:
    """The first option of the scheme that a tokenizer.json cannot express, if there is one."""
    sklearn = scheme if isinstance(scheme, SklearnScheme) else None
    causes = {
        "a function as unit": scheme.function is not None,
        f"unit={scheme.name!r}": isinstance(scheme, KoreanScheme),
        f"stem={scheme.stem!r}": scheme.stem is not None,
        f"ngrams={scheme.ngrams}": scheme.ngrams != (1, 1),
        'remove="html"': "html" in scheme.remove,
        "a split of several characters": isinstance(scheme, KerasScheme) and scheme.splits_in_python,
        "scikit-learn's character analyzers": sklearn and sklearn.analyzer != "word",
        "strip_accents": sklearn and sklearn.strip_accents,
        "this token_pattern": sklearn and sklearn.splits_in_python,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def normalizer(scheme: Scheme) -> Json | None:
    if not (isinstance(scheme, StandardScheme) or scheme.lower):
        return None
    steps = list(_standard_steps(scheme)) if isinstance(scheme, StandardScheme) else _lowercase_steps()
    return {"type": "Sequence", "normalizers": _protect_newer_chars(steps, scheme)}


def pre_tokenizer(scheme: Scheme) -> Json:
    """Keeps what matches the token pattern, and then removes short tokens and stop words."""
    steps = [_remove(_token_pattern(scheme), invert=True)]
    if (min_length := max(scheme.min_length, 2 if scheme.split_mode is SplitMode.LONG_WORDS else 1)) > 1:
        steps.append(_remove(rf"\A[\s\S]{{1,{min_length - 1}}}\z"))
    if stop_words := sorted(filter(is_utf8_encodable, set(scheme.clean_stop_words(list(scheme.stop_words))) - {""})):
        steps.append(_remove(rf"\A(?:{'|'.join(map(_escape_regex, stop_words))})\z"))
    return {"type": "Sequence", "pretokenizers": steps}


def is_utf8_encodable(token: str) -> bool:
    """False for a token with a lone surrogate, which no input of Hugging Face tokenizers can contain."""
    return token.isascii() or not re.search("[\ud800-\udfff]", token)


def _escape_regex(text: str) -> str:
    return "".join(char if char.isalnum() else f"\\x{{{ord(char):X}}}" for char in text)


def _remove(pattern: str, invert: bool = False) -> Json:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": invert}


def _replace(pattern: str | CharSet, content: str, kind: str = "Regex") -> Json:
    return {"type": "Replace", "pattern": {kind: str(pattern)}, "content": content}


def _group_chars(key: Callable[[str], Any]) -> defaultdict[Any, CharSet]:
    """Groups all Unicode characters by their key."""
    ranges, start = defaultdict(list), 0
    for value, run in itertools.groupby(map(key, map(chr, range(NUM_CODE_POINTS)))):
        end = start + len(list(run))
        ranges[value].append((start, end))
        start = end
    return defaultdict(CharSet, {value: CharSet.from_ranges(spans) for value, spans in ranges.items()})


@functools.lru_cache(16)
def _chars_where(test: Callable[[str], object]) -> CharSet:
    return _group_chars(lambda char: bool(test(char)))[True]


def _token_pattern(scheme: Scheme) -> str:
    """A regular expression for what the core's scanner does with each class of character."""
    if scheme.split_mode is SplitMode.CHARS:
        return r"[\s\S]"
    classes = _group_chars(scheme.char_class)
    letter = classes[CharClass.PART] | classes[CharClass.MARK]
    inner = classes[CharClass.INNER] | classes[CharClass.JOINER] | classes[CharClass.QUOTE]
    attached, rest = classes[CharClass.MARK] | classes[CharClass.TRAIL], letter | classes[CharClass.TRAIL]
    patterns = [f"{letter}{rest}*(?:{inner}{letter}{rest}*)*" if inner else f"{letter}+"]
    if single := classes[CharClass.SOLO] | classes[CharClass.QUOTE]:
        patterns.append(f"{single}{attached}*")
    if symbol := classes[CharClass.SYMBOL]:
        patterns.append(f"{classes[CharClass.FLAG]}{{1,2}}{attached}*")
        patterns.append(f"{symbol}(?:{attached}|{classes[CharClass.JOINER]}{symbol})*")
    return "|".join(patterns)


def _standard_steps(scheme: Any) -> Iterator[Json]:
    """Mirrors the normalization of a StandardScheme, step by step."""
    by_word = scheme.unit == "word"
    yield {"type": "NFC"}
    variants = defaultdict(list)
    for char, replacement in folding.replacements(scheme.unify).items():
        variants[replacement].append(char)
    yield from (_replace(CharSet.of(chars), replacement) for replacement, chars in variants.items())
    if "keycaps" in scheme.unify and (by_word or (scheme.unit == "space" and scheme.symbols)):
        yield from (_replace(keycap, f" {keycap} " if scheme.symbols else " ", "String") for keycap in folding.KEYCAPS)
    if scheme.lower:
        yield from _lowercase_steps()
        if "dotted-i" in scheme.unify:
            yield _replace(folding.DOTTED_I, "i", "String")
    if "accents" in scheme.remove:
        yield from ({"type": "NFD"}, _replace(_chars_where(cleaning.ACCENTS.match), ""))
    if "digits" in scheme.remove or "punctuation" in scheme.remove:
        table = cleaning.removal_table("digits" in scheme.remove, "punctuation" in scheme.remove, by_word)
        groups = _group_chars(lambda char: "kept" if (new := table[ord(char)]) == char else new)
        yield from (_replace(chars, new or "") for new, chars in groups.items() if new != "kept")
    if "invisibles" in scheme.unify:
        unspaced = _chars_where(folding.is_unspaced) | CharSet.of(folding.ZERO_WIDTH_SPACE)
        yield _replace(rf"\x{{200B}}(?<!{unspaced}[\s\S])\x{{200B}}*(?!{unspaced})", "")
        joiners, in_keycap = CharSet.of(folding.JOINERS), r"(?<=[\x{FE0E}\x{FE0F}])\x{20E3}"
        yield _replace(rf"{joiners}(?<={_chars_where(folding.is_non_joining)}[\s\S])(?!{in_keycap}){joiners}*", "")
    yield {"type": "NFC"}


@functools.cache
def _lowercase_steps() -> list[Json]:
    """Unlike Lowercase, `str.lower` gives a sigma at the end of a word its final form. Probing it reveals its rule."""

    def role(char: str) -> str:
        return "cased" if f" {char}Σ".lower()[-1] == "ς" else "ignorable" if f"a{char}Σ".lower()[-1] == "ς" else ""

    cased, ignorable = map(_group_chars(role).__getitem__, ("cased", "ignorable"))
    return [_replace(f"Σ(?<={cased}{ignorable}*Σ)(?!{ignorable}*{cased})", "ς"), {"type": "Lowercase"}]


def _protect_newer_chars(steps: list[Json], scheme: Scheme) -> list[Json]:
    """Hides characters from the steps that Hugging Face tokenizers would change and this Python does not know."""
    affected = set(char_mapping("Lowercase") if scheme.lower else ())
    if isinstance(scheme, StandardScheme):
        affected |= {*char_mapping("NFD"), *map(chr, [*tables()["ranks"][:, 0], *tables()["compositions"][:, 1]])}
    newer = sorted(char for char in affected if unicodedata.category(char) == "Cn")
    if all(scheme.char_class(char) is CharClass.GAP for char in [_ESCAPE, *newer]):  # no token contains them
        return [_replace(CharSet.of(newer), _ESCAPE), *steps] if newer else steps
    codes = {char: _ESCAPE + chr(point) for point, char in enumerate([_ESCAPE, *newer], _PRIVATE_USE_START)}
    escaping = [_replace(char, code, "String") for char, code in codes.items()]
    return [*escaping, *steps, *(_replace(code, char, "String") for char, code in reversed(codes.items()))]
