"""The engine: token rules, and the passes from texts to tokens, counts and ids."""
