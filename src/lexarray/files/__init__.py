"""Reads corpora from files, and writes tables and arrays."""
