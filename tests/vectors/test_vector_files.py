"""Reading and writing word2vec, GloVe and fastText files."""

import gzip
import re
import struct
import unicodedata

import gensim
import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from support import CAT, KO, lexarray
from tables import zipped

import lexarray as lx

WORDS = ["the", "바다", "2", "a\xa0b", "x\x85y", "Café"]
VECTORS = lx.WordVectors(WORDS, np.random.default_rng(0).normal(size=(6, 7)))


def assert_same(read, words=WORDS, matrix=VECTORS.matrix):
    assert read.words == words
    np.testing.assert_array_equal(read.matrix, matrix)


@pytest.mark.parametrize("name", ["v", "v.gz"])
@pytest.mark.parametrize("binary", [False, True])
def test_files_round_trip_with_gensim(tmp_path, name, binary):
    VECTORS.write(tmp_path / name, "binary" if binary else "text")
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=binary)
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, VECTORS.matrix)
    theirs.save_word2vec_format(str(tmp_path / name), binary=binary)
    assert_same(lx.read_vectors(tmp_path / name))
    assert_same(lx.read_vectors(tmp_path / name, limit=2), WORDS[:2], VECTORS.matrix[:2])
    assert_same(lx.read_vectors(tmp_path / name, only=["2", "absent"]), ["2"], VECTORS.matrix[2:3])


@pytest.mark.parametrize("format", ["text", "binary"])
def test_words_with_whitespace_round_trip_and_gensim_opens_the_file(tmp_path, format):
    words = ["ice cream", " ", "line\nbreak", "v 0.25", "tab\t", "\0"]
    lx.WordVectors(words, VECTORS.matrix).write(tmp_path / "v", format)
    assert_same(lx.read_vectors(tmp_path / "v"), words)
    assert len(KeyedVectors.load_word2vec_format(str(tmp_path / "v"), binary=format == "binary")) == 6


@pytest.mark.parametrize("header", ["", "3 2\n", "\ufeff3 2\r\n"])
@pytest.mark.parametrize(
    "rows", ["ice cream 1 2\na\xa0b 3 4\nroute 66 5 6", "ice cream\t1\t2 \r\n\r\na\xa0b 3  4\r\nroute 66 5 6\r\n"]
)
def test_text_files_may_vary_in_header_whitespace_and_line_endings(tmp_path, header, rows):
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
        (b"a 1 2\rb 3 4\r", "CR alone"),
        (b"just some words\n", "not a word and then numbers"),
        (gzip.compress(b"a 1 2\n" * 999)[:-9], "cannot be read"),
        (struct.pack("<2i", 793712314, 12), "cut off"),
    ],
    ids=range(14),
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
@pytest.mark.parametrize("min_n", [1, 3])
def test_fasttext_models_give_unseen_words_their_vectors(tmp_path, version, zipped, min_n):
    theirs = FastText(
        [text.split() for text in CAT + KO], vector_size=6, min_count=1, bucket=997, min_n=min_n, workers=1
    )
    save_facebook_model(theirs, str(tmp_path / "m"))
    content = bytearray((tmp_path / "m").read_bytes())
    content[4] = version
    (tmp_path / "m").write_bytes(gzip.compress(content) if zipped else content)
    words = ["cat", "즐거워", "cats", "즐겁게", "naïve😀"]
    full, subset = lx.read_vectors(tmp_path / "m"), lx.read_vectors(tmp_path / "m", only=words)
    assert (full.words, sorted(subset.words)) == (theirs.wv.index_to_key, sorted(words))
    full.save(tmp_path / "saved")
    for ours in full, subset, lx.load(tmp_path / "saved"):
        np.testing.assert_allclose([ours[word] for word in words], theirs.wv[words], atol=1e-6)
    np.testing.assert_allclose(lx.read_vectors(tmp_path / "m", limit=3).matrix, full.matrix[:3], atol=1e-6)


def test_loaded_vectors_do_not_change_when_their_file_is_overwritten(tmp_path):
    model = FastText([text.split() for text in CAT + KO], vector_size=8, min_count=1, bucket=5000, epochs=1)
    save_facebook_model(model, str(tmp_path / "v.bin"))
    lx.read_vectors(tmp_path / "v.bin").save(tmp_path / "v")
    opened = [lx.load(tmp_path / "v"), *(lx.read_vectors(tmp_path / "v.bin", limit=limit) for limit in (None, 2))]
    assert isinstance(lx.load(tmp_path / "v", mmap=True).matrix, np.memmap)
    for name in "v", "v.bin":
        (tmp_path / name).write_bytes(bytes((tmp_path / name).stat().st_size))
    for vectors in opened:
        for word in vectors.words[0], "unseen":
            np.testing.assert_allclose(vectors[word], model.wv[word], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["我们", "喜欢", "电影", "电"], "我们喜欢电影。"),
        (["我们", "喜欢", "电影", "电"], "我们 喜欢 电影"),
        (["映画", "が", "面白かった", "面白"], "映画が面白かった"),
        (["ฉัน", "ชอบ", "หนัง", "ฉ"], "ฉันชอบหนัง"),
        (["new", "t恤", "好看", "t"], "New T恤好看"),
        ([unicodedata.normalize("NFD", word) for word in ("영화", "café", "좋다", "차")], "영화 Café 좋다"),
    ],
)
def test_texts_match_words_from_another_tokenizer(tmp_path, words, text):
    lx.WordVectors(words, np.eye(4)).write(tmp_path / "v.txt")
    lx.read_vectors(tmp_path / "v.txt").save(tmp_path / "v")
    np.testing.assert_allclose(lx.load(tmp_path / "v").embed([text]), [[1 / 3, 1 / 3, 1 / 3, 0]])


@pytest.mark.parametrize("blank", ["", " ", "\t"])
@pytest.mark.parametrize("position", [0, 5])
def test_gensims_blank_words_are_read(tmp_path, blank, position):
    words, theirs = [*WORDS[:position], blank, *WORDS[position + 1 :]], KeyedVectors(7)
    theirs.add_vectors(words, VECTORS.matrix)
    theirs.save_word2vec_format(str(tmp_path / "v"))
    assert_same(lx.read_vectors(tmp_path / "v"), words)


@pytest.mark.parametrize("removed", range(2, 8))
@pytest.mark.parametrize("last", ["-0.654321", "1.25e-05"])
def test_a_file_truncated_inside_its_last_number_is_refused(write, last, removed):
    with pytest.raises(ValueError, match="cut off"):
        lx.read_vectors(write("v", f"a 0.123456 0.234567\nb 0.345678 {last}\n"[:-removed]))


@pytest.mark.parametrize("format", ["%.18e", "%.3f", "%d"])
def test_a_matrix_without_words_is_refused(tmp_path, format):
    np.savetxt(tmp_path / "v", VECTORS.matrix, format)
    with pytest.raises(ValueError, match="without words"):
        lx.read_vectors(tmp_path / "v")


def test_numbers_can_be_words(write):
    assert lx.read_vectors(write("v.zip", zipped({"v.txt": "7 0.5 1.5\n12 2.5 3.5\n"}))).words == ["7", "12"]


@pytest.mark.parametrize("opener", [lx.load, lx.read_vectors])
def test_gensims_own_files_get_advice_that_works(tmp_path, monkeypatch, opener):
    monkeypatch.chdir(tmp_path)
    theirs = KeyedVectors(7)
    theirs.add_vectors(WORDS, VECTORS.matrix)
    theirs.save("v.kv")
    with pytest.raises(ValueError, match="gensim's own") as refusal:
        opener("v.kv")
    eval(re.search(r"gensim\.models\S+", str(refusal.value))[0].rstrip(","), {"gensim": gensim, "path": "v.kv"})
    assert_same(lx.read_vectors("vectors.txt"))


@pytest.mark.slow
def test_similar_names_its_own_options_for_bad_bytes(write):
    path = write("v.txt", b"a 1 2\ncaf\xe9 1 3\n")
    assert "--errors replace" in lexarray("similar", path, "a", fails=True)
    assert "caf\ufffd" in lexarray("similar", path, "a", "--errors", "replace")
    assert "café" in lexarray("similar", path, "a", "--encoding", "cp1252")


KOREAN_TEXTS = ["배송이 너무 늦었어요", "영화를 보고 울었다", "배송은 빠르고 영화는 좋았다"] * 4
ENGLISH_TEXTS = ["The runners were running", "She runs and he jumped", "Jumping runners"] * 4


def prefixes(text):
    return [word[:3] for word in text.split()]


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
@pytest.mark.parametrize(
    ("texts", "method", "analyzer"),
    [
        (KOREAN_TEXTS, "skipgram", None),
        (KOREAN_TEXTS, "cbow", lx.Analyzer()),
        (ENGLISH_TEXTS, "skipgram", lx.Analyzer(stem="english")),
        (ENGLISH_TEXTS, "glove", lx.Analyzer("char", ngrams=(2, 3))),
        (ENGLISH_TEXTS, "lsa", None),
    ],
)
def test_written_vectors_embed_texts_as_before(tmp_path, name, texts, method, analyzer):
    vectors = lx.train_vectors(texts, method, analyzer=analyzer, dim=2, min_count=1, epochs=1)
    vectors.write(tmp_path / name)
    assert vectors.embed(texts).any()
    np.testing.assert_array_equal(lx.read_vectors(tmp_path / name).embed(texts), vectors.embed(texts))
    assert lx.read_vectors(tmp_path / name, limit=2).analyzer == vectors.analyzer


def test_the_analyzer_file_of_overwritten_vectors_is_ignored_or_removed(tmp_path):
    path = tmp_path / "v.txt"
    korean = lx.train_vectors(KOREAN_TEXTS, dim=2, min_count=1, epochs=1)
    korean.write(path)
    with pytest.raises(ValueError, match="read_vectors"):
        lx.load(tmp_path / "v.txt.analyzer")
    path.write_text("1 2\ncat 1 2\n")  # another tool overwrites it
    assert lx.read_vectors(path).analyzer == lx.Analyzer()
    lx.WordVectors(["cat"], [[1, 2]]).write(path)
    assert [file.name for file in tmp_path.iterdir()] == ["v.txt"]


@pytest.mark.parametrize("analyzer", [None, lx.Analyzer(prefixes)])
def test_embed_asks_for_an_analyzer_that_was_lost(tmp_path, analyzer):
    path = tmp_path / "v.txt"
    vectors = lx.train_vectors(KOREAN_TEXTS, analyzer=analyzer, dim=2, min_count=1, epochs=1)
    vectors.write(path)
    if analyzer is None:
        (tmp_path / "v.txt.analyzer").unlink()
    read = lx.read_vectors(path)
    read.save(tmp_path / "saved")
    for loaded in read, lx.load(tmp_path / "saved"):
        with pytest.raises(ValueError, match="analyzer="):
            loaded.embed(KOREAN_TEXTS)
    expected = vectors.embed(KOREAN_TEXTS)
    np.testing.assert_array_equal(read.embed(vectors.analyzer.tokens(KOREAN_TEXTS)), expected)
    np.testing.assert_array_equal(lx.read_vectors(path, analyzer=vectors.analyzer).embed(KOREAN_TEXTS), expected)


def test_korean_words_between_spaces_need_no_analyzer_even_with_bare_particles(tmp_path):
    (tmp_path / "v.vec").write_text("4 1\n을 1\n는 2\n것을 3\n영화를 4\n", encoding="utf-8")
    assert lx.read_vectors(tmp_path / "v.vec").embed(["영화를"]).tolist() == [[4]]


@pytest.mark.slow
def test_embed_names_the_analyzer_file_that_it_writes(tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(KOREAN_TEXTS), encoding="utf-8")
    shown = lexarray("embed", tmp_path / "in.txt", "-o", tmp_path / "v.vec", "--min-count", "1", "--epochs", "1")
    assert "v.vec.analyzer" in shown
