"""Groups rows of similar length, so that batches contain little padding."""

import numpy as np

from lexarray.base.types import Longs

_POOL_BATCHES = 50  # how many batches are sorted together; more would mean less padding but also less shuffling


def length_batches(lengths: Longs, size: int, random: np.random.Generator | None) -> list[Longs]:
    """Splits the row numbers into batches of at most `size`. Without `random`, they are in order of length."""
    if random is None:
        order = np.argsort(lengths, kind="stable")
    else:
        order = random.permutation(len(lengths))
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // (size * _POOL_BATCHES)))]
    batches = [order[first : first + size] for first in range(0, len(order), size)]
    return batches if random is None else [batches[i] for i in random.permutation(len(batches))]
