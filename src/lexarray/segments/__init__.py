"""Splits texts into sentences, and into passages that fit a token budget."""
