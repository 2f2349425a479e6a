import numpy as np
import pytest
import torch
from support import CAT, zipf_texts

import lexarray as lx

SEQUENCES = lx.Encoder().fit_transform(zipf_texts(500))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "workers",
    [{}, {"num_workers": 2}, {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}],
)
def test_batches_contain_each_row_once_with_little_padding(workers):
    loader = lx.torch.batches(SEQUENCES, np.arange(500), 16, **workers)
    epochs = [list(loader), list(loader)]
    for batches in epochs:
        rows = {
            int(label): row[:length].tolist() for batch in batches for row, length, label in zip(*batch, strict=True)
        }
        assert [rows[row] for row in range(500)] == SEQUENCES.tolist()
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


def test_an_embedding_layer_starts_from_the_vectors():
    encoder = lx.Encoder().fit(["a a b"])
    layer = lx.torch.embedding(lx.WordVectors(["b", "a"], [[1, 2], [3, 4]]), encoder.vocabulary_, freeze=True)
    assert layer(torch.from_numpy(encoder.transform(["a b"]).pad(3))).tolist() == [[[3, 4], [1, 2], [0, 0]]]
    assert (layer.padding_idx, layer.weight.requires_grad) == (0, False)


def test_a_sparse_tensor_equals_its_matrix():
    matrix = lx.Vectorizer().fit_transform(CAT)
    for given in matrix, matrix.tocoo():
        np.testing.assert_array_equal(lx.torch.sparse(given) @ torch.eye(9), matrix.toarray())


def rows_of(loader):
    return [labels.tolist() for *_, labels in loader]


def numbered_batches(**options):
    return lx.torch.batches(SEQUENCES, range(500), 16, **options)


@pytest.mark.parametrize("options", [{}, {"shuffle": False}, {"sampler": range(499, -1, -1)}])
def test_drop_last_leaves_only_full_batches(options):
    loader = numbered_batches(drop_last=True, **options)
    assert list(map(len, rows_of(loader))) == [16] * 31 == [16] * len(loader)


def test_drop_last_does_not_always_drop_the_longest_rows():
    loader = lx.torch.batches([[1] * size for size in range(1, 8)], range(7), 4, drop_last=True)
    assert {row for _ in range(20) for batch in rows_of(loader) for row in batch} == set(range(7))


def test_samplers_choose_the_rows():
    weighted = torch.utils.data.WeightedRandomSampler([0] * 499 + [1], 20)
    assert rows_of(numbered_batches(sampler=weighted)) == [[499] * 16, [499] * 4]
    assert rows_of(numbered_batches(batch_sampler=[[3, 1], (2,)])) == [[3, 1], [2]]
    shard = torch.utils.data.DistributedSampler(range(500), num_replicas=2, rank=1)
    loader = numbered_batches(sampler=shard)
    loader.sampler.set_epoch(3)
    assert [row for batch in rows_of(loader) for row in batch] == list(shard)
    with pytest.raises(ValueError, match="only one"):
        numbered_batches(sampler=weighted, shuffle=True)


def test_a_generator_decides_the_order():
    first, again, other = (
        rows_of(numbered_batches(generator=torch.Generator().manual_seed(seed))) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_truncation_keeps_the_end_token():
    ids = lx.Encoder(start="<s>", end="</s>").fit_transform(["a a a a", ""])
    ((padded, lengths),) = lx.torch.batches(ids, shuffle=False, length=3)
    assert (padded.tolist(), lengths.tolist()) == ([[2, 4, 3], [2, 3, 0]], [3, 2])


@pytest.mark.parametrize("options", [{}, {"seed": 3}, {"num_workers": 1}])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_rows_without_labels_keep_their_order(options):
    def rows(**more):
        loader = lx.torch.batches(SEQUENCES, batch_size=16, **options, **more)
        return [row[:length].tolist() for batch in loader for row, length in zip(*batch, strict=True)]

    assert rows() == SEQUENCES.tolist() != rows(shuffle=True)


def test_lists_in_which_0_is_a_token_need_a_pad_id():
    roberta = [[0, 7, 2], [0, 2]]
    with pytest.raises(ValueError, match="pad_id="):
        lx.torch.batches(roberta)
    sequences = lx.Sequences.from_lists(roberta)
    for rows in roberta, sequences:
        ((ids, _),) = lx.torch.batches(rows, pad_id=1)
        assert ids.tolist() == [[0, 7, 2], [0, 2, 1]]
    assert sequences.pad_id == 0
