"""Answers each line of JSON on standard input with tokenizers 0.22, or with transformers on it."""

import json
import sys


def encode_with_spec(spec, texts):
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec))
    tokenizer.no_truncation()
    return [(row.ids, row.offsets, row.word_ids) for row in tokenizer.encode_batch(texts)]


def encode_with_model(model, texts, pairs=None, load=None, **options):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model, **load or {})
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(texts, pairs, return_offsets_mapping=True, return_token_type_ids=True, **options)
    rows = range(len(batch["input_ids"]))
    return {**batch, "word_ids": list(map(batch.word_ids, rows)), "sequence_ids": list(map(batch.sequence_ids, rows))}


if __name__ == "__main__":
    for job in map(json.loads, sys.stdin):
        try:
            answer = (encode_with_spec if "spec" in job else encode_with_model)(**job)
        except BaseException as error:  # a Rust panic is no Exception
            answer = {"error": repr(error)}
        print(json.dumps(answer), flush=True)
