"""Drop-in replacements for scikit-learn's vectorizers. docs/migration.md lists the few differences."""

from lexarray.base.options import require_extra

require_extra("sklearn", "sklearn", "lexarray.sklearn")

from sklearn.feature_extraction.text import TfidfTransformer

from lexarray.sklearn.vectorizers import CountVectorizer, HashingVectorizer, TfidfVectorizer, from_original, to_original

__all__ = [
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
    "from_original",
    "to_original",
]

for _vectorizer in CountVectorizer, HashingVectorizer, TfidfVectorizer:
    _vectorizer.__module__ = __name__  # so that pickles name the public module
