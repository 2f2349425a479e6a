"""Parses the regular expressions of a tokenizer.json into a syntax tree, and rejects any syntax it does not know.

A pattern is in Oniguruma's syntax unless its file says fancy_regex. Both are read as tokenizers 1.0 reads them.
"""

import re
from typing import NamedTuple, TypeAlias

from lexarray.base.options import short_repr
from lexarray.subwords.characters import NUM_CODE_POINTS, CharSet, case_variants, char_class, unicode_property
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
    """A group with ? (optional), + (loops) or * (both). One that is only optional matches up to `times` times."""

    item: "Node"
    is_optional: bool
    loops: bool
    is_lazy: bool = False
    times: int = 1


class Atomic(NamedTuple):
    """Keeps the first match of its item, even if what follows then fails."""

    item: "Node"


class Lookaround(NamedTuple):
    item: "Node"
    is_behind: bool
    is_negative: bool


Node: TypeAlias = Run | Concat | Alternation | Repeat | Atomic | Lookaround
ANY = ~CharSet()

_NEWLINE = CharSet.of("\n")
_TEXT_START = Lookaround(Run(ANY), is_behind=True, is_negative=True)
_TEXT_END = Lookaround(Run(ANY), is_behind=False, is_negative=True)
_LINE_START = Concat((_TEXT_START._replace(item=Run(~_NEWLINE)), _TEXT_END._replace(is_negative=False)))
_LINE_END = _TEXT_END._replace(item=Run(~_NEWLINE))
_BEFORE_FINAL_NEWLINES = Lookaround(Concat((Atomic(Run(_NEWLINE, 0, UNBOUNDED)), _TEXT_END)), False, False)

_GROUP = re.compile(r"\((?:\?(?:(-?i)?:|(<?[=!]|>)|<[a-zA-Z_]\w*>)|(?!\?))")
_FLAG = re.compile(r"\(\?(-?i)\)")
_ANCHOR = re.compile(r"[$^]|\\[AzZbB]")
_QUANTIFIER = re.compile(r"([?*+]|\{(?!,?\})(\d{0,9})(?:(,)(\d{0,9}))?\})([?+]?)")
_CLASS = re.compile(r"\\(?:([sdwSDW])|([pP])\{(\^?)(\w+)\})")
_CHAR = re.compile(r"\\x\{([\da-fA-F]{1,6})\}|\\u([\da-fA-F]{4})|\\x([0-7][\da-fA-F])|\\([nrtfv]|[^\w<>]|_)|([^\\])")
_COUNTS = {"?": (0, 1), "*": (0, UNBOUNDED), "+": (1, UNBOUNDED)}
_CONTROLS = dict(zip("nrtfv", "\n\r\t\f\v", strict=True))


def literal(text: str) -> Node:
    return Run(CharSet.of(text)) if len(text) == 1 else Concat(tuple(Run(CharSet.of(char)) for char in text))


def _set_cost(chars: CharSet) -> int:
    return len(chars.bounds) + (1000 if len(chars.bounds) > 16 else 0)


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
        self._is_behind = False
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
        if flag := self._match(_FLAG):  # anywhere but at the start, Oniguruma and tokenizers 1.0 differ on its scope
            ignore_case = flag[1] == "i"
        branches: list[Node] = []
        while not branches or self._take("|"):
            items = []
            while self._position < len(self._text) and not self._peek("|", ")"):
                items.append(self._anchor() or self._quantified(depth, ignore_case))
            self._add_cost(_NODE_COST)
            branches.append(items[0] if len(items) == 1 else Concat(tuple(items)))
        return branches[0] if len(branches) == 1 else Alternation(tuple(branches))

    def _anchor(self) -> Node | None:
        """Anchors become lookarounds, so that neither the matcher nor the proofs about chunks need a case for them."""
        if not (found := self._match(_ANCHOR)):
            return None
        self._add_cost(_NODE_COST)
        if found[0] in (r"\b", r"\B"):
            word, is_boundary = Run(self._shorthand("w", in_brackets=False)), found[0] == r"\b"
            self._add_cost(4 * _set_cost(word.chars))
            cases = ((Lookaround(word, True, no), Lookaround(word, False, no != is_boundary)) for no in (False, True))
            return Alternation(tuple(map(Concat, cases)))
        if self._oniguruma and found[0] in "^$":
            return _LINE_START if found[0] == "^" else _LINE_END
        return _TEXT_START if found[0] in ("^", r"\A") else _BEFORE_FINAL_NEWLINES if found[0] == r"\Z" else _TEXT_END

    def _quantified(self, depth: int, ignore_case: bool) -> Node:
        cost_before = self._cost
        item = self._atom(depth, ignore_case)
        if not (found := self._match(_QUANTIFIER)):
            return item
        symbol, low, comma, high, suffix = found.groups()
        min_count, max_count = _COUNTS.get(symbol) or (int(low or 0), int(high or UNBOUNDED) if comma else int(low))
        in_oniguruma_braces = self._oniguruma and symbol not in _COUNTS
        is_ambiguous = in_oniguruma_braces and suffix == "?" and not comma  # optional there, and lazy in tokenizers 1.0
        if max_count < max(min_count, 1) or isinstance(item, Lookaround) or is_ambiguous:
            raise self._error(found.start())
        node = self._repeat(item, min_count, max_count, suffix == "?", self._cost - cost_before)
        if suffix != "+":
            return node
        # In Oniguruma, x{1,3}+ is not possessive, but means (?:x{1,3})+.
        return Repeat(node, is_optional=False, loops=True) if in_oniguruma_braces else self._atomic(node, found.start())

    def _repeat(self, item: Node, min_count: int, max_count: int, is_lazy: bool, item_cost: int) -> Node:
        if isinstance(item, Run) and item.min_count == item.max_count == 1 and not is_lazy:
            return Run(item.chars, min_count, max_count)
        loops = max_count == UNBOUNDED
        self._add_cost(item_cost * max((min_count if loops else max_count) - 1, 0))  # the compiler copies the item
        if loops:
            items = [item] * (min_count - 1) + [Repeat(item, min_count == 0, True, is_lazy)]
        else:
            optional = [Repeat(item, True, False, is_lazy, max_count - min_count)] if max_count > min_count else []
            items = [*[item] * min_count, *optional]
        return items[0] if len(items) == 1 else Concat(tuple(items))

    def _atomic(self, item: Node, position: int) -> Node:
        if self._is_behind:  # a lookbehind is matched backwards, which would keep a different first match
            raise self._error(position)
        return Atomic(item)

    def _atom(self, depth: int, ignore_case: bool) -> Node:
        if depth < MAX_NESTING and (opening := self._match(_GROUP)):
            flag, kind = opening.groups("")
            was_behind, self._is_behind = self._is_behind, self._is_behind or "<" in kind
            item = self._alternation(depth + 1, flag == "i" if flag else ignore_case)
            self._is_behind = was_behind
            if not self._take(")"):
                raise self._error()
            if kind == ">":
                return self._atomic(item, opening.start())
            return Lookaround(item, "<" in kind, "!" in kind) if kind else item
        if self._peek(*"(?*+{"):
            raise self._error()
        if self._take("."):
            self._add_cost(_NODE_COST)
            return Run(~_NEWLINE)
        return Run(self._char_set(depth, ignore_case, in_brackets=False))

    def _char_set(self, depth: int, ignore_case: bool, in_brackets: bool) -> CharSet:
        if depth < MAX_NESTING and self._take("["):
            chars = self._bracketed(depth + 1, ignore_case)
        elif found := self._match(_CLASS):
            known = unicode_property(found[4]) if found[4] else self._shorthand(found[1].lower(), in_brackets)
            if known is None:
                raise self._error(found.start())
            known = self._with_other_cases(known) if ignore_case else known
            chars = ~known if (found[1] or found[2]).isupper() != bool(found[3]) else known
        else:
            first = last = ord(self._char())
            if in_brackets and not self._peek("-]") and self._take("-"):
                last = ord(self._char())
            if last < first:
                raise self._error()
            chars = CharSet((first, last + 1))
            return self._with_other_cases(chars) if ignore_case else chars
        self._add_cost(_set_cost(chars))
        return chars

    def _with_other_cases(self, chars: CharSet) -> CharSet:
        variants = case_variants(chars)
        self._add_cost(_NODE_COST + len(variants))
        return chars | CharSet.of(variants)

    def _shorthand(self, letter: str, in_brackets: bool) -> CharSet:
        chars = char_class({"s": "space", "d": "Nd", "w": "word"}[letter])
        if letter == "w" and self._oniguruma:
            return (chars - CharSet.of("\u200c\u200d")) | CharSet.of("" if in_brackets else "²³¹¼½¾")
        return chars

    def _bracketed(self, depth: int, ignore_case: bool) -> CharSet:
        is_negated = self._take("^")
        if self._peek(":"):
            raise self._error()
        operands = [self._union(depth, ignore_case)]
        while self._take("&&"):
            operands.append(self._union(depth, ignore_case))
        self._take("]")
        chars = operands[0] if len(operands) == 1 else ~CharSet.union(~operand for operand in operands)
        return ~chars if is_negated else chars

    def _union(self, depth: int, ignore_case: bool) -> CharSet:
        """The items of a class, up to its end or to an intersection."""
        sets = []
        while not self._peek("]", "&&"):
            if self._peek("--", "~~"):
                raise self._error()
            sets.append(self._char_set(depth, ignore_case, in_brackets=True))
        if not sets:
            raise self._error()
        return CharSet.union(sets)

    def _char(self) -> str:
        self._add_cost(_NODE_COST)
        if self._peek("[") or not (found := self._match(_CHAR)):
            raise self._error()
        if found[4] or found[5]:  # an escaped or a plain character; the other groups are hexadecimal code points
            return _CONTROLS.get(found[4], found[4] or found[5])
        if (point := int(found[1] or found[2] or found[3], 16)) >= NUM_CODE_POINTS:
            raise self._error()
        return chr(point)
