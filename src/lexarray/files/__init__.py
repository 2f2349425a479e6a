"""Reading corpora as people have them, and writing arrays."""
