"""From texts to tokens, counts and vocabularies."""
