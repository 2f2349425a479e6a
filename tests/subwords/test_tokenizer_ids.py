"""Compares the ids of pretrained tokenizers with Hugging Face tokenizers and with the reference implementations."""

import json
import os
import random

import pyarrow as pa
import pytest
import twin_subwords
from hypothesis import assume, given
from hypothesis import strategies as st
from support import SAMPLING
from tokenizer_files import (
    CHARACTER_MAP,
    HUB,
    bpe,
    byte_level,
    component,
    differing,
    every_code_point,
    families,
    hugging_face,
    random_unicode,
    replace,
    spec,
)
from tokenizer_strategies import BYTE_MODELS, MODELS, specs, tricky_texts

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.arrays.estimator import model_of
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.tokenizer import get_tokenizer
from lexarray.words import passes

FAMILIES = families()
NO_TRUNCATION = {"padding": None, "truncation": None}

TEXTS = tricky_texts(400)


@pytest.fixture
def read(write):
    return lambda spec, **options: lx.read_tokenizer(write("tokenizer.json", json.dumps(spec)), **options)


@pytest.mark.slow
@given(specs)
def test_any_pipeline_gives_the_ids_of_tokenizers(read, spec):
    try:
        theirs = hugging_face(spec)(TEXTS)
    except Exception:  # tokenizers raises no more specific type
        assume(False)
    encoder = read(spec, special_in_text=True)
    assert not differing(TEXTS, map(encoder.encode, TEXTS), theirs)
    assert not differing(TEXTS, encoder.transform(TEXTS).tolist(), theirs)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_gives_the_ids_and_texts_of_tokenizers(read, name):
    texts = TEXTS + every_code_point(23) + random_unicode(3000) + ["ab" * 300, "한" * 200 + "a" * 77]
    encoder, theirs = read(FAMILIES[name], special_in_text=True), hugging_face(FAMILIES[name])
    ids = encoder.transform(texts)
    assert not differing(texts, ids.tolist(), theirs(texts, **NO_TRUNCATION))
    assert len(model_of(encoder).tokenizer.chunk_ends.before_space), "its texts should be split into chunks"
    assert not differing(texts, encoder.decode(ids, reserved=False), map(theirs.compiled.decode, ids.tolist()))


@pytest.mark.parametrize("name", FAMILIES)
def test_version_2_of_the_format_is_read(write, read, name):
    import tokenizers

    saved = tokenizers.Tokenizer.from_str(json.dumps(FAMILIES[name])).to_str()
    assert json.loads(saved)["version"] == "2.0"
    assert lx.read_tokenizer(write("new.json", saved)).transform(TEXTS) == read(FAMILIES[name]).transform(TEXTS)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "gpt2", "xlm"])
def test_ids_do_not_depend_on_threads_batches_or_the_kind_of_column(
    read, batch_size, monkeypatch, instruction_set, name
):
    encoder, texts = read(FAMILIES[name]), tricky_texts(3000, 1)
    expected = list(map(encoder.encode, texts))
    batch_size(3000)
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", 500)
    for threads, column in (1, texts), (4, iter(texts)), (3, pa.array(texts)):
        assert encoder.set_params(threads=threads).transform(column).tolist() == expected
    refitted = lx.Encoder(encoder.analyzer, reserved=()).fit(texts)
    tokens = encoder.vocabulary_.tokens
    assert refitted.decode(refitted.transform(texts)) == [
        scheme_of(encoder.analyzer).detokenize([tokens[i] for i in ids[name == "bert" : len(ids) - (name == "bert")]])
        for ids in expected
    ]


@pytest.mark.slow
@given(st.text("abcst", min_size=1, max_size=20) | st.text("ab", min_size=40, max_size=150))
def test_the_models_equal_the_reference_implementations(word):
    def pieces(model):
        tokenizer = get_tokenizer(json.dumps(spec(model)).encode(), False)
        return lx.Analyzer(SubwordScheme(tokenizer=tokenizer), lower=False, unify=())(word)

    assert pieces(MODELS[0]) == (
        twin_subwords.word_piece_encode(word, MODELS[0]["vocab"]) if len(word) <= 20 else ["[UNK]"]
    )
    assert pieces(MODELS[4]) == twin_subwords.apply_merges(list(word), MODELS[4]["merges"])
    rounded = {token: round(score) for token, score in MODELS[2]["vocab"]}
    assert pieces(MODELS[2] | {"vocab": list(map(list, rounded.items()))}) == twin_subwords.unigram_encode(
        word, rounded
    )


@pytest.mark.slow
@pytest.mark.parametrize("count", [0, 1, 5, 3000])
def test_merging_a_batch_of_words_equals_merging_each_alone(read, count):
    rng, tokens, merges = random.Random(count), list("abc"), []
    while len(merges) < count:
        left, right = rng.choices(tokens, k=2)
        if len(left + right) < 12 and left + right not in tokens:
            tokens.append(left + right)
            merges.append([left, right])
    model = component("BPE", vocab={token: i for i, token in enumerate(tokens)}, merges=merges)
    words = ["".join(rng.choices("abc", k=size)) for size in rng.sample(list(range(1, 61)) * 5, 300)]
    encoder, text = read(spec(model, pre_tokenizers=[component("WhitespaceSplit")])), " ".join(words)
    expected = [[tokens.index(piece) for piece in twin_subwords.apply_merges(list(word), merges)] for word in words]
    assert encoder.transform(iter(words)).tolist() == list(map(encoder.encode, words)) == expected
    assert encoder.transform(iter([text])).tolist() == [[token_id for ids in expected for token_id in ids]]


@pytest.mark.parametrize(
    "step", [component("Nmt"), CHARACTER_MAP, replace("s ", String="t")], ids=["nmt", "map", "replace"]
)
def test_a_letter_that_becomes_a_space_is_not_stripped_inside_a_text(read, step):
    source = spec(BYTE_MODELS[0], [step, component("Strip", strip_left=False, strip_right=True)], [byte_level(True)])
    texts = ["a\u200d b", "a\u200c b", "cat b"]
    assert read(source).transform(iter(texts)).tolist() == hugging_face(source)(texts)


def test_graphemes_end_where_tokenizers_ends_them(read):
    # An unassigned control, and marks newer than the other tables.
    texts = ["\ufff4\u200c\u0301", "\u2065\u200c\u0301", "A\u05c8", "A\u1ade", "\u0600A\u0301"]
    source = spec(BYTE_MODELS[0], [CHARACTER_MAP], [byte_level(True)])
    assert read(source).transform(texts).tolist() == hugging_face(source)(texts)


@pytest.mark.slow
@pytest.mark.parametrize("name", os.environ.get("LEXARRAY_TOKENIZERS", " ".join(HUB)).split())
def test_pretrained_tokenizers_give_the_same_ids(hub, request, name):
    theirs, step = hugging_face(hub(name, "tokenizer.json")), SAMPLING
    encoder = lx.read_tokenizer(name, special_in_text=True)
    texts = every_code_point(step) + random_unicode(200_000 // step) + TEXTS + ["a <mask> [SEP]</s><|endoftext|>  b"]
    assert not differing(texts, encoder.transform(texts).tolist(), theirs(texts, **NO_TRUNCATION))
    texts = request.getfixturevalue("reviews")[::step]
    assert not differing(texts, lx.read_tokenizer(name).transform(texts).tolist(), theirs(texts, **NO_TRUNCATION))


decoder_steps = st.sampled_from(
    [
        component("WordPiece", prefix="a", cleanup=True),
        component("Metaspace", replacement="▁", prepend_scheme="always"),
        component("BPEDecoder", suffix="b"),
        component("Strip", content="a", start=1, stop=1),
        *map(component, ["ByteFallback", "Fuse"]),
        byte_level(),
        replace("▁" * 9, String="c"),
    ]
)


@given(st.lists(decoder_steps, max_size=3), st.randoms())
def test_decoding_by_table_equals_running_the_decoder_on_each_row(read, steps, rng):
    decoder = component("Sequence", decoders=steps)
    encoder = read(spec(bpe(2, byte_fallback=True), added=[["<pad>", "special"]], decoder=decoder))
    tokens, detokenize = encoder.vocabulary_.tokens, scheme_of(encoder.analyzer).detokenize
    rows = [rng.choices(range(len(tokens) - 1), k=size) for size in [0, 1, 2, 5, 30]]
    try:
        expected = [detokenize([tokens[i] for i in row]) for row in rows]
    except ValueError:  # the steps grow a text past the limit
        assume(False)
    ids = lx.Sequences.from_lists(rows, pad_id=len(tokens) - 1)
    assert encoder.decode(rows) == encoder.decode(ids) == encoder.decode(ids.pad(side="left")) == expected
