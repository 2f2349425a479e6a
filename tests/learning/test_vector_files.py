import gzip
import struct

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from support import CAT, KO

import lexarray as lx

WORDS = ["the", "바다", "2", "a\xa0b", "x\x85y", "Café"]
VECTORS = lx.WordVectors(WORDS, np.random.default_rng(0).normal(size=(6, 7)))


def assert_same(read, words=WORDS, matrix=VECTORS.matrix):
    assert read.words == words
    np.testing.assert_array_equal(read.matrix, matrix)


@pytest.mark.parametrize("name", ["v", "v.gz"])
@pytest.mark.parametrize("binary", [False, True])
def test_files_go_both_ways_with_gensim(tmp_path, name, binary):
    VECTORS.write(tmp_path / name, "binary" if binary else "text")
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=binary)
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, VECTORS.matrix)
    theirs.save_word2vec_format(str(tmp_path / name), binary=binary)
    assert_same(lx.read_vectors(tmp_path / name))
    assert_same(lx.read_vectors(tmp_path / name, limit=2), WORDS[:2], VECTORS.matrix[:2])
    assert_same(lx.read_vectors(tmp_path / name, only=["2", "absent"]), ["2"], VECTORS.matrix[2:3])


@pytest.mark.parametrize("format", ["text", "binary"])
def test_what_we_write_we_read_back_and_gensim_opens(tmp_path, format):
    words = ["ice cream", " ", "line\nbreak", "v 0.25", "tab\t", "\0"]
    lx.WordVectors(words, VECTORS.matrix).write(tmp_path / "v", format)
    assert_same(lx.read_vectors(tmp_path / "v"), words)
    assert len(KeyedVectors.load_word2vec_format(str(tmp_path / "v"), binary=format == "binary")) == 6


@pytest.mark.parametrize("header", ["", "3 2\n", "\ufeff3 2\r\n"])
@pytest.mark.parametrize(
    "rows", ["ice cream 1 2\na\xa0b 3 4\nroute 66 5 6", "ice cream\t1\t2 \r\n\r\na\xa0b 3  4\r\nroute 66 5 6\r\n"]
)
def test_text_files_as_people_have_them(tmp_path, header, rows):
    (tmp_path / "v").write_bytes((header + rows).encode())
    assert_same(lx.read_vectors(tmp_path / "v"), ["ice cream", "a\xa0b", "route 66"], [[1, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2 3\nb 1 2 3\nc 1", "line 3 .'c'. has 1 numbers, not 3"),
        (b"3 2\na 1 2\nb 1 2\n", "row 3 is missing"),
        (b"1 2\na 1 2\nb 1 2\n", "past the 1 rows"),
        (b"2 2\na 1 2\nb 0.25 1 2\n", "line 3"),
        (b"2 2\na 1 2\nb 1 x\n", "line 3"),
        (b"2 2\na 1 2\nb nan 1\n", "not finite"),
        (b"1 2\n\xff 1 2\n", "not utf-8"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(5), "row 2 is cut off"),
        (b"999999999999 300\n", "cut off"),
        (b"1 999999999\n", "limit"),
        (b"just some words\n", "not a word and then numbers"),
        (gzip.compress(b"a 1 2\n" * 999)[:-9], "cannot be read"),
        (struct.pack("<2i", 793712314, 12), "cut off"),
    ],
    ids=range(13),
)
def test_broken_files_name_the_row(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        lx.read_vectors(tmp_path / "v")


def test_a_cased_model_embeds_cased_words(tmp_path):
    VECTORS.write(tmp_path / "v")
    np.testing.assert_array_equal(lx.read_vectors(tmp_path / "v").embed(["Café"])[0], VECTORS["Café"])


@pytest.mark.parametrize("version", [11, 12])
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("shortest", [1, 3])
def test_fasttext_models_give_unseen_words_their_vectors(tmp_path, version, zipped, shortest):
    theirs = FastText(
        [text.split() for text in CAT + KO], vector_size=6, min_count=1, bucket=997, min_n=shortest, workers=1
    )
    save_facebook_model(theirs, str(tmp_path / "m"))
    content = bytearray((tmp_path / "m").read_bytes())
    content[4] = version
    (tmp_path / "m").write_bytes(gzip.compress(content) if zipped else content)
    words = ["cat", "즐거워", "cats", "즐겁게", "naïve😀"]
    whole, part = lx.read_vectors(tmp_path / "m"), lx.read_vectors(tmp_path / "m", only=words)
    assert (whole.words, sorted(part.words)) == (theirs.wv.index_to_key, sorted(words))
    whole.save(tmp_path / "saved")
    for ours in whole, part, lx.load(tmp_path / "saved"):
        np.testing.assert_allclose([ours[word] for word in words], theirs.wv[words], atol=1e-6)
    np.testing.assert_allclose(lx.read_vectors(tmp_path / "m", limit=3).matrix, whole.matrix[:3], atol=1e-6)
