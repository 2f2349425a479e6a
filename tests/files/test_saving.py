"""Saving and loading models, and rejecting damaged or malformed files."""

import copy
import json
import os
import pickle
import shutil
import sys

import numpy as np
import pytest
import safetensors.numpy
from fixtures.make import answer
from support import CAT, ROOT, SAMPLING, assert_same_matrix, run_python

import lexarray as lx
from lexarray.base import storage
from lexarray.base.errors import LoadError
from lexarray.base.state import FORMAT, State

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("format*/*.lexarray"))
each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=[f"{path.parent.name}/{path.stem}" for path in FIXTURES])


def test_the_current_format_has_fixtures():
    assert sum(path.parent.name == f"format{FORMAT}" for path in FIXTURES) == 25


@pytest.mark.slow
@each_fixture
def test_released_files_open_and_survive_saving_and_pickling(path, tmp_path):
    model, expected = lx.load(path), json.loads((path.parent / "answers.json").read_text())[path.stem]
    np.testing.assert_allclose(answer(model), expected, atol=1e-5)
    model.save(tmp_path / "again")
    assert answer(lx.load(tmp_path / "again")) == answer(pickle.loads(pickle.dumps(model))) == answer(model)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_released_vectors_find_their_analyzer_file(tmp_path, line_end):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "format3", tmp_path / "copy")
    (folder / "vectors.txt").write_bytes(line_end.join([*(folder / "vectors.txt").read_bytes().splitlines(), b""]))
    expected = json.loads((folder / "answers.json").read_text())["vectors.txt"]
    np.testing.assert_allclose(answer(lx.read_vectors(folder / "vectors.txt")), expected, atol=1e-5)


@pytest.mark.slow
def test_any_flipped_bit_or_truncation_is_detected(tmp_path):
    lx.Vectorizer().fit(["oak elm"]).save(tmp_path / "m")
    saved = (tmp_path / "m").read_bytes()
    for i in range(len(saved)):
        for content in saved[:i], saved[:i] + bytes([saved[i] ^ 1]) + saved[i + 1 :]:
            (tmp_path / "bad").write_bytes(content)
            with pytest.raises(LoadError, match=r"damaged|Upgrade"):
                lx.load(tmp_path / "bad")


def corruptions(value):
    """Yields copies of the settings, each with one value replaced or removed."""
    if not isinstance(value, dict):
        yield from (None, -1, 10**12, "x", [0, 0], [[]], {})
        return
    yield from (None, [0])
    for key in value:
        yield {name: item for name, item in value.items() if name != key}
        yield from ({**value, key: corrupted} for corrupted in corruptions(value[key]))


@pytest.mark.slow
@each_fixture
def test_files_with_a_valid_checksum_and_wrong_contents_are_rejected_or_usable(path, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)
    kind, written, state = storage.read(path)
    monkeypatch.setattr(storage, "FORMAT", written)
    corrupted = [State(settings, state.arrays) for settings in corruptions(state.settings)]
    corrupted += [State(state.settings, state.arrays | {name: array[:-1]}) for name, array in state.arrays.items()]
    required = state.arrays.keys() - {"kept"}
    corrupted += [State(state.settings, {k: v for k, v in state.arrays.items() if k != name}) for name in required]
    if written < FORMAT and SAMPLING > 1:  # after its migration, an older file is checked by the same code
        corrupted = corrupted[::4]
    rejected = 0
    for bad_state in corrupted:
        storage.write(tmp_path / "m", kind, bad_state)
        try:
            assert len(answer(lx.load(tmp_path / "m"))) == 3
        except lx.LexarrayError as error:
            # An encoder may also be valid, and only lack its reserved tokens.
            assert isinstance(error, LoadError) or "no id is reserved" in str(error)  # noqa: PT017
            rejected += 1
    assert rejected > len(corrupted) / 3


def test_newer_and_foreign_files_are_rejected(tmp_path, monkeypatch):
    safetensors.numpy.save_file({"a": np.zeros(1)}, tmp_path / "foreign")
    with pytest.raises(ValueError, match="lexarray did not save it"):
        lx.load(tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", FORMAT + 1)
        lx.Encoder().fit(CAT).save(tmp_path / "newer")
    with pytest.raises(ValueError, match="Upgrade lexarray"):
        lx.load(tmp_path / "newer")


def test_pruned_tokens_are_not_stored_and_partial_fit_says_so(tmp_path):
    lx.Encoder(min_count=2).fit(["oak oak hunter2"]).save(tmp_path / "m")
    assert b"hunter2" not in (tmp_path / "m").read_bytes()
    loaded = lx.load(tmp_path / "m")
    assert copy.copy(loaded).extend(["elm elm"]).vocabulary_.tokens[2:] == ["oak", "elm"]
    with pytest.raises(ValueError, match="private"):
        loaded.partial_fit(["elm"])


def test_unusual_tokens_survive_saving(tmp_path):
    encoder = lx.Encoder().fit([["", "\0", "\ud800", "\udc00\ud800", "a b\n", "ÿ" * 99]])
    encoder.save(tmp_path / "m")
    assert lx.load(tmp_path / "m").vocabulary_.tokens == encoder.vocabulary_.tokens


def test_loading_a_model_with_a_custom_function_requires_unit(tmp_path):
    vectorizer = lx.Vectorizer(lx.Analyzer(str.split)).fit(CAT)
    vectorizer.save(tmp_path / "m")
    with pytest.raises(ValueError, match=r"str.split.*unit=function"):
        lx.load(tmp_path / "m")
    assert_same_matrix(lx.load(tmp_path / "m", unit=str.split).transform(CAT), vectorizer.transform(CAT))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_failed_save_leaves_the_old_file_intact(tmp_path):
    (tmp_path / "m").write_text("old")
    code = """
        import resource, sys, lexarray as lx, safetensors.numpy
        encoder = lx.Encoder().fit(map(str, range(9999)))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        try:
            encoder.save(sys.argv[1])
        except OSError as error:
            print(error)
    """
    assert f"Could not write (File too large): '{tmp_path / 'm'}'" in run_python(code, tmp_path / "m")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m", "old")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_saving_keeps_a_files_permissions_and_links(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    lx.Encoder().fit(CAT).save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert len(lx.load(tmp_path / "real").vocabulary_) == 11


@pytest.mark.slow
@pytest.mark.parametrize("make", ["Index", "Encoder", "Vectorizer", "Classifier"])
def test_the_saved_bytes_depend_on_neither_the_threads_nor_the_process(make, tmp_path):
    code = """
        import sys, lexarray as lx
        from support import zipf_texts
        texts = zipf_texts(3000, length=200)
        data = [texts] if sys.argv[1] == "Index" else [texts, [len(text) % 2 for text in texts]]
        getattr(lx, sys.argv[1])(threads=int(sys.argv[2])).fit(*data).save(sys.argv[3])
    """
    for threads in "1", "4":
        run_python(code, make, threads, tmp_path / threads, cwd=ROOT / "tests")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


def test_safetensors_reads_the_arrays_that_were_written(tmp_path):
    arrays = {"a": np.arange(3, dtype=np.uint8), "b": np.ones((2, 3)), "c": np.zeros((0, 2), np.float16)}
    storage.write(tmp_path / "m", "Test", State({"name": "한글"}, arrays))
    np.testing.assert_equal(safetensors.numpy.load_file(tmp_path / "m"), arrays)
