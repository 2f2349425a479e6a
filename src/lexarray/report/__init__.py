"""Reports on a corpus and on a classifier, for the terminal and as HTML pages."""
