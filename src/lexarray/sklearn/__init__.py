"""scikit-learn's vectorizers, with the same answers. docs/migration.md lists the few differences."""

from lexarray.base.options import require_extra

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

for _vectorizer in CountVectorizer, HashingVectorizer, TfidfVectorizer:
    _vectorizer.__module__ = __name__  # which pickles name, and docs/migration.md shows
