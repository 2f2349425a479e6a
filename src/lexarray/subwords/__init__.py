"""Subwords: the tokenizers of pretrained models, and pieces that are learned from counts."""
