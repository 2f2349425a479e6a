"""Small embedding models in the layouts of sentence-transformers and model2vec, and NumPy references for them."""

import json
import zlib

import numpy as np
from safetensors.numpy import save_file
from tokenizer_files import bert, component

WORDS = "[PAD] [UNK] [CLS] [SEP] good bad soup tea cat dog query : the a fine awful ##s".split()
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
POSITIONS = np.random.default_rng(1).normal(size=(16, 6)).astype(np.float32)
TEXTS = ["Good soup", "the cats : bad dog", "", "fine 한글 tea", "Good soup", "awful"]


def ids_of(text):
    found = []
    for word in text.lower().replace(":", " : ").split():
        is_plural = word.endswith("s") and word[:-1] in WORDS
        found += [WORDS.index(word[:-1]), len(WORDS) - 1] if is_plural else [WORDS.index(word) if word in WORDS else 1]
    return found


def write_files(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".safetensors"):
            save_file(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


def tokenizer(**others):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    model = component("WordPiece", unk_token="[UNK]", continuing_subword_prefix="##", max_input_chars_per_word=100)
    return {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": WORDS[index], "special": True, **flags} for index in range(4)],
        "normalizer": bert(True, None),
        "pre_tokenizer": component("BertPreTokenizer"),
        "post_processor": component("BertProcessing", cls=["[CLS]", 2], sep=["[SEP]", 3]),
        "model": model | {"vocab": {word: index for index, word in enumerate(WORDS)}},
        **others,
    }


def modules(*kinds):
    return [
        {"path": f"{index}_{kind}" if index else "", "type": f"sentence_transformers.models.{kind}"}
        for index, kind in enumerate(kinds)
    ]


def graph(table=TABLE, quantized=False, output="last_hidden_state"):
    """Each token's vector depends on its position and on the rest of the row, as in a transformer. Up to 16 tokens."""
    from onnx import TensorProto, helper, numpy_helper

    node = helper.make_node
    nodes = [
        node("Gather", ["table", "input_ids"], ["words"]),
        node("CumSum", ["attention_mask", "one"], ["places"], exclusive=1),
        node("Gather", ["positions", "places"], ["placed"]),
        node("Add", ["words", "placed"], ["sums"]),
        node("ReduceMean", ["sums"], ["context"], axes=[1]),
        node("Mul", ["sums", "context"], ["mixed"]),
        node("Identity", ["mixed"], [output]),
    ]
    if quantized:
        nodes[-1:] = [
            node("DynamicQuantizeLinear", ["mixed"], ["bytes", "scale", "zero"]),
            node("DequantizeLinear", ["bytes", "scale", "zero"], [output]),
        ]
    if output == "sentence_embedding":
        nodes[-1] = node("ReduceMax", ["mixed"], [output], axes=[1], keepdims=0)
    onnx_graph = helper.make_graph(
        nodes,
        "tiny",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "t"])
            for name in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(array, name)
            for name, array in {"table": table, "positions": POSITIONS, "one": np.array(1)}.items()
        ],
    )
    return helper.make_model(onnx_graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8).SerializeToString()


def states(ids):
    """The token vectors that `graph` gives for these ids, between [CLS] and [SEP]."""
    sums = TABLE[[2, *ids, 3]] + POSITIONS[: len(ids) + 2]
    return sums * sums.mean(axis=0)


def transformer(folder, **changes):
    """With mean pooling, no normalization, and a window of 8 tokens. A file that is set to None is left out."""
    files = {
        "tokenizer.json": tokenizer(),
        "onnx/model.onnx": graph(),
        "modules.json": modules("Transformer", "Pooling"),
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": 8},
    }
    return write_files(folder, {name: content for name, content in (files | changes).items() if content is not None})


def model2vec(folder, config=None, **tensors):
    return write_files(
        folder,
        {
            "tokenizer.json": tokenizer(),
            "config.json": {"model_type": "model2vec", **(config or {})},
            "model.safetensors": {"embeddings": TABLE, **tensors},
        },
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Synonyms:
    """An object with `.encode`. Words that start with the same two letters get the same vector."""

    def __init__(self, seed=0):
        self.seed, self.seen = seed, []

    def encode(self, texts):
        self.seen += texts
        return np.array([sum(map(self._word, text.split()), np.zeros(64)) for text in texts])

    def _word(self, word):
        return np.random.default_rng([self.seed, zlib.crc32(word[:2].encode())]).normal(size=64)
