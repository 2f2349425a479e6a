"""The peers that learn subwords. They run in an environment of their own, since tokenizers 1.0 has no trainer.

python subword_trainers.py TEXTS.json bpe|byte-bpe prints, for each, the median time and the tokens on the unseen texts.
"""

import functools
import io
import json
import os
import statistics
import sys
import time
from pathlib import Path

import rustbpe
import sentencepiece
import tokenizers

SIZE = 30_000
GPT2_PATTERN = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def with_rustbpe(texts, pattern=r" ?\S+"):
    peer = rustbpe.Tokenizer()
    peer.train_from_iterator(iter(texts), SIZE, pattern=pattern)
    return peer.batch_encode


def with_sentencepiece(texts):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=SIZE,
        byte_fallback=True,
        split_by_unicode_script=False,
        split_by_number=False,
        max_sentence_length=1 << 20,
        num_threads=os.cpu_count(),
        minloglevel=2,
    )
    return lambda unseen: sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(unseen)


def with_tokenizers(texts):
    peer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    peer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=SIZE, continuing_subword_prefix="##", special_tokens=["<unk>"], show_progress=False
    )
    peer.train_from_iterator(texts, trainer)
    return peer.encode_batch_fast


def with_byte_level_tokenizers(texts):
    peer = tokenizers.Tokenizer(tokenizers.models.BPE())
    peer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=SIZE, initial_alphabet=alphabet, show_progress=False)
    peer.train_from_iterator(texts, trainer)
    return peer.encode_batch_fast


TRAINERS = {
    "bpe": {"rustbpe": with_rustbpe, "SentencePiece": with_sentencepiece, "tokenizers 0.22": with_tokenizers},
    "byte-bpe": {
        "rustbpe": functools.partial(with_rustbpe, pattern=GPT2_PATTERN),
        "tokenizers 0.22": with_byte_level_tokenizers,
    },
}

if __name__ == "__main__":
    seen, unseen = json.loads(Path(sys.argv[1]).read_text())
    results = {}
    for name, train in TRAINERS[sys.argv[2]].items():
        times = []
        for _ in range(3):
            start = time.perf_counter()
            encode = train(seen)
            times.append(time.perf_counter() - start)
        results[name] = statistics.median(times), sum(map(len, encode(unseen)))
    print(json.dumps(results))
