"""Tokenizers in the formats in which models publish them. Each is converted to a tokenizer.json of version 1.0.

`files` finds a model's files, `settings` reads its configs, and `classes` knows what each tokenizer class of
transformers makes of them. `conversion` puts these together with the reader of the vocabulary's format.
"""
