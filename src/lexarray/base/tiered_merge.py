"""Adds to something large without copying it each time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")


def append_tiered(
    pile: Sequence[Part], new: Part, size: Callable[[Part], int], join: Callable[[Part, Part], Part]
) -> list[Part]:
    """Only neighbours of like size are joined. So there are few parts, and an item is copied a few times in all."""
    pile = [*pile, new]
    while len(pile) > 1 and 2 * size(pile[-1]) >= size(pile[-2]):
        pile[-2:] = [join(pile[-2], pile[-1])]
    return pile
