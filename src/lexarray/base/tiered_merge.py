"""Tiered merging: appends to a large structure without copying all of it each time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Tier = TypeVar("Tier")


def append_tiered(
    tiers: Sequence[Tier], new: Tier, size: Callable[[Tier], int], join: Callable[[Tier, Tier], Tier]
) -> list[Tier]:
    """Merges only neighbors of similar size, so there are O(log n) tiers and an item is copied O(log n) times."""
    tiers = [*tiers, new]
    while len(tiers) > 1 and 2 * size(tiers[-1]) >= size(tiers[-2]):
        tiers[-2:] = [join(tiers[-2], tiers[-1])]
    return tiers
