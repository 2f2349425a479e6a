"""The public `Analyzer` and `Counts`, on top of the schemes of `words`, `korean` and `subwords`."""
