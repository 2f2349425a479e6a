"""Groups rows of like length, so that batches hold little padding."""

import numpy as np

from lexarray.base.types import Longs

_POOL = 50  # batches that are sorted together; more would pad less and shuffle less


def length_batches(lengths: Longs, size: int, random: np.random.Generator | None) -> list[Longs]:
    """Every row once, in batches of at most `size`. With no `random`, they go by rising length."""
    if random is None:
        order = np.argsort(lengths, kind="stable")
    else:
        order = random.permutation(len(lengths))
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // (size * _POOL)))]
    batches = [order[first : first + size] for first in range(0, len(order), size)]
    return batches if random is None else [batches[at] for at in random.permutation(len(batches))]
