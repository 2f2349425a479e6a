"""lx.load: opens whatever `save` wrote."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.options import shown
from lexarray.base.types import PathLike
from lexarray.learning.classify.classifier import Classifier
from lexarray.learning.vectors.word_vectors import WordVectors
from lexarray.words import storage
from lexarray.words.scheme import Split
from lexarray.words.storage import CannotLoadError, State

_RESTORERS: dict[str, Callable[[State], Any]] = {
    saved.kind: saved.restore for saved in (Encoder, Vectorizer, WordVectors, Classifier)
}


def load(path: PathLike, *, unit: Split | Sequence[Split] | None = None, any_kiwi: bool = False) -> Any:
    """Opens a saved Encoder, Vectorizer, WordVectors or Classifier. No code in the file is run.

    Args:
        unit: the function that the model's analyzer had as its unit; a list, if several analyzers had one.
        any_kiwi: open a Korean model although another version of Kiwi's model is installed.
    """
    functions = [] if unit is None else list(unit) if isinstance(unit, list | tuple) else [unit]
    if not all(map(callable, functions)):
        raise TypeError(f"unit must be the function that the model was made with, not {shown(unit)}.")
    kind, state = storage.read(path)
    if kind not in _RESTORERS:
        raise CannotLoadError(f"{path} holds a {shown(kind)}, which this lexarray does not know. Upgrade lexarray.")
    supplied: Any = iter(functions)
    try:
        model = _RESTORERS[kind](dataclasses.replace(state, functions=supplied, any_kiwi=any_kiwi))
    except CannotLoadError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, re.error) as error:
        raise storage.damaged(path, error) from error
    if next(supplied, None) is not None:
        raise ValueError(
            f"{path} holds its own token rules, and takes fewer functions than it was given. Leave out unit=."
        )
    return model
