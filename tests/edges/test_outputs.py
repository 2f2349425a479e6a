"""The files that the commands write and never overwrite, and the word lists that they read."""

import json
import os

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.sparse import save_npz
from support import SAMPLE, lexarray

import lexarray as lx


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(labels):
    return "\n".join(json.dumps({"text": "a b", "label": label}) for label in labels)


@pytest.mark.slow
def test_labels_are_replaced_with_their_matrix(write):
    lexarray("vectorize", write("lists.jsonl", records([["b", "a"], "b"])), "-o", "x.npz")
    assert (np.load("x.labels.npy").tolist(), np.load("x.classes.npy").tolist()) == ([[1, 1], [0, 1]], ["a", "b"])
    lexarray("vectorize", write("plain.txt", "a b\n"), "-o", "x.npz")
    assert sorted(os.listdir()) == ["lists.jsonl", "plain.txt", "x.npz"]


@pytest.mark.slow
def test_a_matrix_is_written_as_scipy_writes_it():
    lexarray("vectorize", SAMPLE, "-o", "x.npz")
    save_npz("y.npz", lx.Vectorizer().fit_transform(lx.read(SAMPLE)))
    np.testing.assert_equal(dict(np.load("x.npz")), dict(np.load("y.npz")))


@pytest.mark.slow
def test_the_labels_of_another_output_are_not_overwritten(write):
    lexarray("vectorize", SAMPLE, "-o", "x.npz")
    assert "belong to x.npz" in lexarray("vectorize", write("t.txt", "a b\n"), "--to", "ids", "-o", "x.npy", fails=True)
    lexarray("vectorize", SAMPLE, "--to", "ids", "-o", "x.npy")
    assert len(np.load("x.labels.npy")) == 80


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[1, "2 ", None], [1, "other"], [1, 2.5], [["a"], "b", [], None], [True, False]])
def test_streamed_labels_equal_those_of_the_corpus(write, labels):
    path = write("t.jsonl", records(labels))
    lexarray("vectorize", path, "-o", "x.parquet")
    assert next(lx.read_batches("x.parquet"))[1] == lx.read(path).labels


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "embed - -o in.txt",
        "embed texts -o texts/a/1.txt",
        "embed SAMPLE --stop-words in.txt -o in.txt",
        "embed in.txt -o linked.txt",
        "inspect SAMPLE --unit korean --user-words in.txt --html in.txt",
        "train SAMPLE -o new --html NEW",
    ],
)
def test_an_output_never_replaces_an_input(write, arguments):
    files = [write(name, "word\n") for name in ("in.txt", "texts/a/1.txt")]
    os.link("in.txt", "linked.txt")  # one file under two names, as two letter cases are on macOS
    with files[0].open() as stdin:
        words = [SAMPLE if word == "SAMPLE" else word for word in arguments.split()]
        assert "also an input" in lexarray(*words, stdin=stdin, fails=True)
    assert [file.read_text() for file in files] == ["word\n"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["v.txt", "v.vec.gz", "v.bin"])
def test_embed_takes_its_format_from_the_suffix(name):
    lexarray("embed", SAMPLE, "-o", name, "--dim", 4, "--epochs", 1)
    assert KeyedVectors.load_word2vec_format(name, binary=name == "v.bin").vector_size == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", ["embed -o v.npy", "embed -o v.txt.xz", "train -o m.csv", "vectorize -o x.npz --save m.json"]
)
def test_a_model_is_not_saved_under_the_suffix_of_another_format(arguments):
    assert ".lexarray" in lexarray(*arguments.split(), SAMPLE, fails=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("영화\tNNG\t12\n정말\tMAG\t3\n", "utf-8"),
        ("영화\r\n정말\r\n", "cp949"),
        ("영화,12\n정말 MAG\n", "cp949"),
        ("영화, 정말\n", "utf-8"),
    ],
)
def test_word_lists_load_in_common_formats_and_encodings(write, content, encoding):
    corpus, words = write("t.txt", "정말 좋은 영화\n".encode("cp949")), write("stop.txt", content.encode(encoding))
    report = json.loads(lexarray("inspect", corpus, "--encoding", "cp949", "--stop-words", words, "--json"))
    assert report["commonest"] == [["좋은", 1]]


def test_the_native_engine_works_with_a_built_in_stop_list(write):
    options = "--unit", "korean", "--engine", "native", "--stop-words", "korean,정말", "--json"
    report = json.loads(lexarray("inspect", write("t.txt", "영화가 정말 깨끗하다\n"), *options))
    assert sorted(token for token, _ in report["commonest"]) == ["깨끗하다", "영화"]


@pytest.mark.slow
def test_user_words_keep_their_tags(write):
    options = "--unit", "korean", "--user-words", write("words.txt", "핵노잼각\tNNG\t7\n"), "--save", "m"
    lexarray("vectorize", write("t.txt", "핵노잼각이다\n"), *options, "-o", "x.npz")
    assert lx.load("m").analyzer.unit.user_words == (("핵노잼각", "NNG"),)
