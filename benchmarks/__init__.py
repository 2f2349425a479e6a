"""Measures lexarray beside its peers, and prints the tables of docs/benchmarks.md."""
