"""Errors about the input are lexarray's error_type. A bug is never reported as one."""

import inspect
import sys

import pytest

import lexarray as lx
from lexarray import cli
from lexarray.arrays.encoder_model import EncoderModel


@pytest.mark.parametrize(
    ("call", "error_type", "built_in"),
    [
        (lambda path: lx.Encoder(min_count=0), lx.LexarrayError, ValueError),
        (lambda path: lx.Encoder().fit("one text"), lx.LexarrayError, TypeError),
        (lambda path: lx.Encoder().transform(["a"]), lx.NotFittedError, ValueError),
        (lambda path: lx.WordVectors(["a"], [[1]])["b"], lx.LexarrayError, KeyError),
        (lambda path: lx.Embedder(path.parent / "absent"), lx.LexarrayError, FileNotFoundError),
        (lambda path: lx._core.HashingMapper(0, 0, False), lx.LexarrayError, ValueError),
        (lambda path: list(lx.read(path)), lx.ReadError, ValueError),
        (lx.read_vectors, lx.ReadError, ValueError),
        (lx.read_tokenizer, lx.ReadError, ValueError),
        (lx.load, lx.LoadError, ValueError),
    ],
)
def test_an_error_is_both_a_lexarray_error_and_a_built_in_one(call, error_type, built_in, write):
    with pytest.raises(error_type) as raised:
        call(write("bad.json", "{not json"))
    assert isinstance(raised.value, built_in)
    assert isinstance(raised.value, lx.LexarrayError)


@pytest.mark.parametrize("bug", [TypeError, KeyError, ValueError, AttributeError])
def test_a_bug_is_reported_neither_as_a_damaged_file_nor_as_a_users_mistake(bug, tmp_path, monkeypatch):
    def fail(*arguments):
        raise bug("internal")

    lx.Encoder().fit(["oak"]).save(path := tmp_path / "model.lexarray")
    monkeypatch.setattr(EncoderModel, "restore", fail)
    with pytest.raises(bug, match="internal") as raised:
        lx.load(path)
    assert type(raised.value) is bug
    monkeypatch.setattr(sys, "argv", ["lexarray", "predict", str(path), "oak"])
    monkeypatch.setattr(cli, "_set_up_process", lambda: None)
    with pytest.raises(bug, match="internal"):
        cli.main()


def test_the_source_of_each_public_class_can_be_shown():
    for module in lx, lx.keras:
        for name in module.__all__:
            if inspect.isclass(cls := getattr(module, name)):
                assert f"class {name}" in inspect.getsource(cls)
