"""Opens what --using and --tokenizer name: a saved model, or a pretrained tokenizer."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.arrays.estimator import adopt_loaded, model_of, replace_params
from lexarray.base import file_signatures, hub
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.cli.paths import load_model

Pattern = Annotated[str | None, Option(help="For a .tiktoken file, the pattern that splits texts into words.")]


def open_model(
    name: str, *classes: type, embedder: str | None, pattern: str | None = None, end: str | None = None
) -> Any:
    """A saved model of one of the `classes`, or else whatever `lx.read_tokenizer` reads."""
    if _is_tokenizer(name):
        return lx.read_tokenizer(name, end=end, pattern=pattern)
    model = load_model(Path(name), *classes, embedder=embedder)
    if pattern is not None:
        raise InputError(f"{name} is a saved model, which has its own rules for splitting. Leave out --pattern.")
    return model if end is None else _with_end(model, end, name)


def check_pattern(pattern: str | None, tokenizer: str | None, flag: str) -> None:
    if pattern is not None and tokenizer is None:
        raise InputError(f"--pattern belongs to a .tiktoken file. Name one with {flag}, or leave out --pattern.")


def _is_tokenizer(name: str) -> bool:
    if not os.path.isfile(name):
        # Only owner/name can be a name on the hub. Otherwise every mistyped path would be sent there.
        return os.path.isdir(name) or name.lower().endswith(".json") or ("/" in name and hub.is_hub_name(name))
    with open(name, "rb") as file:
        return not (name.lower().endswith(".lexarray") or file_signatures.is_safetensors(file.read(10)))


def _with_end(encoder: Any, token: str, name: str) -> lx.Encoder:
    """A saved encoder with another end token. All ids stay, so it must be one of the reserved tokens."""
    if not isinstance(encoder, lx.Encoder):
        raise InputError(f"{name} is a saved {type(encoder).__name__}, which gives no ids. Leave out --end.")
    model = model_of(encoder)
    if token not in model.params.reserved:
        raise InputError(
            f"{name} has no id for --end {short_repr(token)}. Give one of its reserved tokens, "
            f"{short_repr(list(model.params.reserved))}, or fit a new encoder with --end."
        )
    params = replace_params(model.params, end=token, end_tokens=(token,))
    return adopt_loaded(encoder, dataclasses.replace(model, params=params))
