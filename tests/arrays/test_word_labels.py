"""Word ids of token lists, and labels aligned to their pieces."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizer_files import families

import lexarray as lx

words = st.sampled_from(["a", "stab", "A.b", "", "한글", "<s>", "[SEP]", "the", "12", "\x00"])
sentences = st.lists(st.lists(words, max_size=6), min_size=1, max_size=4)
TRAINING = [["a", "stab", "the", "한글", "st"], ["stab", "a", "st"]]


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizers")
    found = {}
    for name in "bert", "gpt2", "xlm":
        (folder / f"{name}.json").write_text(json.dumps(families()[name]))
        found[name] = lx.read_tokenizer(folder / f"{name}.json")
    return found | {
        "words": lx.Encoder(start="<s>").fit(TRAINING),
        "filtered": lx.Encoder(lx.Analyzer(stop_words=["the"], remove=["digits"]), unknown=None).fit(TRAINING),
        "learned": lx.Encoder(subwords="bpe", max_tokens=265, end="<s>").fit(TRAINING),
        "korean": lx.Encoder(lx.Korean(engine="native")).fit(TRAINING),
    }


@pytest.mark.parametrize("name", ["bert", "gpt2", "xlm", "words", "filtered", "learned", "korean"])
@given(sentences=sentences, length=st.integers(2, 12), side=st.sampled_from(["left", "right"]))
def test_each_words_first_piece_gets_its_label(encoders, name, sentences, length, side):
    encoder, labels = encoders[name], [list(range(10, 10 + len(words))) for words in sentences]
    ids, located = encoder.transform(sentences), encoder.transform(sentences, spans=True)
    expected_words, expected_labels = [], []
    for words in sentences:
        sizes = encoder.transform([[word] for word in words]).lengths - ids.opened - ids.closed
        expected_words += [-1] * ids.opened + np.repeat(np.arange(len(words)), sizes).tolist() + [-1] * ids.closed
        own = [-100 if piece else 10 + word for word, size in enumerate(sizes) for piece in range(size)]
        own = [-100] * ids.opened + own[: length - ids.opened - ids.closed] + [-100] * ids.closed
        padding = [-100] * (length - len(own))
        expected_labels.append(padding + own if side == "left" else own + padding)
    assert ids.word_ids.tolist() == located.word_ids.tolist() == expected_words
    assert ids.align(labels, length, side=side).tolist() == expected_labels
    for row, word, (start, end) in zip(np.repeat(ids.rows, ids.lengths), expected_words, located.spans, strict=True):
        assert 0 <= start <= end <= (0 if word < 0 else len(sentences[row][word]))


def test_fitting_on_token_lists_gives_word_ids_that_pickle():
    ids = lx.Encoder(lx.Analyzer(stop_words=["b"]), start="<s>").fit_transform(iter([["a", "b", "c"], None, ["c"]]))
    assert pickle.loads(pickle.dumps(ids)).word_ids.tolist() == [-1, 0, 2, -1, -1, 0]


def test_strings_and_token_lists_can_be_mixed_with_spans(encoders):
    ids = encoders["words"].transform(["a  stab", ["stab", "a"]], spans=True)
    assert ids.spans.tolist() == [[0, 0], [0, 1], [3, 7], [0, 0], [0, 4], [0, 1]]
    assert ids.align([[1, 2], [3, 4]]).tolist() == [[-100, 1, 2], [-100, 3, 4]]


def test_windows_and_pairs_take_the_labels_of_their_rows(encoders):
    windows = encoders["words"].transform([["a"], ["a", "st", "the"]]).windows(3, 1)
    assert windows.align([["X"], ["X", "Y", "Z"]], classes="XYZ").tolist() == [
        [-100, 0, -100],
        [-100, 0, 1],
        [-100, 1, 2],
    ]
    pairs = encoders["words"].transform([["a"]], [["st", "the"]])
    assert pairs.align([["X", "Y", "Z"]], classes={"X": 7, "Y": 8, "Z": 9}).tolist() == [[-100, 7, 8, 9]]


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        ([[1, 2]], None, "2 texts and 1 lists"),
        ([[1, 2], [3], [4]], None, "2 texts and 3 lists"),
        ([[1, 2], [3, 4]], None, "Row 1 has 1 words, but 2 labels"),
        ([["O", "B"], ["O"]], None, "pass classes="),
        ([[0.5, 1], [2]], None, "32-bit integers"),
        ([["O", "B"], ["O"]], ["O"], r"\['B'\] are not in classes"),
        ([1, 2], None, "a list with one for each word"),
    ],
)
def test_labels_that_do_not_fit_are_refused(encoders, labels, classes, message):
    with pytest.raises(lx.LexarrayError, match=message):
        encoders["bert"].transform([["a", "stab"], ["a"]]).align(labels, classes=classes)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["words", "ids", "aligned"])
def test_torch_batches_pad_token_labels(encoders, form):
    ids, by_word = encoders["bert"].transform([["stab", "A.b", "a"], ["a"], []]), [[1, 2, 3], [4], []]
    aligned = ids.align(by_word)
    by_id = [row[:length].tolist() for row, length in zip(aligned, ids.lengths, strict=True)]
    labels = {"words": by_word, "ids": by_id, "aligned": aligned}[form]
    (batch,) = lx.torch.batches(ids, labels, shuffle=False, length=5, as_dict=True)
    assert list(batch) == ["input_ids", "attention_mask", "token_type_ids", "labels"]
    assert batch["labels"].tolist() == ids.align(by_word, 5).tolist()
    assert [labels.shape for _, _, labels in lx.torch.batches(ids, labels, 1, shuffle=False)] == [
        (1, n) for n in ids.lengths
    ]


@pytest.mark.slow
def test_torch_batches_of_pairs_are_model_inputs(encoders):
    pairs = encoders["bert"].transform(["a stab", "a"], ["a", "a a a a"])
    (batch,) = lx.torch.batches(pairs, [0.5, 1.5], shuffle=False, length=6)
    assert batch.pop("labels").tolist() == [0.5, 1.5]
    assert {name: tensor.tolist() for name, tensor in batch.items()} == {
        name: tensor.tolist() for name, tensor in lx.torch.inputs(pairs, 6).items()
    }


@pytest.mark.slow
def test_labels_that_fit_rows_and_words_need_a_choice(encoders):
    ids, labels = encoders["words"].transform([["a", "st"], ["st", "a"]]), [[0, 1], [1, 0]]
    with pytest.raises(lx.LexarrayError, match="labels_per="):
        lx.torch.batches(ids, labels)
    (by_row,), (by_word,) = (lx.torch.batches(ids, labels, shuffle=False, labels_per=unit) for unit in ("row", "word"))
    assert (by_row[2].tolist(), by_word[2].tolist()) == (labels, [[-100, 0, 1], [-100, 1, 0]])
