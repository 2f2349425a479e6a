"""Learning lossless BPE with Encoder(subwords="byte-bpe")."""

import itertools
import pickle
import re
from collections import Counter

import pytest
import twin_subwords
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from support import TRICKY, zipf_texts
from tokenizer_files import hugging_face, random_unicode

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.subwords.characters import BYTE_ALPHABET

UNUSUAL = ["It costs $3.50.\n\nOK", " a  b \r\n\t", "", "\ufeff\0", "<pad> <unk></s>", "END", "e\u0301 👩‍👩‍👧 한"]
UNUSUAL += [text for text in TRICKY if not re.search("[\ud800-\udfff]", text)]
TEXTS = zipf_texts(200) + UNUSUAL + [f"{text}END" for text in UNUSUAL]
N_FIXED = 2 + 256  # the reserved tokens and the bytes


def new_encoder(**options):
    return lx.Encoder(subwords="byte-bpe", **{"max_tokens": 600} | options)


@pytest.fixture(scope="module")
def encoder():
    return new_encoder(start="END", end="</s>").fit(TEXTS)


def reference_pieces(texts, size, min_count):
    """Recounts every pair for each merge. The pattern is GPT-2's, for texts of letters, spaces and commas."""
    rows = [re.findall(r" ?\w+| ?,+| +(?!\S)| +", text) for text in texts]
    rows = [[[BYTE_ALPHABET[byte] for byte in word.encode()] for word in row] for row in rows]
    order = {char: ord(char) for char in BYTE_ALPHABET}
    while len(order) < 256 + size:
        pairs = [[pair for word in row for pair in itertools.pairwise(word)] for row in rows]
        counts = Counter(itertools.chain.from_iterable(pairs))
        in_texts = Counter(pair for own in dict(zip(texts, pairs, strict=True)).values() for pair in set(own))
        allowed = [
            pair for pair in counts if min_count == 1 or (in_texts[pair] > 1 and counts[pair] >= (min_count or 1))
        ]
        if not allowed:
            break
        best = min(allowed, key=lambda pair: (-counts[pair], order[pair[0]], order[pair[1]]))
        order["".join(best)] = 1000 + len(order)
        rows = [[twin_subwords.apply_merges(word, [best]) for word in row] for row in rows]
    return list(order), [list(itertools.chain.from_iterable(row)) for row in rows]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No pieces")
@given(
    st.lists(st.text("aab ,한é", min_size=1, max_size=14), min_size=1),
    st.integers(0, 40),
    st.sampled_from([None, 1, 3]),
)
def test_the_pieces_equal_the_reference_implementation(texts, size, min_count):
    encoder = new_encoder(max_tokens=N_FIXED + size, min_count=min_count)
    ids, (tokens, pieces) = encoder.fit_transform(texts), reference_pieces(texts, size, min_count)
    assert encoder.vocabulary_.tokens[2:] == tokens
    assert [[tokens[i - 2] for i in row] for row in ids.tolist()] == pieces
    assert encoder.transform(texts) == ids


@given(st.lists(st.text()))
def test_decoding_restores_any_text(encoder, texts):
    texts += UNUSUAL
    ids = encoder.transform(texts)
    assert encoder.decode(ids, reserved=False) == texts
    assert encoder.decode(ids.pad()) == [f"END{text}</s>" for text in texts]


def test_no_text_produces_a_reserved_token(encoder):
    assert min(encoder.encode("END <pad><unk></s>\nEND")[1:-1]) >= len(encoder.vocabulary_.reserved) == 4


def test_a_token_list_holds_words_that_follow_a_space_and_reserved_tokens():
    rows = [["Low", "</s>", "lower"], ["Low"]]
    ids = (encoder := new_encoder(end="</s>")).fit_transform(rows)
    assert ids == encoder.transform(rows)
    assert encoder.decode(ids) == [" Low</s> lower</s>", " Low</s>"]
    assert ids.tolist()[1] == [encoder.vocabulary_["ĠLow"], 2]


def test_a_lone_surrogate_is_decoded_as_replacement_characters():
    encoder = new_encoder(min_count=1).fit(["a\ud800b"])
    assert encoder.decode(encoder.transform(["a\ud800b"])) == ["a\ufffd\ufffd\ufffdb"]


def test_tokenizers_gives_the_same_ids_and_texts_from_the_written_file(encoder, tmp_path):
    encoder.write(path := tmp_path / "tokenizer.json")
    texts, theirs = TEXTS + random_unicode(500), hugging_face(path)
    ids = encoder.transform(texts).tolist()
    assert theirs(texts) == lx.read_tokenizer(path).transform(texts).tolist() == ids
    assert [theirs.compiled.decode(row[1:-1]) for row in ids] == texts


def test_the_pieces_do_not_depend_on_threads_batches_or_shards(batch_size):
    expected = new_encoder(threads=1).fit(TEXTS)
    batch_size(300)
    streamed = pickle.loads(pickle.dumps(new_encoder().partial_fit(TEXTS[150:]))).partial_fit(iter(TEXTS[:150]))
    shards = [pickle.loads(pickle.dumps(new_encoder().count(TEXTS[i::2])[0])) for i in (0, 1)]
    summed, at_once = new_encoder().fit_counts([shards[0] + shards[1]]), new_encoder(threads=4)
    assert at_once.fit_transform(TEXTS) == expected.transform(TEXTS) == streamed.transform(TEXTS)
    assert at_once.vocabulary_ == expected.vocabulary_ == streamed.vocabulary_ == summed.vocabulary_
    assert len(expected.vocabulary_) == 600


def test_it_saves_pickles_and_clones_without_a_word_of_only_one_text(tmp_path):
    texts = [*TEXTS, "qxjqzvkwq " * 99]
    (encoder := new_encoder().fit(texts)).save(tmp_path / "saved")
    assert b"qxjq" not in pickle.dumps(encoder) + (tmp_path / "saved").read_bytes()
    loaded = lx.load(tmp_path / "saved")
    for restored in loaded, pickle.loads(pickle.dumps(encoder)), clone(loaded).fit(texts):
        assert (restored.subwords, restored.transform(TEXTS)) == ("byte-bpe", encoder.transform(TEXTS))


@pytest.mark.slow
def test_dask_learns_the_same_pieces():
    import dask.bag

    import lexarray.dask

    with dask.config.set(scheduler="threads"):
        fitted = lexarray.dask.fit(new_encoder(), dask.bag.from_sequence(TEXTS, npartitions=3))
    assert fitted.vocabulary_ == new_encoder().fit(TEXTS).vocabulary_


@pytest.mark.slow
def test_a_neural_classifier_can_tell_texts_apart_by_case():
    texts, labels = ["a US one", "a us one", "the US", "the us"] * 50, ["upper", "lower"] * 100
    classifier = lx.Classifier("embedding", encoder=new_encoder()).fit(texts, labels)
    assert list(classifier.predict(["the US", "the us"])) == ["upper", "lower"]


def test_the_models_scheme_has_the_tokenizer_that_gives_the_ids(encoder):
    model = model_of(encoder)
    assert model.scheme.tokenizer is model.tokenizer
    assert model.tokenizer.tokens == encoder.vocabulary_.tokens


def test_a_piece_has_at_most_96_bytes():
    encoder = new_encoder(min_count=1).fit(["한" * 100_000])
    assert max(map(len, encoder.vocabulary_)) == 96


def test_partial_fit_does_not_add_to_the_counts_of_another_kind_of_subwords():
    with pytest.raises(lx.LexarrayError, match="Call fit to start again"):
        new_encoder().partial_fit(TEXTS).set_params(subwords="bpe").partial_fit(TEXTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analyzer": lx.Analyzer(lower=False)}, "Leave out the analyzer"),
        ({"analyzer": "space"}, r"cannot be combined with Analyzer\('space'\)"),
        ({"max_tokens": 257}, "a token for each byte"),
        ({"end": "$"}, "Reserve another"),
        ({"end": "<é>"}, "would be decoded as other text"),
        ({"end": "<\ud800>"}, "would be decoded as other text"),
    ],
)
def test_options_that_would_lose_text_are_rejected(options, message):
    with pytest.raises(lx.LexarrayError, match=message):
        new_encoder(**options)
