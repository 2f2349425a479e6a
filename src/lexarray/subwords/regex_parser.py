"""Parses the regular expressions of a tokenizer.json into a syntax tree, and rejects any syntax it does not know."""

import re
from typing import NamedTuple, TypeAlias

from lexarray.base.options import short_repr
from lexarray.subwords.characters import NUM_CODE_POINTS, CharSet, char_class, unicode_property
from lexarray.subwords.json_object import JsonObject, UnsupportedError

UNBOUNDED = 2**32 - 1
MAX_NESTING = 20
MAX_COST = 3_000_000  # for all patterns of a file: about 1,000 classes such as \p{L}, or 100,000 literal characters
_NODE_COST = 30


class Run(NamedTuple):
    """Greedily matches from `min_count` to `max_count` characters of a set."""

    chars: CharSet
    min_count: int = 1
    max_count: int = 1


class Concat(NamedTuple):
    items: tuple["Node", ...]


class Alternation(NamedTuple):
    items: tuple["Node", ...]


class Repeat(NamedTuple):
    """A group with ? (optional), + (loops) or * (both)."""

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
_QUANTIFIER = re.compile(r"[?*+]|\{(\d{1,9})(?:(,)(\d{0,9}))?\}")
_CLASS = re.compile(r"\\(?:([sdwSDW])|([pP])\{(\w+)\})")
_CHAR = re.compile(r"\\x\{([\da-fA-F]{1,6})\}|\\u([\da-fA-F]{4})|\\x([0-7][\da-fA-F])|\\([nrtfv]|[^\w<>]|_)|([^\\])")
_COUNTS = {"?": (0, 1), "*": (0, UNBOUNDED), "+": (1, UNBOUNDED)}
_CONTROLS = dict(zip("nrtfv", "\n\r\t\f\v", strict=True))
_NON_ASCII_CASES = {"s": "ſ", "k": "\u212a"}


def literal(text: str) -> Node:
    return Run(CharSet.of(text)) if len(text) == 1 else Concat(tuple(Run(CharSet.of(char)) for char in text))


class RegexParser:
    """A recursive descent parser. Use one for each file, since the limit on size applies to all its patterns."""

    _cost = 0

    def parse_pattern(self, config: JsonObject) -> Node:
        """Parses the "pattern" of a Split or a Replace."""
        with JsonObject("pattern", config.get("pattern", dict)) as pattern:
            if pattern.has("String", str):
                text = pattern.get("String", str)
                self._add_cost(_NODE_COST * len(text))
                return literal(text)
            if not pattern.has("Regex", dict):
                return self.parse(pattern.get("Regex", str))
            with JsonObject("pattern", pattern.get("Regex", dict)) as regex:
                if (syntax := regex.get("syntax", str)) not in ("oniguruma", "fancy_regex"):
                    raise regex.unsupported(f"the syntax {short_repr(syntax)}")
                return self.parse(regex.get("pattern", str), syntax == "oniguruma")

    def parse(self, text: str, oniguruma: bool = True) -> Node:
        self._text, self._position, self._oniguruma = text, 0, oniguruma
        node = self._alternation(0, ignore_case=False)
        if self._position < len(text):
            raise self._error()
        return node

    def _add_cost(self, cost: int) -> None:
        self._cost += cost
        if self._cost > MAX_COST:
            raise UnsupportedError("regular expressions of this size")

    def _error(self, position: int | None = None) -> UnsupportedError:
        rest = self._text[self._position if position is None else position :]
        where = short_repr(rest[:8]) if rest else "the end"
        return UnsupportedError(f"the regular expression {short_repr(self._text)}, at {where}")

    def _peek(self, *prefixes: str) -> bool:
        return self._text.startswith(prefixes, self._position)

    def _take(self, prefix: str) -> bool:
        if found := self._text.startswith(prefix, self._position):
            self._position += len(prefix)
        return found

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position):
            self._position = found.end()
        return found

    def _alternation(self, depth: int, ignore_case: bool) -> Node:
        branches: list[Node] = []
        while not branches or self._take("|"):
            items = []
            while self._position < len(self._text) and not self._peek("|", ")"):
                items.append(self._quantified(self._atom(depth, ignore_case)))
            self._add_cost(_NODE_COST)
            branches.append(items[0] if len(items) == 1 else Concat(tuple(items)))
        return branches[0] if len(branches) == 1 else Alternation(tuple(branches))

    def _quantified(self, item: Node) -> Node:
        if not (found := self._match(_QUANTIFIER)):
            return item
        low, comma, high = found.groups()
        min_count, max_count = _COUNTS.get(found[0]) or (int(low), int(high or UNBOUNDED) if comma else int(low))
        if isinstance(item, Run) and item.min_count == item.max_count == 1 and max_count >= max(min_count, 1):
            return Run(item.chars, min_count, max_count)
        if found[0] in _COUNTS and not isinstance(item, Lookaround):
            return Repeat(item, min_count == 0, max_count > 1)
        raise self._error(found.start())

    def _atom(self, depth: int, ignore_case: bool) -> Node:
        if depth < MAX_NESTING and (opening := self._match(_GROUP)):
            item = self._alternation(depth + 1, ignore_case or "i" in opening[0])
            if not self._take(")"):
                raise self._error()
            return Lookaround(item, "<" in opening[0], "!" in opening[0]) if opening[0][-1] in "=!" else item
        if self._take(r"\A") or self._take(r"\z"):
            self._add_cost(_NODE_COST)
            return Lookaround(Run(ANY), is_behind=self._text[self._position - 1] == "A", is_negative=True)
        if self._peek(*"(?*+{^$"):
            raise self._error()
        if not ignore_case:
            return Run(~CharSet.of("\n") if self._take(".") else self._char_set(depth, in_brackets=False))
        if self._peek(".", "[") or not (char := self._char()).isascii():
            raise self._error()
        return Run(CharSet.of(char.lower() + char.upper() + _NON_ASCII_CASES.get(char.lower(), "")))

    def _char_set(self, depth: int, in_brackets: bool) -> CharSet:
        if depth < MAX_NESTING and self._take("["):
            chars = self._bracketed(depth + 1)
        elif found := self._match(_CLASS):
            known = unicode_property(found[3]) if found[3] else self._shorthand(found[1].lower(), in_brackets)
            if known is None:
                raise self._error(found.start())
            chars = ~known if (found[1] or found[2]).isupper() else known
        else:
            first = last = ord(self._char())
            if in_brackets and not self._peek("-]") and self._take("-"):
                last = ord(self._char())
            if last < first:
                raise self._error()
            return CharSet((first, last + 1))
        self._add_cost(len(chars.bounds) + (1000 if len(chars.bounds) > 16 else 0))
        return chars

    def _shorthand(self, letter: str, in_brackets: bool) -> CharSet:
        chars = char_class({"s": "space", "d": "Nd", "w": "word"}[letter])
        if letter == "w" and self._oniguruma:
            return (chars - CharSet.of("\u200c\u200d")) | CharSet.of("" if in_brackets else "²³¹¼½¾")
        return chars

    def _bracketed(self, depth: int) -> CharSet:
        is_negated, sets = self._take("^"), []
        if self._peek(":", "]"):
            raise self._error()
        while not self._take("]"):
            if self._peek("&&", "--", "~~"):
                raise self._error()
            sets.append(self._char_set(depth, in_brackets=True))
        return ~CharSet.union(sets) if is_negated else CharSet.union(sets)

    def _char(self) -> str:
        self._add_cost(_NODE_COST)
        if self._peek("[") or not (found := self._match(_CHAR)):
            raise self._error()
        if found[4] or found[5]:  # an escaped or a plain character; the other groups are hexadecimal code points
            return _CONTROLS.get(found[4], found[4] or found[5])
        if (point := int(found[1] or found[2] or found[3], 16)) >= NUM_CODE_POINTS:
            raise self._error()
        return chr(point)
