"""Parses the regular expressions in a tokenizer.json. What it does not know, it refuses."""

import re
from typing import NamedTuple, TypeAlias

from lexarray.base.options import short_repr
from lexarray.subwords.characters import END, CharSet, having, named
from lexarray.subwords.json_object import JsonObject, UnsupportedError

UNBOUNDED = 2**32 - 1
MAX_NESTING = 20
MAX_COST = 3_000_000  # of one file's patterns: about 1,000 classes such as \p{L}, or 100,000 plain characters


class Run(NamedTuple):
    """As many characters of a set as there are, and then fewer."""

    chars: CharSet
    least: int = 1
    most: int = 1


class Concat(NamedTuple):
    items: tuple["Node", ...]


class Alternation(NamedTuple):
    options: tuple["Node", ...]


class Repeat(NamedTuple):
    item: "Node"
    is_optional: bool
    loops: bool


class Lookaround(NamedTuple):
    item: "Node"
    is_behind: bool
    is_negative: bool


Node: TypeAlias = Run | Concat | Alternation | Repeat | Lookaround
ANY = ~CharSet()

_GROUP = re.compile(r"\((?:\?(?:i?:|<?[=!])|(?!\?))")
_QUANTITY = re.compile(r"[?*+]|\{(\d{1,9})(?:(,)(\d{0,9}))?\}")
_CLASS = re.compile(r"\\(?:([sdwSDW])|([pP])\{(\w+)\})")
_LETTER = re.compile(r"\\x\{([\da-fA-F]{1,6})\}|\\u([\da-fA-F]{4})|\\x([0-7][\da-fA-F])|\\([nrtfv]|[^\w<>]|_)|([^\\])")
_CONTROLS = dict(zip("nrtfv", "\n\r\t\f\v", strict=True))
_OTHER_CASES = {"s": "ſ", "k": "\u212a"}


def literal(text: str) -> Node:
    return Run(CharSet.of(text)) if len(text) == 1 else Concat(tuple(Run(CharSet.of(char)) for char in text))


class RegexParser:
    """For one file, since their sizes add up."""

    def __init__(self) -> None:
        self._weight = 0

    def parse_pattern(self, part: JsonObject) -> Node:
        with JsonObject("pattern", part.get("pattern", dict)) as pattern:
            if pattern.holds("String", str):
                self._weigh(30 * len(text := pattern.get("String", str)))
                return literal(text)
            if not pattern.holds("Regex", dict):
                return self.parse(pattern.get("Regex", str))
            with JsonObject("pattern", pattern.get("Regex", dict)) as regex:
                if (syntax := regex.get("syntax", str)) not in ("oniguruma", "fancy_regex"):
                    raise regex.unsupported(f"the syntax {short_repr(syntax)}")
                return self.parse(regex.get("pattern", str), syntax == "oniguruma")

    def parse(self, text: str, oniguruma: bool = True) -> Node:
        self._text, self._at, self._oniguruma = text, 0, oniguruma
        node = self._either(0, False)
        if self._at < len(text):
            raise self._refusal()
        return node

    def _weigh(self, weight: int) -> None:
        self._weight += weight
        if self._weight > MAX_COST:
            raise UnsupportedError("regular expressions of this size")

    def _refusal(self) -> UnsupportedError:
        where = short_repr(self._text[self._at : self._at + 8]) if self._at < len(self._text) else "the end"
        return UnsupportedError(f"the regular expression {short_repr(self._text)}, at {where}")

    def _take(self, wanted: str) -> bool:
        found = self._text.startswith(wanted, self._at)
        self._at += len(wanted) * found
        return found

    def _match(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        if found := wanted.match(self._text, self._at):
            self._at = found.end()
        return found

    def _either(self, depth: int, any_case: bool) -> Node:
        options: list[Node] = []
        while not options or self._take("|"):
            items = []
            while self._text[self._at : self._at + 1] not in ("", "|", ")"):
                items.append(self._repeated(self._item(depth, any_case)))
            self._weigh(30)
            options.append(items[0] if len(items) == 1 else Concat(tuple(items)))
        return options[0] if len(options) == 1 else Alternation(tuple(options))

    def _repeated(self, item: Node) -> Node:
        start = self._at
        if not (found := self._match(_QUANTITY)):
            return item
        least, most = {"?": (0, 1), "*": (0, UNBOUNDED), "+": (1, UNBOUNDED)}.get(found[0]) or (
            int(found[1]),
            int(found[3] or UNBOUNDED) if found[2] else int(found[1]),
        )
        if isinstance(item, Run) and item.least == item.most == 1 and least <= most > 0:
            return Run(item.chars, least, most)
        if found[1] is None and not isinstance(item, Lookaround):
            return Repeat(item, least == 0, most > 1)
        self._at = start
        raise self._refusal()

    def _item(self, depth: int, any_case: bool) -> Node:
        if depth < MAX_NESTING and (opening := self._match(_GROUP)):
            item = self._either(depth + 1, any_case or "i" in opening[0])
            if not self._take(")"):
                raise self._refusal()
            return Lookaround(item, "<" in opening[0], "!" in opening[0]) if opening[0][-1] in "=!" else item
        if self._take(r"\A") or self._take(r"\z"):
            self._weigh(30)
            return Lookaround(Run(ANY), self._text[self._at - 1] == "A", True)
        if self._text[self._at] in "(?*+{^$":
            raise self._refusal()
        if any_case:
            return Run(self._in_any_case())
        return Run(~CharSet.of("\n") if self._take(".") else self._chars(depth, False))

    def _in_any_case(self) -> CharSet:
        if self._text[self._at] in ".[" or not (char := self._letter()).isascii():
            raise self._refusal()
        return CharSet.of(char.lower() + char.upper() + _OTHER_CASES.get(char.lower(), ""))

    def _chars(self, depth: int, in_brackets: bool) -> CharSet:
        if depth < MAX_NESTING and self._take("["):
            chars = self._bracketed(depth + 1)
        elif found := self._match(_CLASS):
            if (known := having(found[3]) if found[3] else self._shorthand(found[1].lower(), in_brackets)) is None:
                self._at = found.start()
                raise self._refusal()
            chars = ~known if (found[1] or found[2]).isupper() else known
        else:
            first = last = ord(self._letter())
            if in_brackets and not self._text.startswith("-]", self._at) and self._take("-"):
                last = ord(self._letter())
            if last < first:
                raise self._refusal()
            return CharSet((first, last + 1))
        self._weigh(len(chars.bounds) + 1000 * (len(chars.bounds) > 16))
        return chars

    def _shorthand(self, letter: str, in_brackets: bool) -> CharSet:
        chars = named({"s": "space", "d": "Nd", "w": "word"}[letter])
        if letter == "w" and self._oniguruma:
            return (chars - CharSet.of("\u200c\u200d")) | CharSet.of("" if in_brackets else "²³¹¼½¾")
        return chars

    def _bracketed(self, depth: int) -> CharSet:
        is_negated, sets = self._take("^"), []
        if self._text.startswith((":", "]"), self._at):
            raise self._refusal()
        while not self._take("]"):
            if self._text.startswith(("&&", "--", "~~"), self._at):
                raise self._refusal()
            sets.append(self._chars(depth, True))
        return ~CharSet.union(sets) if is_negated else CharSet.union(sets)

    def _letter(self) -> str:
        self._weigh(30)
        if self._text.startswith("[", self._at) or not (found := self._match(_LETTER)):
            raise self._refusal()
        if found[4] or found[5]:
            return _CONTROLS.get(found[4], found[4] or found[5])
        if (point := int(found[1] or found[2] or found[3], 16)) >= END:
            raise self._refusal()
        return chr(point)
