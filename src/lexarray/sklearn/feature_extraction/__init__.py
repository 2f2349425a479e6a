"""Where scikit-learn keeps its vectorizers."""

from lexarray.sklearn.feature_extraction import text

__all__ = ["text"]
