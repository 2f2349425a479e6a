"""Subword tokenization: pretrained tokenizers from a tokenizer.json, and BPE learned from word counts.

The modules follow the stages of Hugging Face tokenizers: added tokens, normalizer, pre-tokenizer, model,
post-processor and decoder. `tokenizer` puts them together.
"""
