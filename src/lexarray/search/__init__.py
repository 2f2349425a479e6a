"""Search and keywords."""
