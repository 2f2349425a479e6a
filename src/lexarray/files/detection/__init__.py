"""Detects the delimiter, the quoting and the header of a table from its first rows."""
