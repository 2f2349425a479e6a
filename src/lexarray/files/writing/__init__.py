"""Writes tables and arrays."""
