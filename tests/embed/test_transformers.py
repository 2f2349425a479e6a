"""Models with ONNX weights, against a NumPy reference."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from embedding_models import TEXTS, graph, ids_of, modules, states, transformer, unit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lexarray as lx
from lexarray.embed.transformer import split_into_windows

POOLS = {
    "mean": lambda rows: rows.mean(axis=0),
    "cls": lambda rows: rows[0],
    "max": lambda rows: rows.max(axis=0),
    "lasttoken": lambda rows: rows[-1],
    "weightedmean": lambda rows: np.average(rows, 0, np.arange(len(rows)) + 1),
    "mean_sqrt_len_tokens": lambda rows: rows.sum(axis=0) / len(rows) ** 0.5,
}
LONG = "good soup bad tea cat dog the a fine awful"


def expected(texts, pooling="mean"):
    return np.array([POOLS[pooling](states(ids_of(text))) for text in texts])


def assert_close(ours, theirs):
    assert ours.dtype == np.float32
    assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("pooling", POOLS)
def test_the_models_own_pooling_is_used_unless_one_is_given(tmp_path, pooling):
    folder = transformer(tmp_path, **{"1_Pooling/config.json": {"pooling_mode": pooling}})
    assert_close(lx.Embedder(folder).transform(TEXTS), expected(TEXTS, pooling))
    assert_close(lx.Embedder(folder, pooling="max", normalize=True).transform(TEXTS), unit(expected(TEXTS, "max")))


def test_several_poolings_are_concatenated_and_dense_layers_follow(tmp_path):
    weights, biases = np.linspace(-1, 1, 36, dtype=np.float32).reshape(3, 12), np.float32([1, 0, -1])
    files = {
        "modules.json": modules("Transformer", "Pooling", "Dense", "Normalize"),
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True},
        "2_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"},
        "2_Dense/model.safetensors": {"linear.weight": weights, "linear.bias": biases},
    }
    joined = np.hstack([expected(TEXTS, "cls"), expected(TEXTS)])
    assert_close(
        lx.Embedder(transformer(tmp_path, **files)).transform(TEXTS), unit(np.tanh(joined @ weights.T + biases))
    )


def test_without_modules_the_normalized_mean_or_the_graphs_pooled_output_is_used(tmp_path):
    assert_close(
        lx.Embedder(transformer(tmp_path / "a", **{"modules.json": None})).transform(TEXTS), unit(expected(TEXTS))
    )
    own = transformer(tmp_path / "b", **{"modules.json": None, "onnx/model.onnx": graph(output="sentence_embedding")})
    assert_close(lx.Embedder(own).transform(TEXTS), unit(expected(TEXTS, "max")))


def test_a_long_text_is_averaged_over_even_windows_or_truncated(tmp_path):
    folder, words = transformer(tmp_path), LONG.split()
    halves = expected([" ".join(words[:5]), " ".join(words[5:])]).mean(axis=0)
    assert_close(lx.Embedder(folder).transform(["tea", LONG]), [expected(["tea"])[0], halves])
    assert_close(lx.Embedder(folder, long_texts="cut").transform([LONG]), expected([" ".join(words[:6])]))
    assert_close(lx.Embedder(folder, max_length=12).transform([LONG]), expected([LONG]))


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": {"model_max_length": 8}, "config.json": {"max_position_embeddings": 16}},
        {"tokenizer_config.json": {"model_max_length": 1e30}, "config.json": {"max_position_embeddings": 8}},
        {"config.json": {"model_type": "xlm-roberta", "max_position_embeddings": 10}},
    ],
)
def test_without_max_seq_length_the_tokenizer_and_the_positions_set_the_limit(tmp_path, files):
    folder = transformer(tmp_path, **files, **{"sentence_bert_config.json": None})
    assert_close(lx.Embedder(folder, long_texts="cut").transform([LONG]), expected([" ".join(LONG.split()[:6])]))


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(1, 9))
def test_windows_contain_each_token_once(lengths, capacity):
    sources, starts, sizes = split_into_windows(np.array(lengths), capacity, False)
    for text, length in enumerate(lengths):
        windows = np.flatnonzero(sources == text)
        positions = [starts[window] + np.arange(sizes[window]) for window in windows]
        assert np.concatenate(positions).tolist() == list(range(length))
        assert sizes[windows].max() <= min(capacity, sizes[windows].min() + 1)


def test_prompts_come_from_the_model_or_the_user_and_start_every_window(tmp_path):
    config = {"prompts": {"query": "query: ", "passage": "the ", "other": "a "}, "default_prompt_name": "other"}
    folder = transformer(tmp_path, **{"config_sentence_transformers.json": config})
    embedder = lx.Embedder(folder)
    for name, prompt in (None, "a "), ("query", "query: "), ("document", "the "):
        assert_close(embedder.transform(["tea", ""], prompt_name=name), expected([prompt + "tea", prompt]))
    assert_close(lx.Embedder(folder, prompt="").transform(["tea"]), expected(["tea"]))
    assert_close(
        lx.Embedder(folder, prompts={"query": "dog "}).transform(["tea"], prompt_name="query"), expected(["dog tea"])
    )
    assert_close(
        embedder.transform([LONG])[0], expected(["a good soup bad tea cat", "a dog the a fine awful"]).mean(axis=0)
    )
    with pytest.raises(ValueError, match="Did you mean 'query'"):
        embedder.transform(["tea"], prompt_name="qeury")
    with pytest.raises(ValueError, match="Raise max_length"):
        lx.Embedder(folder, prompt=LONG).transform(["tea"])


def test_a_prompt_can_be_left_out_of_the_pooling(tmp_path):
    folder = transformer(tmp_path, **{"1_Pooling/config.json": {"pooling_mode": "mean", "include_prompt": False}})
    assert_close(
        lx.Embedder(folder, prompt="query: ").transform(["tea"])[0], states(ids_of("query: tea"))[3:].mean(axis=0)
    )


@pytest.mark.slow
@pytest.mark.parametrize("quantized", [False, True])
def test_a_row_depends_neither_on_other_rows_nor_on_the_threads(tmp_path, quantized):
    folder = transformer(tmp_path, **{"onnx/model_quantized.onnx": graph(quantized=True)})
    texts = [" ".join(np.random.default_rng(row).choice(LONG.split(), row % 20)) for row in range(300)]
    embedder = lx.Embedder(folder, quantized=quantized, threads=3)
    assert_close(embedder.transform(texts), [embedder.transform([text])[0] for text in texts])
    assert np.array_equal(embedder.transform(texts), lx.Embedder(folder, threads=1).transform(texts)) != quantized


def test_it_takes_every_kind_of_texts(tmp_path):
    embedder = lx.Embedder(transformer(tmp_path))
    gaps = [text or None for text in TEXTS]
    for texts in iter(TEXTS), np.array(TEXTS), pd.Series(gaps), pl.Series(gaps), [text.split() for text in TEXTS]:
        assert_close(embedder.transform(texts), expected(TEXTS))
    assert embedder.transform([]).shape == (0, embedder.dim) == (0, 6)
    assert not np.allclose(*embedder.transform(["[SEP]", "\ud800 " * 9]))
    with pytest.raises(TypeError, match="Wrap it in a list"):
        embedder.transform("tea")


def test_external_weights_are_read_and_no_other_file_is(tmp_path, monkeypatch):
    import onnx

    folder = transformer(tmp_path)
    for location in "model.onnx_data", "secret":
        settings = {"save_as_external_data": True, "location": location, "size_threshold": 100}
        onnx.save(onnx.load_from_string(graph()), folder / "onnx" / "model.onnx", **settings)
        monkeypatch.chdir(folder / "onnx")
        if location == "secret":
            with pytest.raises(ValueError, match=r"model\.onnx.* is damaged"):
                lx.Embedder(folder)
        else:
            assert_close(lx.Embedder(folder).transform(TEXTS), expected(TEXTS))


def test_a_model_that_does_not_fit_in_memory_is_not_called_damaged(tmp_path, monkeypatch):
    def failing(*arguments, **options):
        raise RuntimeError("Exception during initialization: std::bad_alloc")

    monkeypatch.setattr("lexarray.embed.onnx_model._sessions", {})
    monkeypatch.setattr("onnxruntime.InferenceSession", failing)
    with pytest.raises(MemoryError, match="needs more memory"):
        lx.Embedder(transformer(tmp_path))


DENSE = {"modules.json": modules("Transformer", "Pooling", "Dense")}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"onnx/model.onnx": None, "pytorch_model.bin": pickle.dumps(print)}, "neither onnx/model.onnx nor"),
        ({"onnx/model.onnx": graph()[:200]}, "is damaged"),
        ({"onnx/model.onnx": graph(output="logits")}, "not vectors"),
        ({"onnx/model.onnx": graph(np.zeros((3, 6), np.float32))}, "belong together"),
        ({"tokenizer.json": None}, "has no 'tokenizer.json'"),
        ({"tokenizer.json": b"{"}, "not a tokenizer.json"),
        ({"modules.json": b"[" * 100_000}, "is damaged"),
        ({"modules.json": [{"type": 3}]}, "lacks a path"),
        ({"modules.json": [3]}, "lacks a path"),
        ({"sentence_bert_config.json": {"max_seq_length": "8"}}, "its max_seq_length cannot be '8'"),
        ({"sentence_bert_config.json": None, "config.json": {"model_type": 3}}, "its model_type"),
        ({"sentence_bert_config.json": None, "config.json": {"max_position_embeddings": [8]}}, "its max_position"),
        ({"sentence_bert_config.json": None, "tokenizer_config.json": {"model_max_length": "8"}}, "its model_max"),
        ({"config_sentence_transformers.json": {"prompts": ["query: "]}}, "its prompts"),
        ({"config_sentence_transformers.json": {"default_prompt_name": "query"}}, "its default_prompt_name"),
        ({"1_Pooling/config.json": {"pooling_mode": 3}}, "its pooling_mode"),
        ({"1_Pooling/config.json": {"pooling_mode": [["mean"]]}}, "the pooling"),
        (DENSE | {"2_Dense/config.json": {"activation_function": None}}, "its activation_function"),
        (DENSE | {"2_Dense/model.safetensors": {"linear.bias": np.ones(2, np.float32)}}, "do not fit"),
        ({"modules.json": [{"path": "../..", "type": "sentence_transformers.models.Transformer"}]}, "outside the"),
        ({"modules.json": [{"path": "", "type": "custom.Transformer"}]}, "the module 'custom.Transformer'"),
        ({"modules.json": modules("Transformer", "Pooling", "LayerNorm")}, "the module 'LayerNorm'"),
        ({"1_Pooling/config.json": None}, "has no '1_Pooling/config.json'"),
        ({"1_Pooling/config.json": {"pooling_mode": "median"}}, "the pooling 'median'"),
        (DENSE | {"2_Dense/pytorch_model.bin": pickle.dumps(print)}, "pickles are never opened"),
        (DENSE | {"2_Dense/model.safetensors": {"linear.weight": np.ones((2, 5), np.float32)}}, "do not fit"),
    ],
)
def test_a_damaged_or_unsupported_model_is_refused(tmp_path, files, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        lx.Embedder(transformer(tmp_path, **files))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantized": True}, "no 8-bit weights"),
        ({"providers": ["NoSuchExecutionProvider"]}, "onnxruntime-gpu"),
        ({"max_length": 99}, "lower max_length"),
        ({"long_texts": "truncate"}, "'average', 'cut'"),
        ({"revision": "main"}, "no revisions"),
    ],
)
def test_an_option_that_the_model_does_not_support_is_an_error(tmp_path, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        lx.Embedder(transformer(tmp_path), **options).transform([LONG + " " + LONG])


@pytest.mark.parametrize("providers", [3, [3], [()]])
def test_providers_must_be_names(tmp_path, providers):
    with pytest.raises(lx.LexarrayError, match="providers must be like"):
        lx.Embedder(transformer(tmp_path), providers=providers)


def test_a_bug_is_not_reported_as_a_damaged_model(tmp_path, monkeypatch):
    monkeypatch.setattr("lexarray.embed.transformer._read_pooling", None)
    with pytest.raises(TypeError, match="not callable"):
        lx.Embedder(transformer(tmp_path))


def test_vectors_that_are_not_finite_are_an_error(tmp_path):
    table = np.where(np.arange(17)[:, None] == 7, np.nan, np.ones((17, 6))).astype(np.float32)
    with pytest.raises(ValueError, match="not finite for row 1"):
        lx.Embedder(transformer(tmp_path, **{"onnx/model.onnx": graph(table)})).transform(["soup", "tea"])


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModuleNotFoundError, match=r"lexarray\[embed\]"):
        lx.Embedder(transformer(tmp_path))
