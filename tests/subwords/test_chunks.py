"""Splitting a text into chunks that are encoded separately: where the scanner does it, and that no id changes."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
import twin_subwords
from hypothesis import assume, given
from hypothesis import strategies as st
from tokenizer_files import (
    LLAMA3,
    bert,
    bpe,
    byte_level,
    component,
    differing,
    families,
    hugging_face,
    replace,
    spec,
    split,
    word_piece,
)

import lexarray as lx
from lexarray import _core
from lexarray.subwords.tokenizer import get_tokenizer
from lexarray.words.scheme import SplitMode
from lexarray.words.standard_scheme import StandardScheme

PATTERNS = [LLAMA3, r"\p{L}+|.", r"\p{L}+,?|.", r"\p{L}+(?!,)|\S", r"(?:(?!\.)\w)+|\W", r"\p{L}\z|\P{L}", r" ?[,.]+"]
normalizers = st.sampled_from(
    [
        *map(component, ["NFC", "NFD", "Lowercase", "StripAccents", "Nmt"]),
        bert(),
        *(replace(new, String=old) for old, new in [(",", "a"), (",", "="), (".", ""), ("a,", "b"), ("a", ".")]),
    ]
)
behaviors = st.sampled_from(["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"])
splits = st.sampled_from([component("BertPreTokenizer"), component("Whitespace")]) | st.builds(
    split, behaviors, st.booleans(), Regex=st.sampled_from(PATTERNS)
)
added_tokens = st.lists(
    st.tuples(
        st.sampled_from(["a,", ",a", "b\n", "c"]), st.sets(st.sampled_from(["single_word", "lstrip", "normalized"]))
    ),
    max_size=1,
).map(lambda tokens: [[content, *flags] for content, flags in tokens])
specs = st.builds(
    spec,
    st.just(word_piece()),
    st.lists(normalizers, max_size=2),
    st.lists(splits, min_size=1, max_size=2),
    added_tokens,
) | st.builds(
    spec,
    st.just(bpe(0, True)),
    st.lists(normalizers, max_size=2),
    st.builds(lambda first, regex: [*first, byte_level(False, regex)], st.lists(splits, max_size=1), st.booleans()),
    added_tokens,
)
_rng = random.Random(0)
TEXTS = ["".join(_rng.choices([*"aabc,,. \n'=é한中1", "\u0338", "\u0301"], k=_rng.randrange(12))) for _ in range(1500)]


@pytest.mark.slow
@given(specs)
def test_splitting_before_punctuation_keeps_the_ids_of_tokenizers(write, spec):
    try:
        theirs = hugging_face(spec)(TEXTS)
    except Exception:  # tokenizers raises no more specific type
        assume(False)
    ours = lx.read_tokenizer(write("tokenizer.json", json.dumps(spec))).transform(TEXTS).tolist()
    assert not differing(TEXTS, ours, theirs)


@pytest.mark.parametrize(("name", "is_split"), [("bert", True), ("gpt2", True), ("llama3", True), ("xlm", False)])
def test_common_tokenizers_are_split_before_punctuation(name, is_split):
    tokenizer = get_tokenizer(json.dumps(families()[name]).encode(), False)
    assert bool(len(tokenizer.chunk_ends.before_punctuation)) == is_split


def scanned_chunks(texts, before_space, before_punctuation):
    tables = before_space, before_punctuation
    scheme = _core.Scheme(_core.CharTable(), SplitMode.CHUNKS, 1, 1, 1, _core.TokenTable(), tables)
    mapper, cache = _core.InterningMapper(), _core.WordCache(1)
    steps = _core.PassSteps(scheme, None, False, cache, True, mapper, None, cache, _core.PostProcessor([], []), 0)
    values, offsets = (
        _core.ShortTexts(steps, 10**6, StandardScheme().char_table_page, str).encode_list(texts, None).take()
    )
    chunks = [chunk.removeprefix(b"\xfe").decode() for chunk in mapper.take_table().packed().split(b"\xff")]
    return [[chunks[i] for i in row] for row in np.split(values, offsets[1:-1])]


@pytest.mark.parametrize("unsafe", ["", "é", "b한"])
@pytest.mark.parametrize("with_punctuation", [False, True])
def test_the_scanner_splits_like_the_reference_implementation(instruction_set, unsafe, with_punctuation):
    rng, alphabet = random.Random(1), [*map(chr, range(128)), *"abAZ    ,." * 8, *"é한글😀"]
    sizes = [*range(140), 70_000]
    texts = ["".join(rng.choices(alphabet[: rng.choice([-4, -3, -1, None])], k=size)) for size in sizes]
    safe = np.ones(0x10000, np.uint8)
    safe[list(map(ord, unsafe))] = 0
    expected = [twin_subwords.chunks(text, unsafe + "😀", with_punctuation) for text in texts]
    assert scanned_chunks(texts, safe, safe[: None if with_punctuation else 0]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_byte_level_words_get_the_ids_of_tokenizers(write, seed):
    """Some merges join the bytes of two characters and most do not, so only some characters are encoded alone."""
    model, rng = bpe(seed, True), random.Random(seed)
    del model["merges"][50 + 100 * seed :]
    words = ["".join(rng.choices("한글é中😀abc ", k=rng.randrange(1, 9))) for _ in range(400)]
    source = spec(model, [], [byte_level(False, False)])
    encoder = lx.read_tokenizer(write("tokenizer.json", json.dumps(source)))
    assert encoder.transform(pa.array(words)).tolist() == hugging_face(source)(words)
