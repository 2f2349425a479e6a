"""scikit-learn's vectorizers, with the same answers. docs/migration.md lists the few differences."""

from lexarray.base.options import require_extra
from lexarray.base.pickling import pickle_by_public_names

require_extra("sklearn", "sklearn", "lexarray.sklearn")

from sklearn.feature_extraction.text import TfidfTransformer

from lexarray.sklearn.conversion import from_original, to_original
from lexarray.sklearn.vectorizers import CountVectorizer, HashingVectorizer, TfidfVectorizer

__all__ = [
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
    "from_original",
    "to_original",
]

pickle_by_public_names(globals())
