"""The tokenization engine: tokenization rules, and the passes that turn texts into tokens, counts and ids."""
