"""The public `Analyzer` and `TokenCounts`, on top of the schemes of `words`, `korean` and `subwords`."""
