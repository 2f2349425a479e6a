"""Checks the output paths of a command, and opens the models that it names."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.base import atomic_write, file_signatures
from lexarray.base.errors import InputError
from lexarray.files import arrow, read_options
from lexarray.files.formats.folder import Folder
from lexarray.files.writing.tables import format_from_suffix
from lexarray.subwords.published.files import local_files_of

_OTHER_FORMATS = "csv tsv txt vec json jsonl parquet xlsx xls npy npz html zip zst kv onnx h5 keras pt".split()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Raises, before any work is done, if an output is not writable or would overwrite an input or another output."""
    given = list(filter(None, outputs))
    # Only the file system knows which names are the same file, because of links and case-insensitive names.
    taken: set[object] = set(map(_file_id, _input_files(inputs))) if any(map(_file_id, given)) else set()
    for output in given:
        keys = {_file_id(output), read_options.fold_name(os.path.realpath(output))} - {None}
        if keys & taken:
            raise InputError(f"{output} is also an input or another output of this command. Write to a different file.")
        taken |= keys
        atomic_write.check_writable(output)
        if format_from_suffix(output)[0] == "parquet":
            arrow.pyarrow()  # raises if the extra is missing


def _input_files(inputs: Iterable[str | Path | None]) -> Iterator[str | Path | int]:
    for path in filter(None, inputs):
        if os.path.isdir(path):
            yield from (file for file, _ in Folder(Path(path), "utf-8", "strict", named=False).files()[0])
        else:
            yield sys.stdin.fileno() if path == "-" else path


def _file_id(path: str | Path | int) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino


def check_model_name(path: Path | None, others: str = "") -> None:
    """Raises if the suffix suggests another format than the one that `save` writes. `others` extends the remedy."""
    if path is not None and (format_from_suffix(path)[0] in _OTHER_FORMATS or format_from_suffix(path)[1]):
        better = path.with_name(path.name.partition(".")[0] + ".lexarray")
        raise InputError(f"A model is saved in lexarray's own format, not as {path.name}. Write to {better}{others}.")


def load_model(path: Path, *classes: type, embedder: str | None = None) -> Any:
    """Loads a saved model, which must be an instance of one of the `classes`."""
    model = lx.load(path, embedder=embedder and embedder_name(embedder))
    if not isinstance(model, classes):
        expected = " or ".join(cls.__name__ for cls in classes)
        raise InputError(f"{path} is a saved {type(model).__name__}, but this command needs a saved {expected}.")
    return model


def model_files(name: str | None) -> list[Path]:
    """The files of a model or tokenizer, which no output may overwrite."""
    return [] if name is None else local_files_of(Path(name))


def embedder_name(name: str) -> str | Path:
    """Only owner/name can be a name on the hub. Otherwise every mistyped path would be sent there."""
    return name if "/" in name else Path(name)


def open_embedder(name: str) -> lx.Embedder:
    """Opens a saved Embedder, or a file of word vectors as an Embedder."""
    saved = load_model(Path(name), lx.Embedder, lx.WordVectors) if _is_saved_model(name) else lx.read_vectors(name)
    return saved if isinstance(saved, lx.Embedder) else lx.Embedder(saved)


def _is_saved_model(path: str | Path) -> bool:
    with open(path, "rb") as file:
        return file_signatures.is_safetensors(file.read(10))


def open_vectors(path: Path, encoding: str = "utf-8", errors: str = "strict") -> lx.WordVectors:
    """Opens saved word vectors, the embedding layer of a saved model, or another tool's file of vectors."""
    if not _is_saved_model(path):
        return lx.read_vectors(path, encoding=encoding, errors=errors)
    saved = load_model(path, lx.WordVectors, lx.Classifier, lx.Regressor)
    if not isinstance(vectors := getattr(saved, "vectors_", saved), lx.WordVectors):
        raise InputError(f"{path} is a model without an embedding layer. Train vectors with lexarray embed.")
    return vectors
