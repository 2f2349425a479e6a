"""The file that Encoder.write creates gives the same ids in Hugging Face tokenizers and in read_tokenizer."""

import json

import pytest
from support import SAMPLING, TRICKY
from tokenizer_files import every_code_point, families, hugging_face, random_unicode

import lexarray as lx
from lexarray import keras, sklearn

UNUSUAL = [text for text in TRICKY if not "\ud800" <= text[0] <= "\udfff"] + [
    "<pad>",
    "<unk>",
    "\ufdd0\ue000",
    "\ua7cb",
    "#",
]
TRIPLES = [f"{first}{second}{third}" for first in "aΣ 漢😀" for second in UNUSUAL for third in UNUSUAL]
TEXTS = [" ".join(TRIPLES[i : i + 50]) for i in range(0, len(TRIPLES), 50)] + random_unicode(100_000 // SAMPLING)
TEXTS += ["", " ", *every_code_point(SAMPLING)]
TRAINING_TEXTS = TEXTS[::2]


def from_keras(**options):
    tokenizer = keras.Tokenizer(**options)
    tokenizer.fit_on_texts(TRAINING_TEXTS)
    return tokenizer.to_native()


ENCODERS = {
    "words": lambda: lx.Encoder(start="<s>", end="</s>"),
    "words without unknown": lambda: lx.Encoder(unknown=None, reserved=["<pad>", "a", "ab"]),
    "symbols": lambda: lx.Encoder(lx.Analyzer(symbols=True, stop_words=["a", "it's", "!"])),
    "cleaned": lambda: lx.Encoder(lx.Analyzer(remove=["digits", "accents", "punctuation"], min_length=3)),
    "spaces": lambda: lx.Encoder(lx.Analyzer("space")),
    "characters": lambda: lx.Encoder(lx.Analyzer("char", lower=False), unknown=None),
    "subwords": lambda: lx.Encoder(subwords="bpe", max_tokens=3000, end="</s>"),
    "subwords of symbols": lambda: lx.Encoder(lx.Analyzer("space", symbols=True), subwords="bpe", max_tokens=900),
    "scikit-learn": lambda: lx.Encoder(sklearn.CountVectorizer().fit(["ab"]).to_native().analyzer),
    "keras": lambda: from_keras(num_words=5000),
    "keras with oov": lambda: from_keras(oov_token="ab", split=",", filters="."),
    "keras characters": lambda: from_keras(char_level=True, num_words=500),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ENCODERS)
def test_the_file_gives_the_same_ids(tmp_path, name):
    encoder = ENCODERS[name]().fit([*TRAINING_TEXTS, "\ud800a"])
    encoder.write(path := tmp_path / "tokenizer.json")
    expected = encoder.transform(TEXTS).tolist()
    for ids in hugging_face(path)(TEXTS), lx.read_tokenizer(path).transform(TEXTS).tolist():
        assert not [text for text, own, other in zip(TEXTS, expected, ids, strict=True) if own != other][:2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["words", "subwords", "keras"])
def test_the_file_gives_the_same_ids_on_real_reviews(tmp_path, reviews, name):
    texts, tokenizer = reviews[::SAMPLING], keras.Tokenizer(num_words=20_000)
    tokenizer.fit_on_texts(texts[::2])
    encoder = tokenizer.to_native() if name == "keras" else ENCODERS[name]().fit(texts[::2])
    encoder.write(path := tmp_path / "tokenizer.json")
    assert hugging_face(path)(texts) == encoder.transform(texts).tolist()


@pytest.mark.slow
def test_tokenizers_decodes_learned_subwords(tmp_path):
    encoder = lx.Encoder(subwords="bpe", max_tokens=280, min_count=1).fit(["the cats sat there", "한글 글자"])
    encoder.write(path := tmp_path / "tokenizer.json")
    assert hugging_face(path).compiled.decode(encoder.encode("These cats 한자 é")) == "these cats 한자 é"


@pytest.mark.slow
@pytest.mark.parametrize("name", families())
@pytest.mark.parametrize("framed", [True, False])
def test_a_pretrained_tokenizer_is_written_with_its_ids_and_without_truncation(write, tmp_path, name, framed):
    encoder = lx.read_tokenizer(write("in.json", json.dumps(families()[name])), framed=framed, special_in_text=True)
    encoder.write(path := tmp_path / "tokenizer.json")
    assert hugging_face(path)(TEXTS[::9]) == encoder.transform(TEXTS[::9]).tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"analyzer": lx.Analyzer(stem="english")}, "stem='english'"),
        ({"analyzer": lx.Analyzer(ngrams=(1, 2))}, "ngrams"),
        ({"analyzer": lx.Analyzer(remove="html")}, 'remove="html"'),
        ({"analyzer": lx.Analyzer(lx.Korean(engine="native")), "subwords": "bpe"}, "unit='korean'"),
        ({"analyzer": lx.Analyzer(str.split)}, "a function as unit"),
        ({"buckets": 9}, "buckets"),
    ],
)
def test_an_option_that_the_format_cannot_express_is_named_in_the_error(write, options, cause):
    path = write("tokenizer.json", "the old file")
    with pytest.raises(ValueError, match=f"cannot express {cause}"):
        lx.Encoder(**options).fit(["some words", "more words"]).write(path)
    assert path.read_text() == "the old file"


def test_a_file_name_that_does_not_end_in_json_is_rejected(tmp_path):
    with pytest.raises(ValueError, match=r"\.save"):
        lx.Encoder().fit(["a"]).write(tmp_path / "model.lexarray")
