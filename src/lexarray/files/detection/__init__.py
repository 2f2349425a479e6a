"""Detects how a file is laid out: its format, separator, quoting and header."""
