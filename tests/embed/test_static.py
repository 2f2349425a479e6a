"""Static models, word vectors and objects with `.encode`."""

import json

import numpy as np
import pytest
from embedding_models import TABLE, TEXTS, WORDS, Synonyms, ids_of, model2vec, modules, tokenizer, unit, write_files
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lexarray as lx
from lexarray import _core


def means(texts, table=TABLE, keep=lambda ids: [token for token in ids if token != 1]):
    rows = [keep(ids_of(text)) for text in texts]
    return np.array([table[ids].astype(float).sum(axis=0) / max(len(ids), 1) for ids in rows])


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_the_kernel_equals_numpy(instruction_set, dtype):
    @given(st.lists(st.integers(0, 600), max_size=4), st.integers(1, 70), st.integers(0, 700), st.integers(1, 3))
    def check(lengths, dim, max_length, threads):
        random = np.random.default_rng(dim)
        table, rows = (random.normal(size=(9, dim)) * 30).astype(dtype), random.integers(-1, 9, 20, np.int32)
        weights, texts = random.random(20, np.float32), [random.integers(20, size=size) for size in lengths]
        ids = lx.Sequences.from_lists(texts)
        found = _core.mean_table_rows(
            (ids.values, ids.offsets), max_length, rows, weights, table.view(np.uint8), table.itemsize, threads
        )
        for mean, text in zip(found.reshape(-1, dim), texts, strict=True):
            kept = text[:max_length][rows[text[:max_length]] >= 0]
            assert_allclose(mean, weights[kept].astype(float) @ table[rows[kept]] / max(len(kept), 1), atol=1e-4)

    check()


def test_every_finite_float16_is_widened_exactly(instruction_set):
    table = np.arange(1 << 16, dtype=np.uint16).view(np.float16)[np.newaxis]
    zero = np.zeros(1, np.int32)
    found = _core.mean_table_rows((zero, np.arange(2)), 1, zero, np.ones(1, np.float32), table.view(np.uint8), 2, 1)
    assert_array_equal(np.where(np.isfinite(found), found, np.nan), np.where(np.isfinite(table[0]), table[0], np.nan))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8"])
def test_model2vecs_layout_leaves_unknown_tokens_out(tmp_path, dtype):
    table = (TABLE * 20).astype(dtype)
    assert_allclose(lx.Embedder(model2vec(tmp_path, embeddings=table)).transform(TEXTS), means(TEXTS, table), atol=1e-5)


def test_weights_mapping_and_normalize_are_honored(tmp_path):
    mapping, weights = np.arange(len(WORDS)) % 5, np.linspace(1, 2, len(WORDS))
    folder = model2vec(tmp_path, {"normalize": True}, embeddings=TABLE[:5], mapping=mapping, weights=weights)
    vectors = lx.Embedder(folder).transform([*TEXTS[:2], ""])
    assert_allclose(vectors[:2], unit(means(TEXTS[:2], TABLE[mapping] * weights[:, None])), atol=1e-6)
    assert not vectors[2].any()


def test_sentence_transformers_layout_keeps_unknown_tokens(tmp_path):
    files = {
        "modules.json": [modules("StaticEmbedding")[0] | {"path": "0_Static"}],
        "0_Static/tokenizer.json": tokenizer(truncation={"max_length": 2}),
        "0_Static/model.safetensors": {"embedding.weight": TABLE},
    }
    folder = write_files(tmp_path, files)
    assert_allclose(lx.Embedder(folder).transform(TEXTS), means(TEXTS, keep=list), atol=1e-6)
    truncated = lx.Embedder(folder, long_texts="cut").transform(TEXTS)
    assert_allclose(truncated, means(TEXTS, keep=lambda ids: ids[:2]), atol=1e-6)


@pytest.mark.slow
def test_a_long_text_counts_in_full_unless_truncated_as_in_model2vec(tmp_path):
    folder, texts = model2vec(tmp_path, {"max_length": 3}), ["a a a dog", "awful awful dog", "tea " * 10**6 + "dog"]
    assert_allclose(lx.Embedder(folder).transform(texts), means(texts), atol=1e-5)
    truncated = lx.Embedder(folder, long_texts="cut").transform(texts)
    assert_allclose(truncated, means(["a", "awful", "tea"]), atol=1e-6)


@pytest.mark.parametrize(
    "tensors",
    [{"embeddings": TABLE[:5]}, {"embeddings": TABLE[0]}, {"mapping": np.full(17, 17)}, {"weights": np.ones(3)}],
)
def test_a_table_that_does_not_fit_the_tokens_is_refused(tmp_path, tensors):
    with pytest.raises(ValueError, match="does not fit 17 tokens"):
        lx.Embedder(model2vec(tmp_path, **tensors))


TENSOR = {"dtype": "F32", "shape": [1, 1], "data_offsets": [0, 4]}


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ([], "is damaged"),
        ({}, "does not fit"),
        ({"embeddings": 3}, "is damaged"),
        ({"embeddings": TENSOR | {"shape": ["1"]}}, "is damaged"),
        ({"embeddings": TENSOR | {"shape": [10**30]}}, "is damaged"),
        ({"embeddings": TENSOR | {"data_offsets": [0]}}, "is damaged"),
        ({"embeddings": TENSOR | {"data_offsets": [0, 8]}}, "is damaged"),
        ({"embeddings": TENSOR | {"dtype": "BF16"}}, "'BF16' weights"),
    ],
)
def test_a_malformed_safetensors_header_is_refused(tmp_path, header, message):
    encoded = json.dumps(header).encode()
    (model2vec(tmp_path) / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + bytes(4))
    with pytest.raises(lx.LexarrayError, match=message):
        lx.Embedder(tmp_path)


@pytest.mark.parametrize("options", [{"pooling": "max"}, {"quantized": True}, {"max_length": 3}, {"providers": ["X"]}])
def test_an_option_that_does_not_apply_is_an_error(tmp_path, options):
    for model in model2vec(tmp_path), Synonyms(), lx.WordVectors(WORDS, TABLE):
        with pytest.raises(ValueError, match=r"Leave|add long_texts"):
            lx.Embedder(model, **options)


def test_word_vectors_give_their_mean():
    vectors = lx.WordVectors(WORDS, TABLE)
    assert_array_equal(lx.Embedder(vectors).transform(TEXTS), vectors.embed(TEXTS))


def test_an_object_sees_each_distinct_text_once_as_a_list_of_strings():
    model = Synonyms()
    vectors = lx.Embedder(model, prompt="so ").transform([*TEXTS, None, ["Good", "soup"]])
    assert model.seen == ["so " + text for text in dict.fromkeys(TEXTS)]
    assert_allclose(vectors, model.encode(["so " + text for text in [*TEXTS, "", "Good soup"]]), rtol=1e-6)


@pytest.mark.parametrize("answer", [[1.0, 2.0], [[1.0], [1.0, 2.0]], [[1.0]], {"dense": 1}, None])
def test_an_object_that_gives_no_matrix_is_an_error(answer):
    model = type("Odd", (), {"encode": lambda self, texts: answer})()
    with pytest.raises(ValueError, match=r"Odd\.encode must give an array"):
        lx.Embedder(model).transform(["a", "b"])


def test_a_file_is_not_accepted_as_a_model(write):
    with pytest.raises(ValueError, match=r"is a file.*read_vectors"):
        lx.Embedder(write("vectors.txt", "a 1 2"))


@pytest.mark.parametrize("model", [3, None, lx.Encoder()])
def test_a_model_of_the_wrong_type_is_refused(model):
    with pytest.raises(TypeError, match=r"ids, not vectors|a hub name, a folder"):
        lx.Embedder(model)
