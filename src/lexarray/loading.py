"""`lx.load`: opens any model that `save` wrote."""

import errno
import os
from collections import deque
from collections.abc import Sequence
from typing import Any

from lexarray import migrations
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import storage
from lexarray.base.errors import InputError, InputTypeError, LexarrayError, LoadError, MissingExtraError
from lexarray.base.options import short_repr
from lexarray.base.state import State, from_state
from lexarray.base.types import PathLike
from lexarray.classify.classifier import Classifier
from lexarray.classify.regressor import Regressor
from lexarray.embed.embedder import Embedder
from lexarray.search.index import Index
from lexarray.vectors import analyzer_file
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.scheme import TokenizeFunction

_CLASSES = {cls.__name__: cls for cls in (Encoder, Vectorizer, WordVectors, Embedder, Classifier, Regressor, Index)}


def load(
    path: PathLike,
    *,
    unit: TokenizeFunction | Sequence[TokenizeFunction] | None = None,
    embedder: Any = None,
    any_kiwi: bool = False,
    any_stemmer: bool = False,
    mmap: bool = False,
) -> Any:
    """Opens any model that `save` wrote. No code from the file is run.

    Args:
        path: The saved file.
        unit: The function that the model's analyzer used as its unit, or a list if several analyzers had one.
        embedder: The object with `.encode` that the model was made with, or the folder or hub name where its
            pretrained model is now. A model with different weights is rejected.
        any_kiwi: Whether to open a Korean model even if a different version of Kiwi's model is installed.
        any_stemmer: Whether to omit the warning for a model that was made with a different version of PyStemmer and
            does not store its stems.
        mmap: Whether to memory-map word vectors, so that processes share them. The file must then not be modified.

    Returns:
        The `Encoder`, `Vectorizer`, `WordVectors`, `Embedder`, `Classifier`, `Regressor` or `Index` that was saved.

    Raises:
        LoadError: If the file is not a saved model, is damaged, is from a newer release, or needs something missing.
        InputError: If `unit` or `embedder` is given but the model does not use it.
        InputTypeError: If `unit` is not a function or a list of functions.
        MemoryError: If the model does not fit in memory.
        OSError: If the file cannot be opened.
    """
    functions: deque[Any] = deque([] if unit is None else unit if isinstance(unit, list | tuple) else [unit])
    if not all(map(callable, functions)):
        raise InputTypeError(f"unit must be the function that the model was made with, not {short_repr(unit)}.")
    embedders = [] if embedder is None else [embedder]
    waivers = frozenset(name for name, given in {"any_kiwi": any_kiwi, "any_stemmer": any_stemmer}.items() if given)
    try:
        model = _load(path, functions, waivers, embedders, mmap)
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and os.strerror(errno.ENOMEM) not in str(error):  # safetensors sets no errno
            raise
        problem = f"There is not enough memory to load {path}, which has {os.path.getsize(path) / 1e6:,.0f} MB."
        raise MemoryError(f"{problem} Close other programs, or raise the memory limit.") from error
    # Restoring the model removes the functions and embedders that it uses.
    if functions:
        raise InputError(f"{path} uses fewer tokenizing functions than were given. Leave out unit=, or pass fewer.")
    if embedders:
        raise InputError(f"{path} needs no external embedding model. Leave out embedder.")
    return model


def _load(path: PathLike, functions: deque[Any], waivers: frozenset[str], embedders: list[Any], mmap: bool) -> Any:
    try:
        kind, version, state = storage.read(path, mmap)
    except storage.NotAModelError as error:
        hint = "Word-vector files open with lx.read_vectors, and Keras tokenizers with lexarray.keras.load_tokenizer."
        raise LoadError(f"{error} {hint}") from None
    if kind == analyzer_file.KIND:
        raise LoadError(f"{path} is the analyzer of the word vectors beside it. Open those with lx.read_vectors.")
    if kind not in _CLASSES:
        raise LoadError(f"{path} contains a {short_repr(kind)}, which this lexarray does not know. Upgrade lexarray.")
    try:
        state = State(state.settings, state.arrays, functions, waivers, embedders)
        return from_state(_CLASSES[kind], migrations.upgrade_state(version, state))
    except (LoadError, MissingExtraError):
        raise
    except LexarrayError as error:
        raise storage.damaged(path, error) from error
