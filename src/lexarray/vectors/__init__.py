"""Word vectors: training, queries and files."""
