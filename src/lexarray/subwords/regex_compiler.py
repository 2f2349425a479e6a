"""Compiles a parsed pattern for the core, and says what its matches can look like."""

import enum
from collections.abc import Iterator

from lexarray import _core
from lexarray.subwords.characters import CharSet
from lexarray.subwords.json_object import UnsupportedError
from lexarray.subwords.regex_parser import Alternation, Concat, Lookaround, Node, Repeat, Run


class Op(enum.IntEnum):
    """A step is one of these, a set, and two numbers. Mirrored in core/subwords/pattern.hpp."""

    RUN = 0  # from `first` to `second` characters of the set
    FORK = 1  # on, or else to step `first`; if `second`, there at once unless the next character is in the set
    JUMP = 2  # to step `first`
    # These test the steps that follow, and go on at step `first`.
    AHEAD = 3
    NOT_AHEAD = 4
    BEHIND = 5
    NOT_BEHIND = 6
    ACCEPT = 7


def compiled(node: Node) -> _core.Pattern:
    if can_match_empty(node):
        raise UnsupportedError("a pattern that can match the empty text")
    program = _Program(edge(node))
    program.add(node, False)
    program.step(Op.ACCEPT)
    return _core.Pattern(list(map(tuple, program.steps)), [chars.bounds for chars in program.sets])


class _Program:
    def __init__(self, first: CharSet) -> None:
        self.steps: list[list[int]] = []
        self.sets = {first: 0}

    def step(self, op: int, chars: CharSet | None = None, first: int = 0, second: int = 0) -> list[int]:
        self.steps.append([op, 0 if chars is None else self.sets.setdefault(chars, len(self.sets)), first, second])
        return self.steps[-1]

    def _land(self, *steps: list[int]) -> None:
        for step in steps:
            step[2] = len(self.steps)

    def _fork(self, node: Node, backwards: bool) -> list[int]:
        return self.step(Op.FORK, edge(node, backwards), 0, int(not can_match_empty(node)))

    def add(self, node: Node, backwards: bool) -> None:
        match node:
            case Run(chars, least, most):
                self.step(Op.RUN, chars, least, most)
            case Concat(items):
                for item in reversed(items) if backwards else items:
                    self.add(item, backwards)
            case Alternation(options):
                jumps = []
                for option in options[:-1]:
                    fork = self._fork(option, backwards)
                    self.add(option, backwards)
                    jumps.append(self.step(Op.JUMP))
                    self._land(fork)
                self.add(options[-1], backwards)
                self._land(*jumps)
            case Repeat(item, is_optional, loops):
                if can_match_empty(item):
                    raise UnsupportedError("a pattern that repeats a group which can be empty")
                forks = [self._fork(item, backwards)] if is_optional else []
                start = len(self.steps)
                self.add(item, backwards)
                if loops:
                    forks.append(self._fork(item, backwards))
                    self.step(Op.JUMP, first=start)
                self._land(*forks)
            case Lookaround(item, is_behind, is_negative):
                look = self.step(Op.AHEAD + 2 * is_behind + is_negative)
                self.add(item, is_behind)
                self.step(Op.ACCEPT)
                self._land(look)


def can_match_empty(node: Node) -> bool:
    match node:
        case Run():
            return node.least == 0
        case Concat(items):
            return all(map(can_match_empty, items))
        case Alternation(options):
            return any(map(can_match_empty, options))
        case Repeat(item, is_optional, _):
            return is_optional or can_match_empty(item)
    return True


def edge(node: Node, last: bool = False) -> CharSet:
    """The characters that a match can begin with, or end with."""
    return CharSet.union(_edge_sets(node, last))


def _edge_sets(node: Node, last: bool) -> Iterator[CharSet]:
    if isinstance(node, Run):
        yield node.chars
    elif not isinstance(node, Lookaround):
        for child in reversed(_children(node)) if last else _children(node):
            yield from _edge_sets(child, last)
            if isinstance(node, Concat) and not can_match_empty(child):
                return


def _children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Repeat | Lookaround):
        return (node.item,)
    return node.items if isinstance(node, Concat) else node.options if isinstance(node, Alternation) else ()


def nodes_in(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from nodes_in(child)


def alphabet(node: Node) -> CharSet:
    """Every character that it matches or looks for."""
    return CharSet.union(one.chars for one in nodes_in(node) if isinstance(one, Run))


def can_span_boundary(node: Node, space: str, blank: CharSet) -> bool:
    """Whether a match can hold, or look at, both a character that is not blank and a `space` after it."""

    def ends_solid(item: Node) -> bool:
        return any(chars - blank for chars in set(_edge_sets(item, True)))

    def starts_with_space(item: Node) -> bool:
        return any(space in chars for chars in _edge_sets(item, False))

    for one in nodes_in(node):
        if isinstance(one, Lookaround) and (one.is_behind or space in alphabet(one)):
            return True
        loops = (isinstance(one, Run) and one.most > 1) or (isinstance(one, Repeat) and one.loops)
        if loops and starts_with_space(one) and ends_solid(one):
            return True
        after_solid = False
        for item in one.items if isinstance(one, Concat) else ():
            if after_solid and starts_with_space(item):
                return True
            after_solid = ends_solid(item) or (after_solid and can_match_empty(item))
    return False


def always_matches(node: Node, char: str) -> bool:
    """Whether there is surely a match wherever this character stands."""
    options = node.options if isinstance(node, Alternation) else (node,)
    return any(isinstance(one, Run) and one.least <= 1 and char in one.chars for one in options)
