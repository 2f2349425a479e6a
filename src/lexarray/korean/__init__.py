"""Korean morphemes, from the built-in engine or from Kiwi."""
