"""Between scikit-learn's vectorizers and ours, which hold the same attributes."""

import copy
from typing import Any, TypeVar

from sklearn.feature_extraction import text as original

from lexarray.base.errors import InputTypeError
from lexarray.base.options import short_repr
from lexarray.sklearn.vectorizers import CountVectorizer, HashingVectorizer, TfidfVectorizer

Model = TypeVar("Model")
_OURS: dict[type, type] = {
    getattr(original, ours.__name__): ours for ours in (CountVectorizer, HashingVectorizer, TfidfVectorizer)
}


def from_original(model: Model) -> Model:
    """A copy of a scikit-learn vectorizer, or of a pipeline, with ours in place of the originals. It stays fitted."""
    return _swapped(model, _OURS)


def to_original(model: Model) -> Model:
    """A copy of one of our vectorizers, or of a pipeline, that holds only the originals, as skl2onnx needs."""
    return _swapped(model, {ours: theirs for theirs, ours in _OURS.items()})


def _swapped(model: Model, classes: dict[type, type]) -> Model:
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(model, copies)
    if not any(type(part) in (*classes, *classes.values()) for part in copies.values()):
        raise InputTypeError(
            f"{short_repr(model)} holds no CountVectorizer, TfidfVectorizer or HashingVectorizer. Pass one of those, "
            "not a subclass, or a pipeline that has one."
        )
    for part in copies.values():
        if type(part) in classes:
            part.__class__ = classes[type(part)]
    return twin
