"""The files that read_tokenizer accepts and rejects, and the Encoder that it returns."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import clone
from support import run_python
from tokenizer_files import (
    bpe,
    byte_level,
    component,
    families,
    hugging_face,
    metaspace,
    replace,
    spec,
    split,
    unigram,
    word_piece,
)

import lexarray as lx
from lexarray.base import hub as hub_files
from lexarray.subwords import tokenizer

FAMILIES = families()
BERT = FAMILIES["bert"]
TEXTS = ["a cat, ab ab ab ab ab ab ab ab", "", "한글 st"]


@pytest.fixture
def read(write):
    return lambda spec, **options: lx.read_tokenizer(write("tokenizer.json", json.dumps(spec)), **options)


def special_ids(spec):
    return [token["id"] for token in spec["added_tokens"] if token["special"] and "unk" not in token["content"].lower()]


@pytest.mark.parametrize(("name", "text"), [("bert", "[SEP]"), ("gpt2", "a<|endoftext|>"), ("xlm", "c ab c")])
def test_special_tokens_are_matched_in_texts_only_with_special_in_text(read, name, text):
    special = set(special_ids(FAMILIES[name]))
    for texts in [text], [text] * 999:
        assert special.isdisjoint(
            read(FAMILIES[name], framed=False, special_in_text=False).transform(texts)[0].tolist()
        )
        assert special & set(read(FAMILIES[name], framed=False, special_in_text=True).transform(texts)[0].tolist())


CONTROL = ["</s>", "[X1]", "<|im_start|>", ">>TITLE<<", "\x02", "@@", "%%"]
EMOTICONS = ["ㅠㅠ", ":-)", "[:]", "<:-l", "O:-D", "👩\u200d🔬", "!"]


@pytest.fixture
def with_emoticons(write):
    """Of its tokens that do not look like markup, @@ is in the template, %% has a role, and ! pads."""
    file = spec(bpe(0, True), [], [byte_level()], [[token, "special"] for token in CONTROL + EMOTICONS])
    end = ["@@", next(token["id"] for token in file["added_tokens"] if token["content"] == "@@")]
    write("model/tokenizer_config.json", json.dumps({"mask_token": "%%", "pad_token": "!"}))
    file["post_processor"] = component("BertProcessing", cls=end, sep=end)
    return write("model/tokenizer.json", json.dumps(file))


def matched(encoder):
    return [token for token in CONTROL + EMOTICONS if encoder.vocabulary_[token] in encoder.encode(f"a{token}b")[1:-1]]


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (None, EMOTICONS),
        (True, CONTROL + EMOTICONS),
        (False, ["!"]),
        ([], ["!"]),
        ({"</s>", "ㅠㅠ"}, ["</s>", "ㅠㅠ", "!"]),
    ],
)
def test_special_in_text_chooses_the_tokens_and_is_saved(with_emoticons, tmp_path, option, expected):
    encoder = lx.read_tokenizer(with_emoticons, special_in_text=option)  # the model itself has a "!"
    encoder.save(tmp_path / "saved")
    pickled = pickle.dumps(encoder)
    assert matched(encoder) == expected
    del encoder
    assert matched(lx.load(tmp_path / "saved")) == matched(pickle.loads(pickled)) == expected


def test_the_end_token_and_split_special_tokens_hold_tokens_back(with_emoticons):
    assert "ㅠㅠ" not in matched(lx.read_tokenizer(with_emoticons, end="ㅠㅠ"))
    assert matched(lx.read_tokenizer(with_emoticons, config={"split_special_tokens": True})) == ["!"]


@pytest.mark.parametrize(("option", "message"), [(["<x>"], "'<x>', which is not"), ("</s>", "Write"), (1, "list")])
def test_a_wrong_special_in_text_is_rejected(with_emoticons, option, message):
    with pytest.raises(lx.LexarrayError, match=message):
        lx.read_tokenizer(with_emoticons, special_in_text=option)


def test_merges_never_produce_a_special_token(read):
    model = bpe(0, True)
    merged = next(
        left + right for left, right in model["merges"] if (left + right).isascii() and (left + right).isalpha()
    )
    encoder = read(spec(model, [], [byte_level()], [[merged, "special"]]), special_in_text=False)
    assert model["vocab"][merged] not in encoder.encode(merged)
    assert encoder.decode([encoder.encode(merged)]) == [merged]


def test_only_pad_truncates_and_it_keeps_the_end_token(read):
    ids, (_, start, end) = read(BERT).transform(TEXTS), special_ids(BERT)
    assert ids.lengths[0] > BERT["truncation"]["max_length"]
    assert ids.pad(8)[0].tolist() == hugging_face(BERT)(TEXTS)[0]
    assert ids.pad(4)[1].tolist() == [start, end, 0, 0]
    assert ids.mask(4)[1].tolist() == [True, True, False, False]


def test_truncation_keeps_several_start_and_end_tokens(read):
    pieces = [{"SpecialToken": {"id": "x", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    named = {"x": {"id": "x", "ids": special_ids(BERT)[1:], "tokens": ["[CLS]", "[SEP]"]}}
    both = BERT | {
        "post_processor": component("TemplateProcessing", single=pieces + pieces[:1], pair=pieces, special_tokens=named)
    }
    for texts in TEXTS, TEXTS * 99:
        ids, ends = read(both).transform(texts), special_ids(BERT)[1:]
        assert ids.pad(5)[0].tolist() == [*ends, ids[0][2], *ends]
        assert ids.pad(5, keep="end")[0].tolist() == [*ends, ids[0][-3], *ends]


@pytest.mark.parametrize("end", [None, "<|endoftext|>"])
def test_decode_drops_an_end_of_text_only_where_it_pads(read, end):
    encoder = read(FAMILIES["gpt2"], special_in_text=True).set_params(end=end)
    texts = ["a<|endoftext|>b", "", "a cat, ab"]
    ids, expected = encoder.transform(texts), [text + (end or "") for text in texts]
    for rows in ids, ids.tolist(), ids.pad(), ids.pad(20), ids.pad(20, side="left"), ids.pad(20).tolist():
        assert encoder.decode(rows) == expected
    assert encoder.decode([ids[0].tolist()]) == expected[:1]
    assert encoder.decode(encoder.transform(["a<|endoftext|>"])) == ["a<|endoftext|>" + (end or "")]
    assert encoder.decode(ids, reserved=False)[0] == "ab"


def test_decode_keeps_an_end_token_that_also_pads():
    encoder = lx.Encoder(reserved=["<unk>", "</s>"], padding="</s>", end="</s>")
    assert encoder.decode(encoder.fit_transform(["a b", "a"]).pad(5)) == ["a b </s>", "a </s>"]


def test_a_model_without_padding_pads_with_its_end_of_text(read):
    encoder = read(FAMILIES["gpt2"])
    assert encoder.transform(TEXTS).pad(2)[1].tolist() == special_ids(FAMILIES["gpt2"]) * 2
    assert encoder.decode(encoder.transform(TEXTS).pad()) == TEXTS
    assert read(FAMILIES["gpt2"], padding="!").transform([""]).pad(1).tolist() == [[encoder.vocabulary_["!"]]]
    with pytest.raises(ValueError, match="not one of this tokenizer's tokens"):
        read(FAMILIES["gpt2"], padding="<pad>")


@pytest.mark.parametrize(
    ("name", "end"), [("gpt2", "<|endoftext|>"), ("gpt2", ["!", "<|endoftext|>"]), ("bert", "[CLS]"), ("bert", [])]
)
def test_end_replaces_the_end_tokens_and_survives_save_and_write(read, tmp_path, name, end):
    plain, encoder = read(FAMILIES[name]), read(FAMILIES[name], end=end)
    end_ids = [plain.vocabulary_[token] for token in ([end] if isinstance(end, str) else end)]
    expected = [ids[: len(ids) - (name == "bert")] + end_ids for ids in plain.transform([*TEXTS, "a!"]).tolist()]
    encoder.save(tmp_path / "saved")
    encoder.write(tmp_path / "written.json")
    for one in encoder, lx.load(tmp_path / "saved"), lx.read_tokenizer(tmp_path / "written.json"):
        assert one.transform([*TEXTS, "a!"]).tolist() == expected
    assert read(FAMILIES[name], end=end, framed=False).encode("") == end_ids


@pytest.mark.parametrize("end", ["</s>", ["<|endoftext|>", "</s>"], 50256, ""])
def test_an_end_that_is_not_a_token_is_rejected(read, end):
    with pytest.raises(ValueError, match=r"end=.* is not one of this tokenizer's tokens.*<\|endoftext"):
        read(FAMILIES["gpt2"], end=end)


def test_token_lists_may_contain_reserved_tokens_between_words(read):
    encoder, (_, start, end) = read(BERT), special_ids(BERT)
    words = encoder.encode("Cats ab")[1:-1]
    assert encoder.transform([["Cats", "", "ab", "[SEP]", "Cats ab"], None]).tolist() == [
        [start, *words, end, *words, end],
        [start, end],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_it_saves_pickles_and_clones(read, tmp_path, name):
    encoder = read(FAMILIES[name])
    encoder.save(tmp_path / "saved")
    expected, pickled = encoder.transform(TEXTS), pickle.dumps(encoder)
    assert clone(encoder).fit([]).transform(TEXTS) == expected
    del encoder
    for restored in lx.load(tmp_path / "saved"), pickle.loads(pickled):
        assert restored.transform(TEXTS * 99)[:3] == expected == restored.transform(TEXTS)


def test_its_analyzer_works_in_a_vectorizer_and_rejects_other_options(read):
    analyzer = read(BERT).analyzer
    first, second, *_ = pieces = analyzer("Cats, ab")
    assert f"{first} {second}" in lx.Vectorizer(analyzer.replace(ngrams=(1, 2))).fit(["Cats, ab"]).vocabulary_
    assert "," in pieces
    with pytest.raises(ValueError, match="Leave out stop_words"):
        analyzer.replace(stop_words=["a"])


def test_invalid_texts_raise_the_usual_errors(read):
    with pytest.raises(ValueError, match="row 1 is not valid UTF-8"):
        read(BERT).transform(pa.array([b"a", b"b\xff"]).view(pa.string()))
    with pytest.raises(TypeError, match="one text"):
        read(BERT).encode(["a"])
    assert read(FAMILIES["gpt2"]).encode("\ud800") == read(FAMILIES["gpt2"]).transform(iter(["\ud800"])).tolist()[0]


def test_unused_ids_and_repeated_tokens_do_not_shift_other_ids(read):
    with_gaps = spec(component("WordLevel", vocab={"<unk>": 0, "a": 3, "<unused 1>": 4}, unk_token="<unk>"))
    assert read(with_gaps).transform(["a", "<unused 1>", "<unused 2>"]).tolist() == [[3], [4], [0]]
    with_repeat = spec(component("Unigram", vocab=[["<unk>", 0.0], ["a", -1.0], ["a", -1.0], ["b", -1.0]], unk_id=0))
    assert read(with_repeat).encode("ab") == [2, 3]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"normalizer": component("ByteLevel")}, "the normalizer 'ByteLevel'"),
        ({"normalizer": component("NFC", form="fast")}, "the option 'form' of the normalizer 'NFC'"),
        ({"pre_tokenizer": component("UnicodeScripts")}, "the pre_tokenizer 'UnicodeScripts'"),
        ({"pre_tokenizer": component("Sequence", pretokenizers=[component("Digits"), metaspace()])}, "after Digits"),
        ({"pre_tokenizer": byte_level()}, "ByteLevel of the model 'WordPiece'"),
        ({"model": bpe(dropout=0.1), "added_tokens": [], "post_processor": None}, "dropout"),
        ({"model": word_piece() | {"type": "Morfessor"}}, "the model 'Morfessor'"),
        ({"post_processor": component("Reverse")}, "the post_processor 'Reverse'"),
        ({"decoder": component("CTC")}, "the decoder 'CTC'"),
        ({"version": "3.0"}, "version '3.0'"),
        ({"stemmer": {}}, "'stemmer'"),
        *(
            ({"pre_tokenizer": split(Regex=pattern)}, "regular expression")
            for pattern in (r"(a)\1", r"\Ga", r"\p{Runic}", "(a", "(" * 99)
        ),
        ({"normalizer": replace("", Regex="a*")}, "empty text"),
        ({"normalizer": component("Sequence", normalizers=[component("NFC")] * 2001)}, "more than 2,000 steps"),
        ({"normalizer": replace("", Regex=r"\p{L}" * 2000)}, "of this size"),
        ({"model": word_piece() | {"vocab": {"a": 4_000_000}}}, "ids run to"),
        ({"model": word_piece() | {"vocab": {"a" * 5000: 0}}}, "over 4,096 characters"),
        ({"model": word_piece() | {"vocab": {"a": 0, "b": 0}}}, "two tokens with one id"),
    ],
)
def test_an_unsupported_feature_is_named_in_the_error(read, changes, name):
    with pytest.raises(ValueError, match="does not implement") as error:
        read(BERT | changes)
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(BERT)[:-99], "not JSON"),
        ("", "not JSON"),
        ("[PAD]\n[UNK]\n", "not JSON"),
        ("[" * 100_000, "damaged"),
        (b"\n\x0e\n\x05<unk>\x15\xff", "not JSON"),
        ('{"do_lower_case": true}', "no model"),
        ('{"class_name": "Tokenizer", "config": {}}', "lexarray.keras.load_tokenizer"),
        (
            json.dumps(BERT | {"post_processor": component("BertProcessing", cls=["x", 10**9], sep=["y", 0])}),
            "no token has",
        ),
        (json.dumps(BERT | {"added_tokens": [{"id": 7, "content": "new!"}]}), "'new!' has the id 7"),
        (json.dumps(spec(bpe() | {"merges": ["x y z"]})), "merge 'x y z'"),
        (json.dumps(spec(unigram() | {"vocab": [["a", float("nan")]]})), "not a finite number"),
        (json.dumps(spec(unigram() | {"vocab": [["a", 10**400]]})), "not a finite number"),
        (json.dumps(spec(unigram(), [component("Precompiled", precompiled_charsmap="?")])), "not base64"),
        (json.dumps(spec(unigram(), [component("Precompiled", precompiled_charsmap="AAEAAAAA")])), "cut off"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_the_error_for_a_damaged_or_unrelated_file_names_the_cause(write, content, cause):
    with pytest.raises(ValueError, match=r"tokenizer\.json") as error:
        lx.read_tokenizer(write("file.json", content))
    assert cause in str(error.value)


def test_a_huge_file_is_rejected_before_parsing(read, monkeypatch):
    monkeypatch.setattr(tokenizer, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ValueError, match="a file of over"):
        read(spec(word_piece(9)))


@pytest.mark.parametrize("step", [replace("aa", String="a"), component("BPEDecoder", suffix="")])
def test_decoder_steps_that_each_double_a_text_are_stopped(read, step):
    encoder = read(spec(word_piece(), decoder=component("Sequence", decoders=[step] * 40)))
    with pytest.raises(ValueError, match="limit of 64 times"):
        encoder.decode([encoder.encode("a") * 3])


def test_catastrophic_backtracking_and_exponential_growth_are_stopped(read):
    with pytest.raises(ValueError, match="more than linear time"):
        read(spec(word_piece(), [], [split(Regex="(?:a+)+b")])).transform(["a" * 60])
    with pytest.raises(ValueError, match="64 times as long"):
        read(spec(word_piece(), [replace("aa", String="a")] * 40)).transform(["a" * 60])


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_a_word_of_a_megabyte_gives_the_ids_of_tokenizers(read, name):
    texts = [
        "".join(np.random.default_rng(0).choice(list("abcst"), 1 << 20)),
        "a" + "\u0301\u0316" * 20_000,
        " " * 200_000,
    ]
    assert read(FAMILIES[name], special_in_text=True).transform(texts).tolist() == hugging_face(FAMILIES[name])(
        texts, truncation=None
    )


def test_a_folder_and_other_encodings_of_the_file_give_the_same_ids(write, read):
    expected = read(BERT).transform(TEXTS)
    assert lx.read_tokenizer(write("model/tokenizer.json", json.dumps(BERT)).parent).transform(TEXTS) == expected
    for encoding in "utf-8-sig", "utf-16":
        saved = json.dumps(BERT, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
        assert lx.read_tokenizer(write("Other.JSON", saved)).transform(TEXTS) == expected
    with pytest.raises(FileNotFoundError, match=r"has no tokenizer\.json"):
        lx.read_tokenizer(write("empty/README.md", "a").parent)
    with pytest.raises(ValueError, match=r"lx\.read_tokenizer"):
        lx.load(write("tokenizer.json", json.dumps(BERT)))


@pytest.mark.parametrize("name", ["tokenizer.json", "./bert", "models/bert", "a/b/c", "~/bert", "C:\\bert", ""])
def test_a_mistyped_path_never_goes_to_the_hub(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    monkeypatch.setattr(hub_files, "require_extra", pytest.fail)
    with pytest.raises(FileNotFoundError, match=r"There is no file|has no tokenizer"):
        lx.read_tokenizer(name)


@pytest.mark.slow
def test_without_the_hub_or_its_client_the_error_says_what_to_do(tmp_path):
    code = """
        import os, sys
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=sys.argv[1])
        import lexarray as lx
        for _ in range(2):
            try:
                lx.read_tokenizer("someone/something")
            except (OSError, ImportError) as error:
                print(error)
            sys.modules["huggingface_hub"] = None
    """
    offline, without_client = run_python(code, tmp_path).splitlines()
    assert "Check the name and the network" in offline
    assert 'pip install "lexarray[hub]"' in without_client
