"""Compiles a parsed regular expression for the core's backtracking matcher, and analyzes what it can match."""

import enum
import itertools
from collections.abc import Collection, Iterator

from lexarray import _core
from lexarray.subwords.characters import CharSet
from lexarray.subwords.json_object import UnsupportedError
from lexarray.subwords.regex_parser import Alternation, Atomic, Concat, Lookaround, Node, Repeat, Run


class Op(enum.IntEnum):
    """An instruction is an op, a character set and the operands `first` and `second`. Mirrored in the core."""

    RUN = 0  # match from `first` to `second` characters of the set
    FORK = 1  # continue, and backtrack to `first`. With `second`, jump there if the next character is not in the set
    JUMP = 2  # go to `first`
    # The lookarounds test the instructions that follow them, and then go to `first`.
    AHEAD = 3
    NOT_AHEAD = 4
    BEHIND = 5
    NOT_BEHIND = 6
    ACCEPT = 7
    ATOMIC = 8  # match the instructions that follow, never backtrack into them, and go to `first`
    POSSESSIVE_RUN = 9  # like RUN, but it never gives characters back


def compile_pattern(node: Node) -> _core.Pattern:
    if can_match_empty(node):
        raise UnsupportedError("a pattern that can match the empty text")
    program = _Program(edge_chars(node))
    program.add(node, backwards=False)
    program.emit(Op.ACCEPT)
    return _core.Pattern(list(map(tuple, program.instructions)), [chars.bounds for chars in program.sets])


class _Program:
    def __init__(self, first_chars: CharSet) -> None:
        self.instructions: list[list[int]] = []
        self.sets = {first_chars: 0}

    def emit(self, op: int, chars: CharSet | None = None, first: int = 0, second: int = 0) -> list[int]:
        set_index = 0 if chars is None else self.sets.setdefault(chars, len(self.sets))
        self.instructions.append([op, set_index, first, second])
        return self.instructions[-1]

    def _patch(self, *instructions: list[int]) -> None:
        """Makes the next instruction the target of these earlier ones."""
        for instruction in instructions:
            instruction[2] = len(self.instructions)

    def _fork(self, node: Node, backwards: bool) -> list[int]:
        return self.emit(Op.FORK, edge_chars(node, backwards), 0, int(not can_match_empty(node)))

    def add(self, node: Node, backwards: bool) -> None:
        match node:
            case Run(chars, min_count, max_count):
                self.emit(Op.RUN, chars, min_count, max_count)
            case Concat(items):
                for item in reversed(items) if backwards else items:
                    self.add(item, backwards)
            case Alternation(branches):
                jumps = []
                for branch in branches[:-1]:
                    fork = self._fork(branch, backwards)
                    self.add(branch, backwards)
                    jumps.append(self.emit(Op.JUMP))
                    self._patch(fork)
                self.add(branches[-1], backwards)
                self._patch(*jumps)
            case Repeat():
                self._add_repeat(node, backwards)
            case Atomic(Run(chars, min_count, max_count)):
                self.emit(Op.POSSESSIVE_RUN, chars, min_count, max_count)
            case Atomic(item):
                self._add_subprogram(Op.ATOMIC, item, backwards)
            case Lookaround(item, is_behind, is_negative):
                self._add_subprogram((Op.BEHIND if is_behind else Op.AHEAD) + is_negative, item, is_behind)

    def _add_subprogram(self, op: int, item: Node, backwards: bool) -> None:
        call = self.emit(op)
        self.add(item, backwards)
        self.emit(Op.ACCEPT)
        self._patch(call)

    def _add_repeat(self, repeat: Repeat, backwards: bool) -> None:
        if (repeat.loops or repeat.times > 1) and can_match_empty(repeat.item):
            raise UnsupportedError("a pattern that repeats a group which can be empty")
        exits = []
        for _ in range(repeat.times):
            if repeat.is_optional:
                exits.append(self._enter_or_exit(repeat, backwards))
            start = len(self.instructions)
            self.add(repeat.item, backwards)
        if repeat.loops:
            exits.append(self._enter_or_exit(repeat, backwards))
            self.emit(Op.JUMP, first=start)
        self._patch(*exits)

    def _enter_or_exit(self, repeat: Repeat, backwards: bool) -> list[int]:
        """Emits the choice between one more item and the end of the repeat. Returns the instruction that exits."""
        if not repeat.is_lazy:
            return self._fork(repeat.item, backwards)
        fork, jump = self.emit(Op.FORK), self.emit(Op.JUMP)
        self._patch(fork)
        return jump


def _children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Repeat | Atomic | Lookaround):
        return (node.item,)
    return () if isinstance(node, Run) else node.items


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from _walk(child)


def can_match_empty(node: Node) -> bool:
    if isinstance(node, Run):
        return node.min_count == 0
    if isinstance(node, Lookaround) or (isinstance(node, Repeat) and node.is_optional):
        return True
    return (any if isinstance(node, Alternation) else all)(map(can_match_empty, _children(node)))


def edge_chars(node: Node, last: bool = False) -> CharSet:
    """The characters that a match can start with or, if `last`, end with."""
    return CharSet.union(_edge_sets(node, last))


def _edge_sets(node: Node, last: bool, with_lookaheads: bool = False) -> Iterator[CharSet]:
    if isinstance(node, Run):
        yield node.chars
    elif with_lookaheads or not isinstance(node, Lookaround):
        for child in reversed(_children(node)) if last else _children(node):
            yield from _edge_sets(child, last, with_lookaheads)
            if isinstance(node, Concat) and not can_match_empty(child):
                return


def alphabet(pattern: Node) -> CharSet:
    """Every character that the pattern matches or tests in a lookaround."""
    return CharSet.union(node.chars for node in _walk(pattern) if isinstance(node, Run))


def can_span_boundary(pattern: Node, following: Collection[str], blank: CharSet) -> bool:
    """Whether a match can contain, or look at, both a character that is not blank and one of `following` after it.

    If not, every test of that character fails as it would at the end of a text. So the matcher takes the same steps in
    a chunk as in the entire text, whichever repeats are lazy or possessive.
    """

    def can_end_nonblank(item: Node) -> bool:
        return any(chars - blank for chars in set(_edge_sets(item, last=True)))

    def can_start_with_char(item: Node) -> bool:
        return any(char in chars for chars in _edge_sets(item, False, with_lookaheads=True) for char in following)

    for node in _walk(pattern):
        if isinstance(node, Lookaround) and node.is_behind:
            return True
        loops = isinstance(node, Run) and node.max_count > 1
        loops |= isinstance(node, Repeat) and (node.loops or node.times > 1)
        if loops and can_start_with_char(node) and can_end_nonblank(node):
            return True
        if isinstance(node, Concat):
            after_nonblank = False
            for item in node.items:
                if after_nonblank and can_start_with_char(item):
                    return True
                after_nonblank = can_end_nonblank(item) or (after_nonblank and can_match_empty(item))
    return False


def always_matches(pattern: Node, char: str) -> bool:
    """Whether the pattern is certain to match wherever this character occurs."""
    if isinstance(pattern, Run):
        return pattern.min_count <= 1 and char in pattern.chars
    if not isinstance(pattern, Concat):
        return not isinstance(pattern, Lookaround) and any(always_matches(item, char) for item in _children(pattern))
    # A possessive item cannot be skipped if it may take the character, because it would not give it back.
    items = list(itertools.dropwhile(lambda item: _is_optional(item) and not _may_keep(item, char), pattern.items))
    return bool(items) and always_matches(items[0], char) and all(map(_is_optional, items[1:]))


def _is_optional(node: Node) -> bool:
    """Whether it matches, if only the empty text, at every position."""
    if isinstance(node, Atomic):
        return _is_optional(node.item)
    return (isinstance(node, Run) and node.min_count == 0) or (isinstance(node, Repeat) and node.is_optional)


def _may_keep(node: Node, char: str) -> bool:
    return isinstance(node, Atomic) and char in edge_chars(node)
