"""lx.load: opens whatever `save` wrote."""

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
from lexarray.base.state import Saved, State, from_state
from lexarray.base.types import PathLike
from lexarray.classify.classifier import Classifier
from lexarray.classify.regressor import Regressor
from lexarray.embed.embedder import Embedder
from lexarray.search.index import Index
from lexarray.vectors import analyzer_file
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.scheme import TokenizeFunction

_KINDS: dict[str, type[Saved]] = {
    kind.__name__: kind for kind in (Encoder, Vectorizer, WordVectors, Embedder, Classifier, Regressor, Index)
}


def load(
    path: PathLike,
    *,
    unit: TokenizeFunction | Sequence[TokenizeFunction] | None = None,
    embedder: Any = None,
    any_kiwi: bool = False,
    any_stemmer: bool = False,
    mmap: bool = False,
) -> Any:
    """Opens whatever `save` wrote. No code in the file is run.

    Args:
        unit: the function that the model's analyzer had as its unit; a list, if several analyzers had one.
        embedder: the object with `.encode` that it was made with; or the folder or hub name where its pretrained
            model lies now. Other weights are refused.
        any_kiwi: open a Korean model although another version of Kiwi's model is installed.
        any_stemmer: do not warn about a model that another version of PyStemmer made, and that lacks its stems.
        mmap: leave word vectors in the file, where processes share them. It then must not be written to.
    """
    functions: deque[Any] = deque([] if unit is None else unit if isinstance(unit, list | tuple) else [unit])
    if not all(map(callable, functions)):
        raise InputTypeError(f"unit must be the function that the model was made with, not {short_repr(unit)}.")
    waivers = frozenset(name for name, given in {"any_kiwi": any_kiwi, "any_stemmer": any_stemmer}.items() if given)
    try:
        return _loaded(path, functions, waivers, [] if embedder is None else [embedder], mmap)
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and os.strerror(errno.ENOMEM) not in str(error):  # safetensors sets no errno
            raise
        raise MemoryError(
            f"There is not enough memory to load {path}, which has {os.path.getsize(path) / 1e6:,.0f} MB. Close other "
            "programs, or raise the memory limit."
        ) from error


def _loaded(path: PathLike, functions: deque[Any], waivers: frozenset[str], embedders: list[Any], mmap: bool) -> Any:
    try:
        kind, written, state = storage.read(path, mmap)
    except storage.NotAModelError as error:
        raise LoadError(
            f"{error} Word-vector files open with lx.read_vectors, and Keras tokenizers with "
            "lexarray.keras.load_tokenizer."
        ) from None
    if kind == analyzer_file.KIND:
        raise LoadError(f"{path} belongs to the word vectors beside it. Open those with lx.read_vectors.")
    if kind not in _KINDS:
        raise LoadError(f"{path} holds a {short_repr(kind)}, which this lexarray does not know. Upgrade lexarray.")
    try:
        state = State(state.settings, state.arrays, functions, waivers, embedders)
        model = from_state(_KINDS[kind], migrations.upgraded(written, state))
    except (LoadError, MissingExtraError):
        raise
    except LexarrayError as error:
        raise storage.damaged(path, error) from error
    if functions:
        raise InputError(
            f"{path} holds its own token rules, and takes fewer functions than it was given. Leave out unit=."
        )
    if embedders:
        raise InputError(f"{path} needs no embedding model from outside. Leave out embedder.")
    return model
