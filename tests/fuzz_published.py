"""Fuzz targets for the readers of published tokenizers. See fuzz_targets.py for the rules."""

import json
import pickle
import tempfile
from pathlib import Path

import published_files as files
from tokenizer_files import character_map, families

import lexarray as lx

_TEXTS = ["The cats, 12 café 中<s>[SEP]", " a  ", ""]
_CLASSES = [None, *(f"{name}Tokenizer" for name in "Albert T5 XLMRoberta Llama Bert GPT2 Roberta CLIP Qwen2".split())]
_VOCAB_JSON = json.dumps(files.numbered(["<s>", "<pad>", "</s>", "<|endoftext|>", *files.BYTE_TOKENS])).encode()
_VOCABULARIES = [
    {"vocab.txt": files.VOCAB_TXT.encode()},
    {"vocab.json": _VOCAB_JSON, "merges.txt": files.MERGES_TXT.encode()},
    {"spiece.model": files.sentencepiece()},
    *({"tokenizer.json": json.dumps(families()[name]).encode()} for name in ("bert", "gpt2", "xlm")),
]


def _is_read(contents, **options):
    """What gets saved must be what was compiled, and splitting a text into chunks must not change its ids."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            Path(folder, name).write_bytes(content)
        try:
            encoder = lx.read_tokenizer(folder, **options)
            expected = list(map(encoder.encode, _TEXTS))
            assert encoder.transform(iter(_TEXTS)).tolist() == expected
            encoder.decode(expected)
        except lx.LexarrayError:
            return False
    pickled = pickle.dumps(encoder)
    del encoder
    assert pickle.loads(pickled).transform(_TEXTS).tolist() == expected
    return True


def _config(data):
    return {"tokenizer_class": _CLASSES[sum(data[:1]) % len(_CLASSES)]}


def vocab_txt(data):
    return _is_read({"vocab.txt": data})


def vocab_json(data):
    """A byte that chooses the class, a vocab.json, a NUL byte and a merges.txt."""
    vocab, _, merges = data[1:].partition(b"\0")
    return _is_read({"vocab.json": vocab, "merges.txt": merges}, config=_config(data))


def sentencepiece(data):
    """The first byte chooses the class."""
    return _is_read({"tokenizer.model": data[1:]}, config=_config(data))


def tiktoken(data):
    """A pattern, a NUL byte, and the lines after those of the single bytes."""
    pattern, _, lines = data.rpartition(b"\0")
    return _is_read({"a.tiktoken": files.tiktoken([]) + lines}, pattern=pattern.decode("utf-8", "replace"))


def tokenizer_config(data):
    """A byte that chooses the vocabulary, and then up to five files with NUL bytes between them."""
    names = "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json", "tokenizer.json"
    settings = {name: content for name, content in zip(names, data[1:].split(b"\0"), strict=False) if content}
    return _is_read(_VOCABULARIES[sum(data[:1]) % len(_VOCABULARIES)] | settings)


def _sentencepiece_seeds():
    pieces = [*files.PIECES, ("[CLS]", 0, files.CONTROL), ("[SEP]", 0, files.CONTROL), ("\t", 0, files.USER_DEFINED)]
    unigram, bpe = (files.sentencepiece(pieces, kind, character_map({"\t": " "})) for kind in (1, 2))
    return [b"\0" + unigram, b"\1" + unigram, b"\2" + unigram, b"\3" + unigram, b"\0" + bpe, b"\4" + bpe]


def _config_seeds():
    config = {"do_lower_case": False, "padding_side": "left", "pad_token": {"content": "<x>", "lstrip": True}}
    decoder = {"added_tokens_decoder": {"12": {"content": "<y>", "special": True}}, "extra_special_tokens": ["<z>"]}
    legacy = [{"model_input_names": ["input_ids"]}, {"mask_token": "<y>"}, {"<y>": 12}, {"model_type": "bert"}]
    model = {"type": "WordPiece", "vocab": files.numbered(files.WORDS), "continuing_subword_prefix": "##"}
    model["unk_token"] = "[UNK]"
    own_file = {"pre_tokenizer": {"type": "BertPreTokenizer"}, "added_tokens": [], "model": model}
    seeds = [(0, [config | decoder]), (0, legacy), (0, [*legacy, own_file]), *((i, [config]) for i in range(1, 6))]
    return [bytes([i]) + "\0".join(map(json.dumps, settings)).encode() for i, settings in seeds]


TARGETS = {
    "vocab_txt": (vocab_txt, lambda: [files.VOCAB_TXT.encode(), files.VOCAB_TXT.encode("utf-16")]),
    "vocab_json": (
        vocab_json,
        lambda: [bytes([i]) + _VOCAB_JSON + b"\0" + files.MERGES_TXT.encode() for i in (0, 6, 9)],
    ),
    "sentencepiece": (sentencepiece, _sentencepiece_seeds),
    "tiktoken": (tiktoken, lambda: [b"o200k_base\0Y2E= 256\nY2F0 257\n", b"^.|[^$]\\p{L}+|\\d{1,3}+|\\s$\0MTI= 300\n"]),
    "tokenizer_config": (tokenizer_config, _config_seeds),
}
