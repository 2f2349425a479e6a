"""A reader for each file format. `registry` chooses among them, and explains how to add one."""
