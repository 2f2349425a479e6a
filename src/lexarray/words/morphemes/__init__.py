"""Korean morphemes: the options, the tags, and the native engine's model."""
