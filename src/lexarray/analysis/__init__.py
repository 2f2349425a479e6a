"""The public `Analyzer` and `Counts`, built on the schemes of `words`, `korean` and `subwords`."""
