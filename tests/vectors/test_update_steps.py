"""The native training steps against numerical gradients and Python reference implementations."""

import numpy as np
import pytest
import twin
from hypothesis import given
from hypothesis import strategies as st
from support import zipf_texts

import lexarray as lx
from lexarray import _core

RATE = 0.01


def gradient(loss, matrix):
    gradients = np.zeros(matrix.shape)
    for cell in np.ndindex(matrix.shape):
        step = np.zeros(matrix.shape)
        step[cell] = 1e-5
        gradients[cell] = (loss(matrix + step) - loss(matrix - step)) / 2e-5
    return gradients


def ragged(rows):
    sequences = lx.Sequences.from_lists(rows)
    return sequences.values, sequences.offsets


@pytest.mark.slow
@pytest.mark.parametrize("negatives", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext"])
def test_word2vec_steps_descend_their_loss(instruction_set, method, negatives):
    """One step: the center is word 1, its context words 0 and 2, and all noise is word 3."""
    random = np.random.default_rng(negatives)
    inputs, outputs = (
        random.normal(0, 0.4, (rows, 32)).astype(np.float32) for rows in (7 if method == "fasttext" else 4, 4)
    )
    parts = [[0, 4, 5], [1], [2, 6], [3]]
    groups = {"skipgram": [[0], [2]], "cbow": [[0, 2]], "fasttext": [parts[0], parts[2]]}[method]

    def loss(inputs, outputs):
        means = np.array([inputs[group].mean(axis=0) for group in groups])
        return (np.logaddexp(0, -means @ outputs[1]) + negatives * np.logaddexp(0, means @ outputs[3])).sum()

    moved_inputs, moved_outputs = inputs.copy(), outputs.copy()
    total, predictions = _core.train_word2vec(
        corpus=ragged([[3], [0, 1, 2], [3]]),
        inputs=moved_inputs,
        outputs=moved_outputs,
        parts=ragged(parts) if method == "fasttext" else None,
        keep=np.ones(4),
        noise=np.array([0.0, 0, 0, 1]),
        window=1,
        negatives=negatives,
        cbow=method == "cbow",
        starts=np.array([2]),
        chunk_size=1,
        shards=1,
        first_rate=RATE,
        last_rate=RATE,
        seed=0,
        threads=1,
    )
    assert (total, predictions) == (pytest.approx(loss(inputs, outputs), rel=1e-4), len(groups))
    # As in word2vec and fastText, each averaged row gets the full gradient of the mean, not a fraction of it.
    gradients = gradient(lambda matrix: loss(matrix, outputs), inputs)
    for group in groups:
        gradients[group] *= len(group)
    np.testing.assert_allclose((inputs - moved_inputs) / RATE, gradients, atol=1e-3)
    np.testing.assert_allclose(
        (outputs - moved_outputs) / RATE, gradient(lambda matrix: loss(inputs, matrix), outputs), atol=1e-3
    )


@pytest.mark.parametrize(("count", "mirrored"), [(3.0, False), (50.0, True)])
def test_the_glove_step_is_adagrad_on_its_loss(instruction_set, count, mirrored):
    dim, stride, random = 17, 32, np.random.default_rng(0)
    words, contexts = np.zeros((2, 2, 2 * stride), np.float32)
    for matrix, bias, constant in (words, dim, dim + 1), (contexts, dim + 1, dim):
        matrix[:, [*range(dim), bias]] = random.normal(0, 0.5, (2, dim + 1))
        matrix[:, constant] = 1
        matrix[:, stride:] = 2
    word, context = words[int(mirrored)].copy(), contexts[int(not mirrored)].copy()

    def loss(word, context):
        error = word[:dim] @ context[:dim] + word[dim] + context[dim + 1] - np.log(count)
        return min(count / 10, 1) ** 0.75 * error**2 / 2

    pair = np.array([0, 1, np.float32(count).view(np.uint32)], np.uint32)
    assert _core.train_glove(pair, np.array([0, 1]), mirrored, words, contexts, dim, 10, 0.1, 1) == (
        pytest.approx(loss(word, context), rel=1e-4),
        1,
    )
    for before, after, gradients in (
        (word, words[int(mirrored)], gradient(lambda row: loss(row, context), word[:stride])),
        (context, contexts[int(not mirrored)], gradient(lambda row: loss(word, row), context[:stride])),
    ):
        np.testing.assert_allclose(after[stride:], 2 + gradients**2, rtol=1e-4)
        np.testing.assert_allclose(
            after[:stride], before[:stride] - 0.1 * gradients / np.sqrt(2 + gradients**2), atol=5e-4
        )


@given(st.lists(st.lists(st.integers(0, 5), max_size=9), max_size=5), st.integers(1, 4))
def test_pair_counts_equal_the_reference(rows, window):
    pairs = _core.count_pairs(ragged(rows), 6, window, 0, 2).reshape(-1, 3)
    counted = {(first, second): float(bits.view(np.float32)) for first, second, bits in pairs}
    assert len(counted) == len(pairs)
    assert counted == pytest.approx(twin.pair_counts(rows, window))


def test_pair_counts_do_not_depend_on_threads():
    corpus = ragged(np.random.default_rng(0).integers(500, size=(3000, 70)).tolist())
    np.testing.assert_array_equal(_core.count_pairs(corpus, 500, 5, 1, 1), _core.count_pairs(corpus, 500, 5, 1, 3))


@pytest.mark.parametrize("starts", [[0, 2], [0, 0], [0] * 5, [0, 0, 0, 2, 4, 4]], ids=str)
def test_a_round_merges_the_changes_that_its_shards_make_alone(instruction_set, starts):
    """Each chunk is a text of two words, so nothing is random. Word 3 is all the noise."""
    before = np.random.default_rng(0).normal(0, 0.4, (2, 4, 32)).astype(np.float32)

    def changes(starts):
        inputs, outputs = after = before.copy()
        settings = np.ones(4), np.eye(4)[3], 1, 2, False, np.array(starts), 2, len(starts), 0.1, 0.1, 0, 3
        _core.train_word2vec(ragged([[0, 1], [1, 2], [2, 0]]), inputs, outputs, None, *settings)
        return after - before

    alone = np.array([changes([start]) for start in starts])
    total = alone.sum(axis=0)
    scales = np.minimum(2 * (alone**2).sum(axis=(0, 3)) / np.maximum((total**2).sum(axis=2), 1e-20), 1)
    np.testing.assert_allclose(changes(starts), total * scales[..., np.newaxis], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_a_seed_gives_the_same_vectors_on_any_number_of_threads(method):
    texts = zipf_texts(16_000)
    one, *others = (lx.train_vectors(texts, method, dim=16, epochs=1, threads=threads) for threads in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(other.matrix, one.matrix)
        assert other.losses == one.losses


def test_cbow_windows_in_one_batch_each_get_their_own_update(instruction_set):
    """Five texts of two words. Each word predicts the other, and word 0 is all the noise, though not to itself."""
    random = np.random.default_rng(0)
    inputs, outputs = random.normal(0, 0.4, (2, 10, 32)).astype(np.float32)
    others = np.arange(10) ^ 1

    def loss(inputs, outputs):
        noise = 7 * np.logaddexp(0, inputs @ outputs[0])[others != 0].sum()
        return np.logaddexp(0, -(inputs * outputs[others]).sum(axis=1)).sum() + noise

    moved_inputs, moved_outputs, rate = inputs.copy(), outputs.copy(), 1e-4
    corpus, noise = ragged(np.arange(10).reshape(5, 2).tolist()), np.eye(10)[0]
    settings = np.ones(10), noise, 1, 7, True, np.array([0]), 10, 1, rate, rate, 0, 1
    assert _core.train_word2vec(corpus, moved_inputs, moved_outputs, None, *settings)[1] == 10
    gradients = gradient(lambda matrix: loss(matrix, outputs), inputs)
    np.testing.assert_allclose((inputs - moved_inputs) / rate, gradients, atol=0.05)
    gradients = gradient(lambda matrix: loss(inputs, matrix), outputs)
    np.testing.assert_allclose((outputs - moved_outputs) / rate, gradients, atol=0.05)
