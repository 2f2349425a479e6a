"""Whatever is wrong in a tokenizer.json, reading it either succeeds or raises a LexarrayError."""

import contextlib
import copy
import json
import random

import pytest
from tokenizer_files import bert, byte_level, character_map, component, metaspace, replace, spec, split

import lexarray as lx
from lexarray.subwords import tokenizer

VOCAB = {"<unk>": 0, "a": 1, "b": 2, "ab": 3}
ADDED = [["<s>", "special", "lstrip"], ["b a", "normalized"]]
REPLACEMENTS = [None, True, -1, 2**32, 10**400, 1.5, "", "a", "\ud800", [], [[1], 2], ["a", "b"], {}, {"a": 1, "b": 2}]
TEMPLATE = component(
    "TemplateProcessing",
    single=[{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
    special_tokens={"<s>": {"id": "<s>", "ids": [4], "tokens": ["<s>"]}},
)
FILES = {
    "WordPiece": spec(
        component("WordPiece", vocab=VOCAB, unk_token="<unk>", continuing_subword_prefix="##"),
        [bert(), component("Strip", strip_left=True, strip_right=True)],
        [component("Punctuation", behavior="Isolated"), component("Digits", individual_digits=True)],
        ADDED,
        post_processor=component("BertProcessing", cls=["<s>", 4], sep=["<s>", 4]),
        decoder=component("WordPiece", prefix="##", cleanup=True),
        padding={"pad_token": "<s>"},
    ),
    "BPE": spec(
        component("BPE", vocab=VOCAB, merges=[["a", "b"], "a b"], dropout=0.0, end_of_word_suffix=""),
        [component("Prepend", prepend="a"), replace("b", String="c")],
        [split(Regex=r"\s+"), byte_level()],
        ADDED,
        post_processor=component("Sequence", processors=[byte_level(), TEMPLATE]),
        decoder=component("BPEDecoder", suffix="b"),
    ),
    "Unigram": spec(
        component("Unigram", vocab=[[token, -1.5] for token in VOCAB], unk_id=0, byte_fallback=True),
        [character_map({"\t": " "})],
        [metaspace()],
        decoder=component("Sequence", decoders=[metaspace(), component("Strip", content=" ", start=1, stop=0)]),
    ),
    "WordLevel in version 2.0": spec(
        component("WordLevel", vocab=VOCAB, unk_token="<unk>"),
        [replace("b", Regex={"pattern": "c+", "syntax": "fancy_regex"})],
        [component("CharDelimiterSplit", delimiter="▁")],
        version="2.0",
        piece_normalizer=component("Metaspace", replacement="▁", prepend="always", whitespace_match="only_space"),
        post_processor=component("TemplateProcessing", single=[{"ids": [1]}, {"seq": "A"}]),
        role_to_token={"pad_token": "a"},
    ),
}


def changed_copies(value, rng):
    """Yields copies of a JSON value in which one value, at any depth, is removed or replaced."""
    if not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        removed = copy.copy(value)
        del removed[key]
        yield removed
        for new in [*rng.sample(REPLACEMENTS, 4), *changed_copies(value[key], rng)]:
            replaced = copy.copy(value)
            replaced[key] = new
            yield replaced


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_replacing_or_removing_any_value_succeeds_or_raises_a_lexarray_error(write, name):
    def use(file):
        encoder = lx.read_tokenizer(write("tokenizer.json", json.dumps(file)))
        encoder.decode(encoder.transform(["ab a\tb <s> c, 1 한", ""]))

    use(FILES[name])
    for file in changed_copies(FILES[name], random.Random(0)):
        with contextlib.suppress(lx.LexarrayError):
            use(file)


@pytest.mark.parametrize("bug", [TypeError, KeyError, ValueError])
def test_a_bug_is_not_reported_as_a_damaged_file(write, monkeypatch, bug):
    def fail(*arguments):
        raise bug

    monkeypatch.setattr(tokenizer, "PreTokenizer", fail)
    with pytest.raises(bug) as caught:
        lx.read_tokenizer(write("tokenizer.json", json.dumps(FILES["BPE"], indent=3)))
    assert not isinstance(caught.value, lx.LexarrayError)
