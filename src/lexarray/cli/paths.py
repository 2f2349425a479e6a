"""The files that a command is told to write, and the models that it is told to open."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.base.atomic_write import check_writable
from lexarray.base.errors import InputError
from lexarray.base.hub import is_hub_name
from lexarray.base.signatures import is_safetensors
from lexarray.files.arrow import pyarrow
from lexarray.files.formats.folder import Folder
from lexarray.files.request import folded
from lexarray.files.writing.tables import format_named

_OTHER_FORMATS = "csv tsv txt vec json jsonl parquet xlsx xls npy npz html zip zst kv onnx h5 keras pt".split()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Fails before the work, not after it, and never lets an output replace an input or another output."""
    given = list(filter(None, outputs))
    # Only the file system knows which names are one file: links, and on some systems other letter cases.
    taken: set[object] = {_identity(path) for path in _files_in(inputs)} if any(map(_identity, given)) else set()
    for output in given:
        own = {_identity(output), folded(os.path.realpath(output))} - {None}
        if own & taken:
            raise InputError(f"{output} is also an input or another output of this command. Write to a different file.")
        taken |= own
        check_writable(output)
        if format_named(output)[0] == "parquet":
            pyarrow()


def _files_in(inputs: Iterable[str | Path | None]) -> Iterator[str | Path | int]:
    for path in filter(None, inputs):
        if os.path.isdir(path):
            yield from (file for file, _ in Folder(Path(path), "utf-8", "strict", named=False).files()[0])
        else:
            yield sys.stdin.fileno() if path == "-" else path


def _identity(path: str | Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def check_model_name(path: Path | None, others: str = "") -> None:
    """Refuses a name that promises another format than the one that `save` writes."""
    if path is not None and (format_named(path)[0] in _OTHER_FORMATS or format_named(path)[1]):
        wanted = path.with_name(path.name.partition(".")[0] + ".lexarray")
        raise InputError(f"A model is saved in lexarray's own format, not as {path.name}. Write to {wanted}{others}.")


def load_model(path: Path, *kinds: type, embedder: str | None = None) -> Any:
    model = lx.load(path, embedder=embedder and embedder_name(embedder))
    if not isinstance(model, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{path} holds a saved {type(model).__name__}, and this command needs a saved {wanted}.")
    return model


def is_tokenizer(name: str) -> bool:
    """A tokenizer.json, its folder, or a name on the hub. That needs its owner, or any slip would go to the hub."""
    return name.lower().endswith(".json") or os.path.isdir(name) or ("/" in name and is_hub_name(name))


def model_files(name: str | None) -> list[Path]:
    """What no output may replace."""
    return [] if name is None else [Path(name, "tokenizer.json") if os.path.isdir(name) else Path(name)]


def embedder_name(name: str) -> str | Path:
    """A name on the hub needs its owner, or any slip would go to the hub."""
    return name if "/" in name else Path(name)


def open_embedder(name: str) -> lx.Embedder:
    """A saved Embedder, or a file of word vectors."""
    saved = load_model(Path(name), lx.Embedder, lx.WordVectors) if _is_saved(Path(name)) else lx.read_vectors(name)
    return saved if isinstance(saved, lx.Embedder) else lx.Embedder(saved)


def _is_saved(path: Path) -> bool:
    with path.open("rb") as file:
        return is_safetensors(file.read(10))


def open_vectors(path: Path, encoding: str = "utf-8", errors: str = "strict") -> lx.WordVectors:
    """Saved vectors, a saved classifier's embedding, or another tool's file."""
    if not _is_saved(path):
        return lx.read_vectors(path, encoding=encoding, errors=errors)
    saved = load_model(path, lx.WordVectors, lx.Classifier, lx.Regressor)
    if not isinstance(saved, lx.WordVectors) and not hasattr(saved, "vectors_"):
        raise InputError(f"{path} is a model without an embedding. Train vectors with lexarray embed.")
    vectors: lx.WordVectors = getattr(saved, "vectors_", saved)
    return vectors
