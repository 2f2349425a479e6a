"""Korean morphemes: the options, the tags, and the two engines."""
