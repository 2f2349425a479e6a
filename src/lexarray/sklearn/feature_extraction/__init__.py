"""Mirrors the import path `sklearn.feature_extraction`."""

from lexarray.sklearn.feature_extraction import text

__all__ = ["text"]
