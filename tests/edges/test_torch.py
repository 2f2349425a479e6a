import numpy as np
import pytest
import torch
from support import CAT, zipf_texts

import lexarray as lx

SEQUENCES = lx.Encoder().fit_transform(zipf_texts(500))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "workers",
    [{}, {"num_workers": 2}, {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}],
)
def test_batches_hold_each_row_once_with_little_padding(workers):
    loader = lx.torch.batches(SEQUENCES, np.arange(500), 16, **workers)
    epochs = [list(loader), list(loader)]
    for batches in epochs:
        rows = {
            int(label): row[:length].tolist() for batch in batches for row, length, label in zip(*batch, strict=True)
        }
        assert [rows[at] for at in range(500)] == SEQUENCES.tolist()
        assert sum(ids.numel() for ids, _, _ in batches) < 1.1 * len(SEQUENCES.values)
        assert len(batches) == len(loader)
    orders = [torch.cat([labels for *_, labels in batches]).tolist() for batches in epochs]
    assert (
        orders[1]
        != orders[0]
        == torch.cat([batch[2] for batch in lx.torch.batches(SEQUENCES, range(500), 16)]).tolist()
    )


def test_unshuffled_batches_keep_their_order():
    ((ids, lengths),) = lx.torch.batches([[1, 2, 3], [], [4]], shuffle=False, length=2, keep="end")
    assert (ids.tolist(), lengths.tolist(), ids.dtype) == ([[2, 3], [0, 0], [4, 0]], [2, 0, 1], torch.int64)
    with pytest.raises(TypeError, match=r"np\.unique"):
        lx.torch.batches([[1]], ["spam"])


def test_embedding():
    encoder = lx.Encoder().fit(["a a b"])
    layer = lx.torch.embedding(lx.WordVectors(["b", "a"], [[1, 2], [3, 4]]), encoder.vocabulary_, freeze=True)
    assert layer(torch.from_numpy(encoder.transform(["a b"]).pad(3))).tolist() == [[[3, 4], [1, 2], [0, 0]]]
    assert (layer.padding_idx, layer.weight.requires_grad) == (0, False)


def test_sparse():
    matrix = lx.Vectorizer().fit_transform(CAT)
    for given in matrix, matrix.tocoo():
        np.testing.assert_array_equal(lx.torch.sparse(given) @ torch.eye(9), matrix.toarray())
