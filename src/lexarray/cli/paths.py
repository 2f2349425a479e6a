"""The files that a command is told to write, and the models that it is told to open."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.base.replacing import check_writable


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Fails before the work, not after it, and never lets an output replace an input or another output."""
    taken = {os.path.realpath(path) for path in inputs if path is not None}
    for output in filter(None, outputs):
        if os.path.realpath(output) in taken:
            raise ValueError(f"{output} is also an input or another output of this command. Write to a different file.")
        taken.add(os.path.realpath(output))
        check_writable(output)


def load_model(path: Path, *kinds: type) -> Any:
    model = lx.load(path)
    if not isinstance(model, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{path} holds a saved {type(model).__name__}, and this command needs a saved {wanted}.")
    return model


def open_vectors(path: Path) -> lx.WordVectors:
    """Saved vectors, a saved classifier's embedding, or another tool's file."""
    with path.open("rb") as file:
        if file.read(10)[4:] != b'\0\0\0\0{"':  # how a safetensors file starts
            return lx.read_vectors(path)
    saved = load_model(path, lx.WordVectors, lx.Classifier)
    if isinstance(saved, lx.Classifier) and not hasattr(saved, "vectors_"):
        raise ValueError(f"{path} is a classifier without an embedding. Train vectors with lexarray embed.")
    vectors: lx.WordVectors = getattr(saved, "vectors_", saved)
    return vectors
